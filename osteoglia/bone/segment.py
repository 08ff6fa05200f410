"""From centres to a mask of each whole vertebra."""

import numpy as np
import SimpleITK as sitk

from osteoglia.bone.inputs import SegmenterInputs
from osteoglia.bone.levels import label_value
from osteoglia.bone.localize import Centres
from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Volume
from osteoglia.models.model import Model, sigmoid


def segment(image: Image, centres: Centres, model: Model) -> Image:
    """Labels 1-4 for L1-L4, on the part of the scan's grid that holds them."""
    scan = image.turned(centres.posture).volume
    shares = {}
    for level, point in centres.points_mm.items():
        patch = vertebra_share(scan, point * centres.posture, model)
        shares[level] = Image(patch.values, patch.grid.affine).turned(centres.posture)
    frame = image.frame_for(shares.values())
    labels, best = np.zeros(frame.voxels.shape, np.uint8), np.full(frame.voxels.shape, 0.5, np.float32)
    for level, share in shares.items():
        box = frame.box_around(share.corners_mm)
        part = frame.cropped(box)
        values = share.resampled(part.affine, part.size, 0).voxels
        labels[box][values > best[box]] = label_value(level)
        np.maximum(best[box], values, out=best[box])
    return Image(labels, frame.affine, is_labels=True)


def vertebra_share(scan: Volume, centre_mm: np.ndarray, model: Model) -> Volume:
    """How much of each voxel belongs to the vertebra whose body is at `centre_mm`."""
    inputs = SegmenterInputs(**model.card.preprocessing)
    patch = scan.sample(inputs.grid(centre_mm))
    return main_part(Volume(sigmoid(model.run("vertebra", inputs.patch(patch.values)[None])[0, 0]), patch.grid))


def main_part(share: Volume) -> Volume:
    """Drop the specks that a network leaves on other bones. An arch that thick slices have detached stays."""
    parts = sitk.GetArrayFromImage(sitk.ConnectedComponent(sitk.GetImageFromArray((share.values > 0.3).view(np.uint8))))
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    return Volume(share.values * (sizes >= 0.05 * sizes.max())[parts], share.grid)


def body_centre(mask: Volume) -> np.ndarray:
    """The middle of a mask's thick part, which in a vertebra is the body."""
    inside = np.argwhere(mask.values)
    first = inside.min(0)
    box = tuple(map(slice, first, inside.max(0) + 1))
    outside = sitk.GetImageFromArray(np.pad(mask.values[box] == 0, 1, constant_values=True).view(np.uint8))
    outside.SetSpacing(mask.grid.spacing_mm.tolist())
    depth = sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(outside, squaredDistance=False, useImageSpacing=True))
    return mask.grid.point((np.argwhere(depth > 0.6 * depth.max()).mean(0) + first - 1)[::-1])
