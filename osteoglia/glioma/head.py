"""One look at one sequence: where its brain is, and whether it has a skull."""

from dataclasses import dataclass

import numpy as np

from osteoglia.errors import InputError
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.frames import grid_around, on_grid, same_grid
from osteoglia.imaging.image import Image
from osteoglia.imaging.masks import grown, largest_part, rim
from osteoglia.models.model import Model, sigmoid

VOXEL_MM = 2
MAX_EXTENT_MM = 500
BRAIN_ML = (300, 3000)
ROUGHEST = 1.3
"""Against a ball, a brain's surface comes to about 0.95. What is found in other images has 1.6 or more."""
BARE_SHARE = 0.1
"""An image counts as stripped of its skull when under this much of it lies well outside the brain."""


@dataclass(frozen=True, eq=False)
class Look:
    image: Image
    """The sequence, cropped to what is not background. Background is zero."""
    small: Image
    """The same at VOXEL_MM."""
    brain: Image
    """The chance of brain, on the grid of `small`."""
    is_bare: bool

    @property
    def brain_ml(self) -> float:
        return np.count_nonzero(self.brain.voxels > 0.5) * self.brain.voxel_ml

    @property
    def middle_mm(self) -> np.ndarray:
        return self.brain.point_mm(np.argwhere(self.brain.voxels > 0.5).mean(0))


def head_input(values: np.ndarray, gain: float = 1) -> np.ndarray:
    """Scaled by the typical value of whatever is brighter than air, and compressed so that fat does not dominate."""
    thin = values[::2, ::2, ::2]
    bright = thin[thin > thin.mean()]
    level = np.median(bright) if bright.size else 1
    return np.log1p(np.maximum(values, 0) * np.float32(2 * gain / max(level, 1e-20)))


def look_at(image: Image, title: str, model: Model, like: Look | None = None) -> Look:
    """An image with no skull and the outline of `like` is that same brain, prepared by another tool."""
    image = _magnitudes(image, title)
    if like and like.is_bare and same_grid(image, like.image):
        differing = np.count_nonzero((like.image.voxels != 0) != (image.voxels != 0))
        if differing < 0.01 * np.count_nonzero(image.voxels):
            return Look(image, Image(on_grid(image, like.small), like.small.affine), like.brain, True)
    if (image.size * image.spacing_mm).max() > MAX_EXTENT_MM:
        raise InputError(
            f"The {title} measures over {MAX_EXTENT_MM} mm, which no head does. Check its voxel size.", "too_large"
        )
    grid = grid_around(image.corners_mm, image, VOXEL_MM, 16)
    values = on_grid(image, grid)
    chance = sigmoid(model.run("brain", head_input(values)[None, None])[0, 0])
    brain = largest_part(chance > 0.5)
    voxels = np.count_nonzero(brain)
    is_rough = np.count_nonzero(rim(brain)) > ROUGHEST * (36 * np.pi * voxels**2) ** (1 / 3)
    if is_rough or not BRAIN_ML[0] < voxels * grid.voxel_ml < BRAIN_ML[1]:
        raise InputError(
            f"No brain was found in the {title}. Give an MRI of the whole head, and check its voxel size.", "no_brain"
        )
    chance[(chance > 0.5) & ~brain] = 0
    low, middle, high = np.percentile(values[brain], [10, 50, 90])
    if high - low < 0.06 * middle:
        raise InputError(
            f"The {title} shows no contrast within the brain, as a CT does. Give an MRI.", "wrong_modality"
        )
    tissue = values > 0.1 * middle
    beyond = np.count_nonzero(tissue & ~grown(brain)) / np.count_nonzero(tissue)
    return Look(image, Image(values, grid.affine), Image(chance, grid.affine), bool(beyond < BARE_SHARE))


def _magnitudes(image: Image, title: str) -> Image:
    """Undoes the shift of an image that another tool has normalised."""
    voxels = image.voxels
    thin = voxels[::3, ::3, ::3].astype(np.float32).ravel()
    if thin.min() == thin.max():
        raise InputError(f"The {title} is empty: every voxel has the same value. Export it again.", "empty")
    tissue = thin[(thin > -300) & (thin != 0)]
    if np.mean(thin < -300) > 0.03 and tissue.size > 0.02 * thin.size and -120 < np.median(tissue) < 120:
        raise InputError(f"The {title} holds Hounsfield units, so it is a CT. Give an MRI.", "wrong_modality")
    background = thin[0] if np.mean(thin == thin[0]) > 0.2 else 0
    signal = thin[thin != background]
    if background != 0 or np.mean(signal < 0) > 0.2:
        floor = min(float(np.percentile(signal, 0.1)), 0) if background <= 0 else float(min(background, signal.min()))
        shifted = np.maximum(voxels.astype(np.float32) - floor, 1e-3 * float(signal.max() - floor))
        voxels = np.where(voxels == voxels.dtype.type(background), np.float32(0), shifted)
    return Image(voxels, image.affine).cropped(box_of(voxels, 1))
