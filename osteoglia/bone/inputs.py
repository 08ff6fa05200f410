"""What each network is shown. Training and inference both call these, with the settings that a card records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osteoglia.bone.specimen import GRID, VOXEL_MM, Specimen
from osteoglia.imaging.volume import Grid, Volume


def scaled(hu: np.ndarray, window_hu: Sequence[float]) -> np.ndarray:
    low, high = window_hu
    return ((np.clip(hu, low, high) - low) / (high - low)).astype(np.float32)


@dataclass(frozen=True)
class LocalizerInputs:
    projection_mm: float = 5.0
    projection_window_hu: Sequence[float] = (-100, 1000)
    column_mm: float = 2.5
    column_window_hu: Sequence[float] = (-250, 1000)

    def projections(self, hu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coronal and the sagittal view. Beside each maximum is the mean, which shows the body and the lungs."""
        bone, body = scaled(hu, self.projection_window_hu), scaled(hu, (-1000, 200))
        coronal, sagittal = (np.stack([bone.max(axis), body.sum(axis) * self.projection_mm / 400]) for axis in (1, 2))
        return coronal, sagittal

    def column(self, hu: np.ndarray) -> np.ndarray:
        return scaled(hu, self.column_window_hu)[None]


@dataclass(frozen=True)
class SegmenterInputs:
    voxel_mm: float = 1.5
    size: Sequence[int] = (72, 80, 48)
    offset_mm: Sequence[float] = (0, 24, -7.5)
    """From the body's centre to the patch's: the arch lies behind and below."""
    window_hu: Sequence[float] = (-250, 1000)

    def grid(self, centre_mm: np.ndarray) -> Grid:
        return Grid.centred(centre_mm + self.offset_mm, self.size, self.voxel_mm)

    def patch(self, hu: np.ndarray) -> np.ndarray:
        """The image, and the distance from the body's centre, which says which of the vertebrae in it is meant."""
        x, y, z = self.grid(np.zeros(3)).offsets(0)
        return np.stack([scaled(hu, self.window_hu), np.sqrt(x**2 + y**2 + z**2) / 100])


@dataclass(frozen=True)
class RegressorInputs:
    slab_mm: float = 9.0
    pixel_mm: float = 3.0
    tile: int = 40
    window_hu: Sequence[float] = (0, 1000)
    tile_order: Sequence[Sequence[int]] = ((1, 0), (-2, -1))
    """Each tile's slab, counted upward from the centre's: clockwise from the top left."""
    has_mask: bool = True
    """As a second channel. Without it, dense bone in part of a slab looks like thin bone in all of it."""
    shrink: int = 1
    is_scaled_by_itself: bool = False

    def mosaic(self, specimen: Specimen, rise: int = 0) -> np.ndarray:
        """Four masked slabs, each around its centre of mass, `rise` slabs above the usual ones."""
        tiles = np.block([[self._tile(specimen, slab + rise) for slab in row] for row in self.tile_order])
        side = 2 * self.tile // self.shrink
        mosaic = tiles[: 1 + self.has_mask].reshape(-1, side, self.shrink, side, self.shrink).mean((2, 4))
        return (mosaic - mosaic.min()) / max(np.ptp(mosaic), 1e-6) if self.is_scaled_by_itself else mosaic

    def _tile(self, specimen: Specimen, slab: int) -> np.ndarray:
        inside = np.clip((self.slab_mm / 2 - np.abs(GRID.coordinates(2) - slab * self.slab_mm)) / VOXEL_MM + 0.5, 0, 1)
        planes, weights = inside > 0, inside[inside > 0] / inside.sum()
        mask = specimen.mask[planes] * weights[:, None, None].astype(np.float32)
        bone = np.stack([(scaled(specimen.hu[planes], self.window_hu) * mask).sum(0), mask.sum(0) / 2])
        x, y = (GRID.coordinates(a) @ mask.sum((0, a + 1)) / max(mask.sum(), 1e-6) for a in (0, 1))
        # The two channels are resampled as two planes.
        plane = Grid(GRID.origin_mm * (1, 1, 0), GRID.spacing_mm, np.array([*GRID.size[:2], 2]))
        tile = Grid.centred((x, y, VOXEL_MM / 2), (self.tile, self.tile, 2), (self.pixel_mm, self.pixel_mm, VOXEL_MM))
        return Volume(bone, plane).sample(tile, outside=0).values


PAPER_MOSAIC = RegressorInputs(3.0, 0.7, 196, has_mask=False, shrink=4, is_scaled_by_itself=True)
