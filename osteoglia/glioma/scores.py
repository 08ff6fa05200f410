"""One model's outline against the truth."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from osteoglia.glioma.labelled import Labelled
from osteoglia.glioma.regions import DEPTH_OF_LABEL, REGIONS
from osteoglia.glioma.segment import chances_of, outline, regions_for
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.masks import dice, rim
from osteoglia.models.model import Model


@dataclass(frozen=True)
class Score:
    dice: float
    """One where the region is rightly absent."""
    hd95_mm: float | None
    """None where only one of the two has the region."""
    true_ml: float
    found_ml: float


def found_depth(one: Labelled, model: Model) -> np.ndarray:
    """On the reference's grid, as `glioma segment` gives it."""
    regions = regions_for(one.sequences, model)
    chances, box = chances_of(one.channels.astype(np.float32), regions, model)
    return DEPTH_OF_LABEL[outline(chances, one.place.cropped(box), one.grid, regions, model).labels.voxels]


def score_case(one: Labelled, model: Model, distances: bool = True) -> dict[str, Score]:
    found, true = found_depth(one, model), one.depth_on(one.grid)
    box = box_of(found | true, 1)
    spacing_mm = one.grid.spacing_mm[::-1] if distances else None
    return {
        region: score(found[box] > depth, true[box] > depth, one.grid.voxel_ml, spacing_mm)
        for depth, region in enumerate(REGIONS)
        if region in one.regions and region in regions_for(one.sequences, model)
    }


def score(found: np.ndarray, true: np.ndarray, voxel_ml: float, spacing_mm: np.ndarray | None) -> Score:
    sizes = int(true.sum()), int(found.sum())
    distance = None if any(sizes) else 0.0
    if all(sizes) and spacing_mm is not None:
        a, b = rim(found), rim(true)
        ways = (ndimage.distance_transform_edt(~to, spacing_mm)[start] for start, to in ((a, b), (b, a)))
        distance = round(float(max(np.percentile(way, 95) for way in ways)), 2)
    return Score(round(dice(found, true), 4), distance, round(sizes[0] * voxel_ml, 2), round(sizes[1] * voxel_ml, 2))
