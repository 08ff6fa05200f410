"""Other protocols, other bone and disease, made from the scans at hand."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from osteoglia.bone.inputs import scaled
from osteoglia.imaging.volume import OUTSIDE_HU, Grid, Volume
from osteoglia.training.warp import smooth_noise

SOFT_TISSUE_HU = 50


def with_density(hu: Tensor, random: np.random.Generator) -> Tensor:
    """Thinner or denser bone. In osteoporosis the marrow fades further than the cortex, to below soft tissue."""
    excess = (hu - SOFT_TISSUE_HU).clamp(min=0)
    hu = hu + excess * (np.exp(random.uniform(-0.8, 0.55)) - 1)
    if random.random() < 0.3:
        hu = hu - random.uniform(0, 90) * (excess / 70).clamp(max=1)
    return hu * random.uniform(0.92, 1.08) + random.normal(0, 10)


def with_lesion(hu: Tensor, grid: Grid, centre_mm: np.ndarray, random: np.random.Generator) -> Tensor:
    """Cement, sclerosis, a lytic hole or screws in the body at `centre_mm`."""
    x, y, z = map(torch.from_numpy, grid.offsets(centre_mm + random.normal(0, (4, 3, 2))))
    if random.random() < 0.25:
        across = (x.abs() - random.uniform(8, 14) - 0.15 * y) ** 2 + (z - 4) ** 2
        screws = (across < random.uniform(2, 4) ** 2) & (y > -8) & (y < 55)
        return hu + 3000 * screws + smooth_noise(random, hu.shape, 24)[0] * 250 * torch.exp(-((z - 4) ** 2) / 60)
    a, b, c = random.uniform(0.3, 1) * random.uniform(0.7, 1.1, 3) * (17, 14, 11)
    inside = (4 * (1 - ((x / a) ** 2 + (y / b) ** 2 + (z / c) ** 2).sqrt())).clamp(0, 1)
    return hu + inside * (random.choice([random.uniform(-60, 50), random.uniform(300, 900), 2000]) - hu)


def collapsed(points: Tensor, centre_mm: np.ndarray, random: np.random.Generator) -> Tensor:
    """A warp that takes up to 60% of the height of the body at `centre_mm`: at its front, its middle or all over."""
    x, y, z = (points[..., axis] - centre_mm[axis] for axis in range(3))
    loss = random.uniform(0.2, 0.6) * torch.exp(
        -(((y - random.uniform(-18, 0)) / random.uniform(15, 45)) ** 2) - (x / 45) ** 2
    )
    half_mm = 14 * (1 - loss)
    lift = (z / half_mm).clamp(-1, 1) * (14 - half_mm) * torch.exp(-((z / 50) ** 2))
    return torch.stack([points[..., 0], points[..., 1], points[..., 2] + lift], -1)


def with_protocol(hu: Tensor, voxel_mm: float, random: np.random.Generator) -> np.ndarray:
    """Noise, sharpness, and slices up to 8 mm thick, mostly axial."""
    if random.random() < 0.6:
        hu = hu + torch.randn(hu.shape) * random.uniform(0, 10) ** 2 / voxel_mm
    if random.random() < 0.3:
        padded = functional.pad(hu[None], (1, 1, 1, 1), "replicate")
        hu = hu + random.uniform(-0.8, 1) * (hu - functional.avg_pool2d(padded, 3, 1)[0])
    if random.random() < 0.5:
        return hu.numpy()
    spacing = np.full(3, voxel_mm)
    spacing[random.choice(3, p=(0.12, 0.06, 0.82))] = max(random.choice([2.5, 3, 4, 5, 5, 8]), voxel_mm)
    return resliced(Volume(hu.numpy(), Grid.centred(0, hu.shape[::-1], voxel_mm)), spacing, random).values


def resliced(volume: Volume, spacing_mm: np.ndarray, random: np.random.Generator) -> Volume:
    """The volume as if it had been scanned with voxels of `spacing_mm`, then brought back to its own grid."""
    own = volume.grid
    shift = (spacing_mm - own.spacing_mm) * random.uniform(-0.5, 0.5)
    size = np.maximum(np.round(own.size * own.spacing_mm / spacing_mm), 2)
    coarse = Grid.centred((own.origin_mm + own.end_mm) / 2 + shift, size, spacing_mm)
    # A slice averages over a box, which has a third of the variance that `sample` allows for a voxel of its width.
    blur = np.sqrt(own.spacing_mm**2 + (spacing_mm**2 - own.spacing_mm**2) / 3)
    return volume.sample(coarse, blur).sample(own)


def random_view(grid: Grid, random: np.random.Generator, cut: float, narrow: float) -> np.ndarray:
    """Which voxels a smaller scan would hold: each end is cut with chance `cut`, the sides with chance `narrow`."""
    x, y, z = grid.offsets((grid.origin_mm + grid.end_mm) / 2)
    reach = float(z.max())
    seen = np.ones(grid.size[::-1], bool)
    for end in (-1, 1):
        if random.random() < cut:
            seen &= end * z < random.uniform(0.1, 1) * reach
    if random.random() < narrow:
        seen &= np.abs(x) < random.uniform(45, 100)
        seen &= np.abs(y) < random.uniform(55, 150)
    return seen


def as_seen(hu: np.ndarray, seen: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Air outside the view. At times the top is clipped, so that windowed training scans do not stand out."""
    if random.random() < 0.1:
        hu = hu.clip(max=240) + 400 * scaled(hu, (240, 500))
    return np.where(seen, hu, np.float32(OUTSIDE_HU))
