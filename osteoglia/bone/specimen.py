"""One vertebra cut out of a scan, at the one resolution at which density is defined."""

from dataclasses import dataclass

import numpy as np

from osteoglia.bone.levels import label_value
from osteoglia.imaging.volume import Grid, Volume

VOXEL_MM = 1.5
VOXEL_ML = VOXEL_MM**3 / 1000
RESOLUTION_MM = (1.0, 1.0, 5.0)
GRID = Grid.centred((0, 24, -9), (80, 88, 56), VOXEL_MM)
"""From the body's centre."""
PADDING_HU = -1000
"""This and below is air around the patient, or what a scanner or converter writes where it has no data."""


@dataclass(frozen=True, eq=False)
class Specimen:
    """Arrays on GRID."""

    hu: np.ndarray
    mask: np.ndarray
    """From 0 to 1."""
    seen: np.ndarray
    """Where the scan has data."""

    @classmethod
    def cut(cls, scan: Volume, labels: Volume, level: str, centre_mm: np.ndarray) -> "Specimen":
        near = labels.near(_grid_at(centre_mm))
        return cls.unmasked(scan, centre_mm).masked(Volume(near.values == label_value(level), near.grid), centre_mm)

    @classmethod
    def unmasked(cls, scan: Volume, centre_mm: np.ndarray) -> "Specimen":
        grid = _grid_at(centre_mm)
        seen = scan.share(grid, lambda values: values > PADDING_HU).values > 0.5
        return cls(scan.sample(grid, RESOLUTION_MM).values, seen, seen)

    def masked(self, mask: Volume, centre_mm: np.ndarray) -> "Specimen":
        return Specimen(self.hu, sharpened(mask.sample(_grid_at(centre_mm), outside=0).values) * self.seen, self.seen)

    @property
    def volume_ml(self) -> float:
        return float(self.mask.sum()) * VOXEL_ML

    @property
    def mean_hu(self) -> float:
        return float((self.hu * self.mask).sum() / self.mask.sum())

    @property
    def area_cm2(self) -> float:
        """Of the shadow from front to back, as DXA sees it."""
        return float(self.mask.max(1).sum()) * VOXEL_MM**2 / 100


def _grid_at(centre_mm: np.ndarray) -> Grid:
    return Grid(GRID.origin_mm + centre_mm, GRID.spacing_mm, GRID.size)


def sharpened(share: np.ndarray) -> np.ndarray:
    """A mask's edge, equally steep whether it came from thick slices or thin."""
    return np.clip(0.5 + 3 * (share - 0.5), 0, 1)
