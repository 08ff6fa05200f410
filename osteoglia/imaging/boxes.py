"""The box that holds a mask. Needs only numpy, so Slicer's own process can use it."""

import numpy as np

Box = tuple[slice, slice, slice]


def bounding_box(mask: np.ndarray) -> Box | None:
    """None for an empty mask."""
    planes = np.flatnonzero(mask.any((1, 2)))
    if not len(planes):
        return None
    shadow = np.logical_or.reduce(mask[planes[0] : planes[-1] + 1], 0, bool)
    spans = planes, np.flatnonzero(shadow.any(1)), np.flatnonzero(shadow.any(0))
    k, j, i = (slice(int(span[0]), int(span[-1]) + 1) for span in spans)
    return k, j, i


def box_of(mask: np.ndarray, margin: int = 0) -> tuple[slice, ...]:
    """With a margin, as far as the array reaches. For an empty mask, around the first voxel."""
    sides = zip(bounding_box(mask) or (slice(0, 1),) * 3, mask.shape, strict=True)
    return tuple(slice(max(side.start - margin, 0), min(side.stop + margin, length)) for side, length in sides)
