"""Shapes in boolean arrays. SciPy has these too, but takes longer to import than a small scan takes to read."""

import numpy as np
import SimpleITK as sitk


def parts_of(mask: np.ndarray, by_corners: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The connected parts, numbered from 1, and each number's count of voxels, which for 0 is given as none."""
    parts = sitk.GetArrayFromImage(sitk.ConnectedComponent(_image(mask), by_corners))
    sizes = np.bincount(parts[mask], minlength=2)
    return parts, sizes


def largest_part(mask: np.ndarray) -> np.ndarray:
    parts, sizes = parts_of(mask)
    return parts == max(sizes.argmax(), 1)


def filled(mask: np.ndarray) -> np.ndarray:
    """With its closed cavities."""
    parts, _ = parts_of(np.pad(~mask, 1, constant_values=True))
    return (parts != parts.flat[0])[(slice(1, -1),) * mask.ndim]


def grown(mask: np.ndarray, voxels: int = 1) -> np.ndarray:
    """By a cube."""
    for axis in [*range(mask.ndim)] * voxels:
        before, mask = np.moveaxis(mask, axis, 0), mask.copy()
        after = np.moveaxis(mask, axis, 0)
        after[1:] |= before[:-1]
        after[:-1] |= before[1:]
    return mask


def rim(mask: np.ndarray) -> np.ndarray:
    """The voxels that have a face on the outside."""
    padded, inner = np.pad(mask, 1), mask.copy()
    for axis in range(mask.ndim):
        for side in (slice(0, -2), slice(2, None)):
            inner &= padded[tuple(side if other == axis else slice(1, -1) for other in range(mask.ndim))]
    return mask & ~inner


def dice(a: np.ndarray, b: np.ndarray) -> float:
    """One for two empty masks."""
    both = np.count_nonzero(a) + np.count_nonzero(b)
    return float(2 * np.count_nonzero(a & b) / both) if both else 1.0


def _image(mask: np.ndarray) -> sitk.Image:
    return sitk.GetImageFromArray(np.ascontiguousarray(mask).view(np.uint8))
