"""What the shipped ensemble learns in place of DXA: a published regression on whole-vertebra HU."""

import numpy as np

from osteoglia.bone.levels import MEASURED
from osteoglia.bone.reference import young_adult
from osteoglia.bone.specimen import Specimen

# Comp2Comp (StanfordMIMI), commit fa617e2.
G_CM2_PER_HU, G_CM2_AT_0_HU = 0.0025338, 0.2298
BASIS = "a surrogate for DXA (a published regression on whole-vertebra HU), not validated against real DXA"
T_SCORE_95 = 1.8


def surrogate_total(specimens: dict[str, Specimen]) -> float:
    """The regression gives the L1-L4 total. Fewer levels get the part of it that they have in young adults."""
    hu = float(np.mean([specimen.mean_hu for specimen in specimens.values()]))
    return (G_CM2_PER_HU * hu + G_CM2_AT_0_HU) * young_adult(specimens)[0] / young_adult(MEASURED)[0]


def surrogate(specimens: dict[str, Specimen]) -> dict[str, float]:
    """The total, shared out by projected mineral per area. The area-weighted mean gives the total back."""
    mineral = {level: specimen.mean_hu * specimen.volume_ml for level, specimen in specimens.items()}
    scale = surrogate_total(specimens) * sum(s.area_cm2 for s in specimens.values()) / sum(mineral.values())
    return {level: scale * mineral[level] / specimen.area_cm2 for level, specimen in specimens.items()}
