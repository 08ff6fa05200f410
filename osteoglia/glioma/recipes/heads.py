"""Whole heads for training: real ones, and real skulls fitted around brains that came without one."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from osteoglia.glioma.head import VOXEL_MM
from osteoglia.glioma.regions import SEQUENCES
from osteoglia.glioma.study import Study
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.files import read_image
from osteoglia.imaging.frames import grid_around, on_grid
from osteoglia.imaging.image import Image
from osteoglia.imaging.registration import register

STAND_INS = {"t1c": ("t1c", "t1", "flair"), "t1": ("t1", "flair"), "t2": ("t2", "flair"), "flair": ("flair",)}


@dataclass(frozen=True, eq=False)
class Head:
    """On a grid of VOXEL_MM. Points are (x, y, z) millimetres from the middle of the brain."""

    images: dict[str, Tensor]
    """Each divided by its median in the brain."""
    brain: np.ndarray
    voxel_mm: float = VOXEL_MM

    @classmethod
    def of(cls, images: dict[str, np.ndarray], brain: np.ndarray, voxel_mm: float = VOXEL_MM) -> "Head":
        scaled = {name: torch.from_numpy(v / np.median(v[brain & (v > 0)])) for name, v in images.items()}
        return cls(scaled, brain, voxel_mm)

    @cached_property
    def middle(self) -> Tensor:
        return torch.tensor(np.argwhere(self.brain).mean(0)[::-1].copy(), dtype=torch.float32)

    def read(self, values: Tensor, points: Tensor) -> Tensor:
        half = (torch.tensor(self.brain.shape[::-1]) - 1) / 2
        unit = (points / self.voxel_mm + (self.middle - half)) / half
        return functional.grid_sample(values[None, None], unit[None], align_corners=True)[0, 0]

    @cached_property
    def mask(self) -> Tensor:
        return torch.from_numpy(self.brain).float()

    @cached_property
    def distance_mm(self) -> Tensor:
        """From the brain."""
        return torch.from_numpy(ndimage.distance_transform_edt(~self.brain, self.voxel_mm)).float()

    def padded(self, mm: float) -> "Head":
        """With room for a skull."""
        width = round(mm / self.voxel_mm)
        images = {name: functional.pad(values, [width] * 6) for name, values in self.images.items()}
        return Head(images, np.pad(self.brain, width), self.voxel_mm)

    @cached_property
    def emptied(self) -> dict[str, Tensor]:
        """The images, with the brain replaced by what lies just outside it."""
        cavity = (self.distance_mm <= 2).numpy()
        nearest = tuple(ndimage.distance_transform_edt(cavity, return_distances=False, return_indices=True))
        return {name: torch.from_numpy(values.numpy()[nearest]) for name, values in self.images.items()}

    @cached_property
    def _radii(self) -> Tensor:
        """The brain's reach along the direction of each point of a cube."""
        side = torch.linspace(-1, 1, 20)
        directions = functional.normalize(torch.cartesian_prod(side, side, side).flip(-1), dim=-1)
        steps = torch.arange(0, 120, 1.0)
        inside = self.read(self.mask, (directions[:, None] * steps[:, None])[None])[0] > 0.5
        return (inside * steps).amax(1).view(20, 20, 20)

    def radius_mm(self, directions: Tensor) -> Tensor:
        return functional.grid_sample(self._radii[None, None], directions[None], align_corners=True)[0, 0]

    def skull_around(self, other: "Head", sequence: str, points: Tensor, gap_mm: float = 0) -> Tensor:
        """Our head at the other's points, drawn in or out along each ray so that it fits the other's brain."""
        directions = functional.normalize(points, dim=-1)
        beyond = points.norm(dim=-1) - other.radius_mm(directions) - gap_mm
        # Routine slices stop short of the crown, so it is taken from lower down.
        directions[..., 2] = torch.minimum(directions[..., 2], 0.8 * directions[..., :2].norm(dim=-1))
        directions = functional.normalize(directions, dim=-1)
        name = next(name for name in STAND_INS[sequence] if name in self.images)
        return self.read(self.emptied[name], directions * (self.radius_mm(directions) + beyond).clamp(min=0)[..., None])


def bare_head(study: Study, voxel_mm: float = VOXEL_MM) -> Head:
    """From aligned sequences on one grid, without a skull. One that covers only part of the brain is left out."""
    images = {name: scan.image for name, scan in study.scans.items()}
    support = Image(np.any([image.voxels != 0 for image in images.values()], 0), images[study.reference].affine)
    grid = grid_around(support.cropped(box_of(support.voxels, 2)).corners_mm, support, voxel_mm)
    brain = ndimage.binary_fill_holes(on_grid(support, grid) > 0.5)
    values = {name: on_grid(image, grid) for name, image in images.items()}
    return Head.of({n: v for n, v in values.items() if np.mean(v[brain] > 0) > 0.95}, brain, voxel_mm).padded(30)


def read_head(folder: Path, voxel_mm: float = VOXEL_MM) -> Head:
    """A study with its skull and no tumour, which has a FLAIR."""
    images = {name: read_image(path) for name in SEQUENCES if (path := folder / f"{name}.nii.gz").exists()}
    grid = grid_around(images["flair"].corners_mm, images["flair"], voxel_mm)
    values = {name: on_grid(image, grid) for name, image in images.items()}
    brain = _brain_by_shape(values["flair"], voxel_mm)
    for name in values.keys() - {"flair"}:
        fixed, moving = (Image(values[n], grid.affine) for n in ("flair", name))
        values[name] = on_grid(images[name].moved(register(fixed, brain, moving, np.zeros(3))), grid)
    return Head.of(values, brain, voxel_mm)


def _brain_by_shape(flair: np.ndarray, voxel_mm: float) -> np.ndarray:
    """On FLAIR, dark fluid and bone part a healthy brain from the scalp. A necrotic tumour would defeat this."""

    def grown(mask: np.ndarray, mm: float) -> np.ndarray:
        return ndimage.distance_transform_edt(~mask, voxel_mm) <= mm

    middle = flair[tuple(slice(side // 3, side * 2 // 3) for side in flair.shape)]
    level = np.median(middle)
    tissue = (flair > 0.68 * level) & (flair < 1.7 * level)
    parts, _ = ndimage.label(~grown(~tissue, 4.5))
    brain = parts == np.bincount(parts[parts > 0]).argmax()
    for _ in range(2):
        brain = grown(brain, 3) & tissue
    brain = ~grown(~grown(brain, 10), 8.5)
    for plane in brain:
        plane[...] = ndimage.binary_fill_holes(plane)
    return ndimage.gaussian_filter(brain.astype(np.float32), 2 / voxel_mm, mode="nearest") > 0.5
