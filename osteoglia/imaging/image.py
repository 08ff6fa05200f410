"""Voxels on the grid that they were stored on, which may be flipped, permuted, oblique or sheared."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from osteoglia.imaging.volume import OUTSIDE_HU, Grid, Volume, xyz

ALIGNED_WITHIN_MM = 0.25
FRAME_MARGIN_MM = 6


@dataclass(frozen=True, eq=False)
class Image:
    voxels: np.ndarray
    """Indexed [k, j, i]."""
    affine: np.ndarray
    """From (i, j, k, 1) to LPS millimetres."""
    is_labels: bool = False

    @classmethod
    def from_sitk(cls, image: sitk.Image, is_labels: bool = False) -> "Image":
        affine = np.eye(4)
        affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
        affine[:3, 3] = image.GetOrigin()
        return cls(sitk.GetArrayFromImage(image), affine, is_labels)

    def to_sitk(self) -> sitk.Image:
        return self.place(sitk.GetImageFromArray(self.voxels))

    def place(self, image: sitk.Image) -> sitk.Image:
        """Put another image of the same size where this one is."""
        origin, spacing, direction = _sitk_geometry(self.affine)
        image.SetOrigin(origin)
        image.SetSpacing(spacing)
        image.SetDirection(direction)
        return image

    @property
    def size(self) -> np.ndarray:
        return np.array(self.voxels.shape[::-1])

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def corners_mm(self) -> np.ndarray:
        indices = np.array(list(itertools.product(*((0, n - 1) for n in self.size))))
        return indices @ self.affine[:3, :3].T + self.affine[:3, 3]

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def nearest_axes(self) -> np.ndarray:
        """Which of i, j and k runs most nearly along each of x, y and z."""
        steps = self.affine[:3, :3]
        return np.array(max(itertools.permutations(range(3)), key=lambda p: np.abs(steps[range(3), p]).prod()))

    def point_mm(self, index: np.ndarray) -> np.ndarray:
        """Of an index [k, j, i], which may lie between voxels."""
        return (self.affine @ [*index[::-1], 1])[:3]

    def point_in(self, mask: np.ndarray) -> np.ndarray:
        """Of the mask's own voxel that is nearest to its middle, which a ring or two foci do not hold."""
        places = np.argwhere(mask)
        distances = np.linalg.norm((places - np.median(places, 0)) * self.spacing_mm[::-1], axis=1)
        return self.point_mm(places[distances.argmin()])

    def moved(self, matrix: np.ndarray) -> "Image":
        return Image(self.voxels, matrix @ self.affine, self.is_labels)

    def turned(self, signs: ArrayLike) -> "Image":
        """The same voxels, with the patient axes whose sign is -1 reversed."""
        if np.all(xyz(signs) == 1):
            return self  # And so the resampled `volume` of an oblique scan is kept.
        return self.moved(np.diag([*xyz(signs), 1]))

    def box_around(self, points_mm: np.ndarray) -> tuple[slice, slice, slice]:
        """The [k, j, i] box that holds the points, as far as they are in the image. It is never empty."""
        indices = (points_mm - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T
        first = np.clip(np.floor(indices.min(0)), 0, self.size - 1).astype(int)
        last = np.clip(np.ceil(indices.max(0)), first, self.size - 1).astype(int)
        i, j, k = (slice(a, b + 1) for a, b in zip(first, last, strict=True))
        return k, j, i

    def box_for(self, part: "Image") -> tuple[slice, ...]:
        """Where a crop of this image's grid lies in it."""
        start = np.rint(np.linalg.solve(self.affine, part.affine[:, 3])[:3]).astype(int)
        return tuple(map(slice, start[::-1].tolist(), (start + part.size)[::-1].tolist()))

    def frame_for(self, parts: Iterable["Image"]) -> "Image":
        """A crop that holds the parts, with a margin so that resampling them later meets no edge but the image's."""
        corners = np.concatenate([part.corners_mm for part in parts])
        margins = np.array(list(itertools.product((-FRAME_MARGIN_MM, FRAME_MARGIN_MM), repeat=3)))
        return self.cropped(self.box_around((corners[:, None] + margins).reshape(-1, 3)))

    def cropped(self, box: tuple[slice, ...]) -> "Image":
        affine = self.affine.copy()
        affine[:, 3] = self.affine @ [*(part.start for part in box[::-1]), 1]
        return Image(self.voxels[box], affine, self.is_labels)

    def resampled(self, affine: np.ndarray, size: np.ndarray, outside: float) -> "Image":
        """Interpolated on another grid: linearly, or by nearest neighbour for labels."""
        how = sitk.sitkNearestNeighbor if self.is_labels else sitk.sitkLinear
        source = self.to_sitk()
        # In an unsigned type, air around the scan would wrap round to the densest value.
        kind = sitk.sitkFloat32 if outside < 0 and self.voxels.dtype.kind == "u" else source.GetPixelID()
        image = sitk.Resample(source, size.tolist(), sitk.Transform(), how, *_sitk_geometry(affine), outside, kind)
        return Image(sitk.GetArrayFromImage(image), affine, self.is_labels)

    @cached_property
    def volume(self) -> Volume:
        """Along the patient's axes: a view where the grid allows it, or else resampled."""
        nearest = self.nearest_axes
        along = self.affine[range(3), nearest]
        low, high = self.corners_mm.min(0), self.corners_mm.max(0)
        if np.any(high - low - np.abs(along) * (self.size[nearest] - 1) > ALIGNED_WITHIN_MM):
            # Thick oblique slices need finer steps than their own, or the second interpolation blurs them again.
            grid = Grid.covering(low, high, np.clip(self.spacing_mm[nearest], 0.75, 1.5))
            return Volume(self.resampled(grid.affine, grid.size, 0 if self.is_labels else OUTSIDE_HU).voxels, grid)
        values = self.voxels.transpose(2 - nearest[::-1])
        values = np.flip(values, tuple(2 - np.flatnonzero(along < 0)))
        return Volume(values, Grid.centred((low + high) / 2, self.size[nearest], np.abs(along)))


def _sitk_geometry(affine: np.ndarray) -> tuple[list[float], list[float], list[float]]:
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    return affine[:3, 3].tolist(), spacing.tolist(), (affine[:3, :3] / spacing).ravel().tolist()
