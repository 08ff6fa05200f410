"""Voxels on a grid that runs along the patient's axes, and resampling between such grids.

Points, spacings and sizes are (x, y, z) in LPS millimetres. Arrays are indexed [z, y, x].
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

OUTSIDE_HU = -1024
CHUNK_VOXELS = 500_000


def xyz(value: ArrayLike) -> np.ndarray:
    """Three floats, from three numbers or from one that holds for all axes."""
    return np.broadcast_to(np.asarray(value, float), 3).copy()


@dataclass(frozen=True, eq=False)
class Grid:
    origin_mm: np.ndarray
    spacing_mm: np.ndarray
    size: np.ndarray

    @classmethod
    def centred(cls, centre_mm: ArrayLike, size: ArrayLike, spacing_mm: ArrayLike) -> "Grid":
        return cls(xyz(centre_mm) - (xyz(size) - 1) / 2 * xyz(spacing_mm), xyz(spacing_mm), xyz(size).astype(int))

    @classmethod
    def covering(cls, low_mm: ArrayLike, high_mm: ArrayLike, spacing_mm: ArrayLike, multiple: int = 1) -> "Grid":
        """The smallest grid over a box whose size along each axis is a multiple of `multiple`."""
        low, high = xyz(low_mm), xyz(high_mm)
        size = np.ceil(((high - low) / xyz(spacing_mm) + 1) / multiple - 1e-4) * multiple
        return cls.centred((low + high) / 2, size, spacing_mm)

    @property
    def end_mm(self) -> np.ndarray:
        return self.point(self.size - 1)

    @property
    def affine(self) -> np.ndarray:
        matrix = np.diag([*self.spacing_mm, 1.0])
        matrix[:3, 3] = self.origin_mm
        return matrix

    def point(self, index: ArrayLike) -> np.ndarray:
        return self.origin_mm + np.asarray(index) * self.spacing_mm

    def coordinates(self, axis: int) -> np.ndarray:
        return self.origin_mm[axis] + np.arange(self.size[axis]) * self.spacing_mm[axis]

    def offsets(self, point_mm: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each voxel's x, y and z from a point, shaped to broadcast against [z, y, x] arrays."""
        x, y, z = ((self.coordinates(axis) - xyz(point_mm)[axis]).astype(np.float32) for axis in range(3))
        return x[None, None, :], y[None, :, None], z[:, None, None]

    def contains(self, point_mm: ArrayLike) -> bool:
        margin = self.spacing_mm / 2
        return bool(np.all((xyz(point_mm) >= self.origin_mm - margin) & (xyz(point_mm) <= self.end_mm + margin)))


@dataclass(frozen=True, eq=False)
class Volume:
    values: np.ndarray
    grid: Grid

    def thinned(self, spacing_mm: float) -> "Volume":
        """A view of every nth voxel, no coarser than `spacing_mm` where the volume is finer."""
        step = np.maximum(spacing_mm // self.grid.spacing_mm, 1).astype(int)
        values = self.values[:: step[2], :: step[1], :: step[0]]
        return Volume(values, Grid(self.grid.origin_mm, self.grid.spacing_mm * step, np.array(values.shape[::-1])))

    def near(self, grid: Grid, margin_mm: float = 6) -> "Volume":
        """A view of the voxels in and around another grid. It is never empty."""
        own = self.grid
        first = np.clip(np.floor((grid.origin_mm - margin_mm - own.origin_mm) / own.spacing_mm), 0, own.size - 1)
        last = np.clip(np.ceil((grid.end_mm + margin_mm - own.origin_mm) / own.spacing_mm), first, own.size - 1)
        box = tuple(slice(int(a), int(b) + 1) for a, b in zip(first[::-1], last[::-1], strict=True))
        return Volume(self.values[box], Grid(own.point(first), own.spacing_mm, (last - first + 1).astype(int)))

    def share(self, grid: Grid, test: Callable[[np.ndarray], np.ndarray]) -> "Volume":
        """How much of each of the grid's voxels is filled by values that pass the test."""
        part = self.near(grid)
        return Volume(test(part.values), part.grid).sample(grid, outside=0)

    def labelled(self, grid: Grid, value: int) -> "Volume":
        return self.share(grid, lambda values: values == value)

    def sample(self, grid: Grid, resolution_mm: ArrayLike | None = None, outside: float = OUTSIDE_HU) -> "Volume":
        """Resample, as blurred as a scan with voxels of `resolution_mm` (by default the grid's spacing) would be.

        Scans finer than that all come out alike, whatever their own spacing.
        """
        resolution = grid.spacing_mm if resolution_mm is None else xyz(resolution_mm)
        (wx, x), (wy, y), (wz, z) = (self._weights(grid, axis, resolution[axis]) for axis in range(3))
        box = self.values[z, y, x]
        planes = np.empty((len(box), len(wy), len(wx)), np.float32)
        at_once = max(CHUNK_VOXELS // box[0].size, 1)
        for start in range(0, len(box), at_once):
            # Padding values such as -3024 would otherwise bleed into their neighbours.
            part = np.maximum(box[start : start + at_once], np.float32(outside), dtype=np.float32, order="C")
            part -= outside
            planes[start : start + at_once] = wy @ (part @ wx.T)
        values = np.tensordot(wz, planes, 1)
        values += outside
        return Volume(values, grid)

    def _weights(self, grid: Grid, axis: int, resolution_mm: float) -> tuple[np.ndarray, slice]:
        """The matrix that resamples one axis, and the stretch of our voxels that it reads."""
        spacing, size = self.grid.spacing_mm[axis], int(self.grid.size[axis])
        wanted = (grid.coordinates(axis) - self.grid.origin_mm[axis]) / spacing
        # A voxel of width w, linearly interpolated, has the variance w²/12 + w²/6. A Gaussian adds what is lacking.
        sigma = np.sqrt(max((resolution_mm / spacing) ** 2 - 1, 1e-6) / 4)
        first = int(np.clip(np.floor(wanted[0] - 3 * sigma), 0, size - 1))
        last = int(np.clip(np.ceil(wanted[-1] + 3 * sigma), first, size - 1))
        ours = np.arange(first, last + 1)
        distance = np.abs(ours[:, None] - ours) / sigma
        blur = np.exp(-0.5 * np.minimum(distance, 4) ** 2) * (distance < 4)
        linear = np.maximum(1 - np.abs(np.clip(wanted, 0, size - 1)[:, None] - ours), 0)
        linear[(wanted < -0.5) | (wanted > size - 0.5)] = 0
        return (linear @ (blur / blur.sum(1, keepdims=True))).astype(np.float32), slice(first, last + 1)
