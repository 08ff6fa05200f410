"""From centres to a mask of each whole vertebra."""

import numpy as np
import SimpleITK as sitk

from osteoglia.bone.inputs import SegmenterInputs
from osteoglia.bone.levels import MEASURED, label_value
from osteoglia.bone.localize import Centres
from osteoglia.bone.memo import Memo
from osteoglia.bone.published import is_published, slice_share
from osteoglia.imaging.boxes import bounding_box
from osteoglia.imaging.image import FRAME_MARGIN_MM, Image
from osteoglia.imaging.masks import parts_of
from osteoglia.imaging.volume import Volume
from osteoglia.models.model import Model, sigmoid


def segment(image: Image, centres: Centres, model: Model, memo: Memo | None = None) -> Image:
    """Labels 1-4 for L1-L4, on the part of the scan's grid that holds them."""
    memo = memo or Memo()
    scan = memo.get(centres.posture, image.turned, centres.posture)
    shares = {
        level: memo.get(tuple(point), _share_on_grid, image, scan.volume, point, centres.posture, model)
        for level, point in centres.points_mm.items()
    }
    frame = image.frame_for(shares.values())
    labels, best = np.zeros(frame.voxels.shape, np.uint8), np.zeros(frame.voxels.shape, np.float32)
    for level, share in shares.items():
        box = frame.box_for(share)
        np.copyto(labels[box], label_value(level), where=share.voxels > np.maximum(best[box], 0.5))
        np.maximum(best[box], share.voxels, out=best[box])
    return Image(labels, frame.affine, is_labels=True)


def _share_on_grid(image: Image, scan: Volume, point: np.ndarray, posture: tuple[int, ...], model: Model) -> Image:
    patch = vertebra_share(scan, point * posture, model)
    share = Image(patch.values, patch.grid.affine).turned(posture)
    # Beyond the neighbours of the voxels over one half, interpolation cannot reach one half.
    if box := bounding_box(share.voxels > 0.5):
        reach = share.cropped(tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box))
    else:
        reach = share
    part = image.cropped(image.box_around(reach.corners_mm))
    return share.resampled(part.affine, part.size, 0)


def level_masks(labels: Image) -> dict[str, Image]:
    """Each level that has any voxel, as zeros and ones cropped to it."""
    masks = {}
    for level in MEASURED:
        inside = labels.voxels == label_value(level)
        if box := bounding_box(inside):
            masks[level] = Image(inside[box].astype(np.uint8), labels.cropped(box).affine, is_labels=True)
    return masks


def framed(mask: Image, image: Image) -> Image:
    """A cropped mask with a margin around it, which then depends on no other mask.

    It holds shares and not labels. On an oblique scan, nearest neighbours would shift it by the order of the slices.
    """
    # In whole voxels, so that no rounding error moves the frame's edge.
    margins = np.ceil(FRAME_MARGIN_MM / image.spacing_mm[::-1] - 0.01).astype(int)
    sides = zip(image.box_for(mask), margins, strict=True)
    frame = image.cropped(tuple(slice(max(side.start - by, 0), side.stop + by) for side, by in sides))
    values = np.zeros(frame.voxels.shape, np.float32)
    values[frame.box_for(mask)] = mask.voxels
    return Image(values, frame.affine)


def vertebra_share(scan: Volume, centre_mm: np.ndarray, model: Model) -> Volume:
    """How much of each voxel belongs to the vertebra whose body is at `centre_mm`."""
    if is_published(model):
        return main_part(slice_share(scan, centre_mm, model))
    inputs = SegmenterInputs(**model.card.preprocessing)
    patch = scan.sample(inputs.grid(centre_mm))
    return main_part(Volume(sigmoid(model.run("vertebra", inputs.patch(patch.values)[None])[0, 0]), patch.grid))


def main_part(share: Volume) -> Volume:
    """Drop the specks that a network leaves on other bones. An arch that thick slices have detached stays."""
    parts, sizes = parts_of(share.values > 0.3)
    return Volume(share.values * (sizes >= 0.05 * sizes.max())[parts], share.grid)


def body_centre(mask: Volume) -> np.ndarray:
    """The middle of a mask's thick part, which in a vertebra is the body."""
    box = bounding_box(mask.values)
    assert box is not None
    first = np.array([side.start for side in box])
    outside = sitk.GetImageFromArray(np.pad(mask.values[box] == 0, 1, constant_values=True).view(np.uint8))
    outside.SetSpacing(mask.grid.spacing_mm.tolist())
    depth = sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(outside, squaredDistance=False, useImageSpacing=True))
    return mask.grid.point((np.argwhere(depth > 0.6 * depth.max()).mean(0) + first - 1)[::-1])
