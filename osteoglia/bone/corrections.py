"""The centres and masks that a clinician corrects: writing them for Slicer, and reading them back."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from osteoglia.bone.levels import COLOURS, MEASURED, SPINE, label_value, level_named, terminology
from osteoglia.bone.localize import Centres
from osteoglia.bone.memo import Memo, mask_key
from osteoglia.bone.segment import body_centre, framed, level_masks
from osteoglia.errors import InputError
from osteoglia.imaging.image import Image
from osteoglia.imaging.markups import read_points
from osteoglia.imaging.segmentation import Segment, read_segments, write_segmentation
from osteoglia.imaging.volume import Volume

LEVEL_STEP_MM = (12, 55)
SAME_BODY_MM = 14
MAX_VERTEBRA_MM = 180


def _refusal(message: str) -> InputError:
    return InputError(message, "bad_correction")


def read_centres(path: Path) -> dict[str, np.ndarray]:
    points: dict[str, np.ndarray] = {}
    for n, (label, point) in enumerate(read_points(path, "centres"), 1):
        level = level_named(label)
        if level is None:
            raise _refusal(f"Point {n} of the centres file is not named for a vertebra. Name it L1, L2, L3 or L4.")
        if level in points:
            raise _refusal(f"The centres file has two points for {level}. Delete one.")
        points[level] = point
    return points


def placed(points_mm: dict[str, np.ndarray], found: Centres, scan: Image) -> Centres:
    """A person's points, in place of those that were found."""
    centres = Centres({level: points_mm[level] for level in MEASURED if level in points_mm}, posture=found.posture)
    if not centres.points_mm:
        raise _refusal("There is no point named L1, L2, L3 or L4. Place at least one.")
    for level, point in centres.points_mm.items():
        if not scan.volume.grid.contains(point):
            raise _refusal(f"The centre of {level} lies outside the scan. Check that it belongs to this scan.")
    check_order(centres, "centres")
    return centres


def check_order(centres: Centres, what: str) -> None:
    for (upper, a), (lower, b) in pairwise(centres.points_mm.items()):
        if (a[2] - b[2]) * centres.posture[2] <= 0:
            raise _refusal(f"Among the {what}, {upper} lies below {lower}. Correct the labels.")
        apart = float(np.linalg.norm(a - b))
        if not LEVEL_STEP_MM[0] <= apart / (SPINE.index(lower) - SPINE.index(upper)) <= LEVEL_STEP_MM[1]:
            raise _refusal(f"Among the {what}, {upper} and {lower} are {apart:.0f} mm apart. Correct the labels.")


def read_masks(path: Path, scan: Image) -> Image:
    """Labels 1-4, on the part of the scan's grid that holds them."""
    masks: dict[str, Image] = {}
    for name, mask in read_segments(path, "masks"):
        level = level_named(name) if isinstance(name, str) else {float(label_value(v)): v for v in MEASURED}.get(name)
        if level is None:
            raise _refusal(
                "The masks file has a segment that is not named for a vertebra. "
                "Name the segments L1 to L4, or give a label map with only the values 1 to 4."
            )
        if level in masks:
            raise _refusal(f"The masks file has two segments for {level}. Merge them.")
        if level in MEASURED:
            masks[level] = mask
    return joined(masks, scan, {})


def joined(drawn: dict[str, Image], scan: Image, rest: dict[str, Image]) -> Image:
    """One label map, from masks drawn on any grid. The `rest` lie on the scan's grid, and give way to them."""
    if not drawn and not rest:
        raise _refusal("There is no mask of L1, L2, L3 or L4. Draw at least one.")
    frame = scan.frame_for([*drawn.values(), *rest.values()])
    labels = np.zeros(frame.voxels.shape, np.uint8)
    for level, mask in drawn.items():
        if np.ptp(mask.corners_mm, axis=0).max() > MAX_VERTEBRA_MM:
            raise _refusal(f"The mask of {level} spans over {MAX_VERTEBRA_MM} mm. Erase what is not that vertebra.")
        part = frame.frame_for([mask])
        inside, there = mask.resampled(part.affine, part.size, 0).voxels > 0, labels[frame.box_for(part)]
        if not inside.any():
            raise _refusal(f"The mask of {level} lies outside the scan. Check that it belongs to this scan.")
        if np.count_nonzero(there[inside]) > 0.05 * np.count_nonzero(inside):
            raise _refusal(f"The mask of {level} overlaps another. Give each voxel to one vertebra.")
        there[inside] = label_value(level)
    for level, mask in rest.items():
        there = labels[frame.box_for(mask)]
        np.copyto(there, label_value(level), where=mask.voxels > there)
    return Image(labels, frame.affine, is_labels=True)


def own_centres(masks: Image, memo: Memo) -> dict[str, np.ndarray]:
    """The middle of each mask's body."""
    return {level: memo.get(mask_key(mask), _own_centre, mask, masks) for level, mask in level_masks(masks).items()}


def _own_centre(mask: Image, labels: Image) -> np.ndarray:
    share = framed(mask, labels).volume
    return body_centre(Volume(share.values >= 0.49 * share.values.max(), share.grid))


def centres_for(masks: Image, centres: Centres, were_placed: bool, memo: Memo | None = None) -> Centres:
    """The centres that go with corrected masks. Those that the localizer found give way to the masks' own."""
    points: dict[str, np.ndarray] = {}
    confidence: dict[str, float] = {}
    for level, own in own_centres(masks, memo or Memo()).items():
        given = centres.points_mm.get(level)
        if given is not None and np.linalg.norm(given - own) < SAME_BODY_MM:
            points[level] = given
            confidence |= {level: centres.confidence[level]} if level in centres.confidence else {}
        elif given is not None and were_placed:
            raise _refusal(f"The centre of {level} is not in the body of its mask. Correct the one that is wrong.")
        else:
            points[level] = own.round(2)
    agrees = len(confidence) == len(points)
    fitted = replace(centres, points_mm=points, confidence=confidence, others_mm=centres.others_mm if agrees else {})
    check_order(fitted, "masks")
    return fitted


def write_masks(path: Path, masks: Image, scan: Image, levels: list[str]) -> None:
    segments = [Segment(level, label_value(level), COLOURS[level], terminology(level)) for level in levels]
    write_segmentation(path, masks, scan, segments)
