"""Training cases in memory, at the resolutions that the recipes draw from."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from osteoglia.bone.cases import VERSE_VALUES, Case
from osteoglia.bone.levels import SPINE
from osteoglia.bone.segment import body_centre
from osteoglia.imaging.volume import Grid, Volume

WINDOWED_BELOW_HU = 400


@dataclass(frozen=True, eq=False)
class Sample:
    case: Case
    scan: Volume | None
    labels: Volume | None
    centres: dict[str, np.ndarray]
    """From the top down."""
    is_windowed: bool
    """The scan shows shape but not density."""

    def mask(self, level: str, grid: Grid) -> Volume | None:
        """The share of each voxel that the level's label fills."""
        if self.labels is None or VERSE_VALUES[level] not in self.labels.values:
            return None
        return self.labels.labelled(grid, VERSE_VALUES[level])


def load(case: Case) -> Sample:
    scan = case.read_scan().image.volume if case.image else None
    labels = case.read_labels().volume if case.labels else None
    centres = {level: case.landmarks[level].centre_mm for level in SPINE if level in case.landmarks}
    if labels and not centres:
        centres = body_centres(labels)
    is_windowed = bool(scan and scan.values.max() < WINDOWED_BELOW_HU)
    return Sample(case, _with_cortex(scan) if scan and is_windowed else scan, labels, centres, is_windowed)


def body_centres(labels: Volume) -> dict[str, np.ndarray]:
    """S1 is taken as the part of the sacrum next to L5."""
    centres: dict[str, np.ndarray] = {}
    for level, value in VERSE_VALUES.items():
        inside = labels.values == value
        if level == "S1":
            x, y, z = labels.grid.offsets(centres.get("L5", np.inf))
            inside &= (np.abs(x) < 20) & (y**2 + z**2 < 48**2)
        if inside.any():
            centres[level] = body_centre(Volume(inside, labels.grid))
    return centres


def _with_cortex(scan: Volume) -> Volume:
    """Give a scan that was clipped to a soft-tissue window something like dense bone and air again."""
    hu = scan.values.astype(np.float32)
    top, bottom = (ndimage.gaussian_filter((hu == end).astype(np.float32), 0.8) for end in (hu.max(), hu.min()))
    return Volume(hu + 450 * top**2 - 800 * bottom**4, scan.grid)
