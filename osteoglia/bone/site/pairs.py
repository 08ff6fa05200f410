"""A CT and a DXA exam of one patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from osteoglia.bone.levels import MEASURED
from osteoglia.bone.reference import young_adult
from osteoglia.bone.site.dxa import TOTAL
from osteoglia.bone.specimen import Specimen
from osteoglia.errors import InputError
from osteoglia.models.card import patient_digest

LEAST_PATIENTS = 10


@dataclass(frozen=True, eq=False)
class Pair:
    patient: str
    old: dict[str, float]
    """The present model's g/cm2, for the usable levels that the DXA has too."""
    area_cm2: dict[str, float]
    dxa: dict[str, float]
    scanner: str | None
    kvp: float | None
    spine: dict[str, Specimen]
    """Empty unless a network is to learn from it."""

    @property
    def is_by_level(self) -> bool:
        return set(self.old) <= set(self.dxa)

    @property
    def levels(self) -> list[str]:
        """Those that the totals stand for."""
        return list(self.old if self.is_by_level else MEASURED)

    def total(self, bmd_g_cm2: dict[str, float]) -> float:
        """Beside a DXA total of L1-L4, fewer levels are scaled as they relate to it in young adults."""
        mean = np.average([bmd_g_cm2[level] for level in self.old], weights=[self.area_cm2[v] for v in self.old])
        return float(mean * young_adult(self.levels)[0] / young_adult(self.old)[0])

    @property
    def dxa_total(self) -> float:
        return self.total(self.dxa) if self.is_by_level else self.dxa[TOTAL]

    @property
    def targets(self) -> dict[str, float]:
        """A total alone is shared out as the present model shares its own."""
        factor = self.dxa_total / self.total(self.old)
        return {level: self.dxa[level] if self.is_by_level else own * factor for level, own in self.old.items()}


def check_enough(pairs: Sequence[Pair]) -> None:
    if (count := len({pair.patient for pair in pairs})) < LEAST_PATIENTS:
        raise InputError(
            f"Only {count} patients have both a usable CT and a DXA, and {LEAST_PATIENTS} are the least. Add pairs."
        )


def site_record(pairs: Sequence[Pair]) -> dict[str, Any]:
    return {
        "cases": len(pairs),
        "patient_digests": sorted({patient_digest(pair.patient) for pair in pairs}),
        "scanners": sorted({pair.scanner for pair in pairs if pair.scanner}),
        "kvps": sorted({pair.kvp for pair in pairs if pair.kvp}),
    }
