"""Resampling between grids that are turned against each other, without aliasing or needless blur."""

import numpy as np

from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Grid, Volume

SAME_WITHIN_VOXELS = 0.02


def own_frame(image: Image) -> np.ndarray:
    """The smallest turn that brings the image's axes onto the patient's."""
    steps = image.affine[:3, image.nearest_axes] / image.spacing_mm[image.nearest_axes]
    left, _, right = np.linalg.svd(steps * np.sign(steps.diagonal()))
    frame = np.eye(4)
    frame[:3, :3] = (left @ right).T
    return frame


def same_grid(a: Image, b: Image) -> bool:
    slack = SAME_WITHIN_VOXELS * a.spacing_mm.min()
    return a.voxels.shape == b.voxels.shape and np.allclose(a.corners_mm, b.corners_mm, rtol=0, atol=slack)


def blank(affine: np.ndarray, size: np.ndarray) -> Image:
    """An image that only says where a grid is. It takes no memory."""
    return Image(np.broadcast_to(np.uint8(0), tuple(size[::-1])), affine)


def on_grid(image: Image, target: Image) -> np.ndarray:
    """The image's values at the target's voxels, as float32, and zero beyond it. Negative values may become zero.

    Where the target's voxels are larger than the image's, each is the mean of what it covers.
    """
    # In the target's index space its voxels are whole numbers, whatever its obliquity or shear.
    source = image.moved(np.linalg.inv(target.affine))
    nearest = source.nearest_axes
    along = source.affine[range(3), nearest]
    values = np.flip(source.voxels.transpose(2 - nearest[::-1]), tuple(2 - np.flatnonzero(along < 0)))
    upright = source.affine[:, [*nearest, 3]]
    upright[:, 3] += upright[:, :3] @ ((source.size[nearest] - 1) * (along < 0))
    upright[:, :3] *= np.sign(along)
    volume = Volume(values, Grid(upright[:3, 3], np.abs(along), source.size[nearest]))
    wanted = Grid(np.zeros(3), np.ones(3), target.size)

    drift = np.abs(upright[:3, :3] - np.diag(np.abs(along))) @ volume.grid.size
    if drift.max() < SAME_WITHIN_VOXELS:
        return _copied(volume, wanted) if _lines_up(volume.grid) else _averaged(volume, wanted)
    if np.abs(along).min() < 0.75:
        # Blurred along its own axes, and then fine enough for one linear interpolation.
        finer = Grid.covering(volume.grid.origin_mm, volume.grid.end_mm, np.maximum(np.abs(along), 0.6))
        upright = upright @ np.linalg.inv(volume.grid.affine) @ finer.affine
        values = _averaged(volume, finer)
    return Image(values.astype(np.float32), upright).resampled(np.eye(4), target.size, 0).voxels


def _averaged(volume: Volume, grid: Grid) -> np.ndarray:
    # `sample` would add the blur of interpolating the result again. A voxel's own width has 0.58 of that spread.
    return volume.sample(grid, 0.58, outside=0).values


def _lines_up(grid: Grid) -> bool:
    ends = np.array([grid.origin_mm, grid.origin_mm + (grid.spacing_mm - 1) * grid.size])
    return bool(np.abs(ends - np.rint(grid.origin_mm)).max() < SAME_WITHIN_VOXELS)


def _copied(volume: Volume, grid: Grid) -> np.ndarray:
    start = np.rint(volume.grid.origin_mm).astype(int)[::-1]
    first, last = (np.clip(end, 0, grid.size[::-1]) for end in (start, start + volume.values.shape))
    result = np.zeros(grid.size[::-1], np.float32)
    if np.all(last > first):
        result[tuple(map(slice, first, last))] = volume.values[tuple(map(slice, first - start, last - start))]
    return result


def grid_around(points_mm: np.ndarray, like: Image, voxel_mm: float, multiple: int = 1) -> Image:
    """A blank, along the patient's axes as nearly as `like` is. At `like`'s own voxel size, their voxels coincide."""
    frame = own_frame(like)
    anchor = (frame @ like.affine)[:3, 3]
    steps = (points_mm @ frame[:3, :3].T - anchor) / voxel_mm
    first, last = np.floor(steps.min(0) + 1e-3), np.ceil(steps.max(0) - 1e-3)
    size = np.ceil((last - first + 1) / multiple) * multiple
    first -= (size - (last - first + 1)) // 2
    grid = Grid(anchor + first * voxel_mm, np.full(3, float(voxel_mm)), size.astype(int))
    return blank(frame.T @ grid.affine, grid.size)
