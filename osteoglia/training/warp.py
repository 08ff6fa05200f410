"""Random geometry for augmentation. A warp gives, for each voxel of a new example, the point that it is read from."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from osteoglia.imaging.volume import Grid, Volume


def random_matrix(random: np.random.Generator, degrees: tuple[float, float, float], scale: float) -> np.ndarray:
    """A turn about x, y and z with those standard deviations, a change of size and build, and perhaps a mirror."""
    turn = Rotation.from_euler("xyz", random.normal(0, degrees), degrees=True).as_matrix()
    sizes = np.exp(random.uniform(-scale, scale) + random.uniform(-scale, scale, 3) * 0.6)
    return turn * sizes * [random.choice([-1, 1]), 1, 1]


def smooth_noise(random: np.random.Generator, shape: tuple[int, ...], knots: int, channels: int = 1) -> Tensor:
    coarse = torch.from_numpy(random.standard_normal((1, channels, knots, knots, knots), np.float32))
    return functional.interpolate(coarse, shape, mode="trilinear", align_corners=True)[0]


def grid_points(grid: Grid) -> Tensor:
    """[z, y, x, 3] positions of a grid's voxels."""
    return torch.stack(torch.broadcast_tensors(*map(torch.from_numpy, grid.offsets(0))), -1)


def transformed(points: Tensor, matrix: np.ndarray, shift_mm: np.ndarray) -> Tensor:
    return points @ torch.tensor(matrix.T, dtype=torch.float32) + torch.tensor(shift_mm, dtype=torch.float32)


def read_at(volume: Volume, points: Tensor, outside: float, mode: str = "bilinear") -> Tensor:
    """A float32 volume's values at [z, y, x, 3] points."""
    half = (volume.grid.end_mm - volume.grid.origin_mm) / 2
    unit = transformed(points, np.diag(1 / half), -(volume.grid.origin_mm + half) / half)[None]
    values = torch.from_numpy(volume.values)[None, None] - outside
    return functional.grid_sample(values, unit, mode, align_corners=True)[0, 0] + outside
