"""The centres and masks that a clinician corrects: writing them for Slicer, and reading them back."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from osteoglia.bone.levels import COLOURS, MEASURED, SPINE, label_value
from osteoglia.bone.localize import Centres
from osteoglia.bone.segment import body_centre
from osteoglia.errors import InputError
from osteoglia.imaging.image import Image
from osteoglia.imaging.markups import read_points
from osteoglia.imaging.segmentation import Segment, read_segments, write_segmentation
from osteoglia.imaging.volume import Volume

SNOMED = {"L1": "66794005", "L2": "14293000", "L3": "36470004", "L4": "11994002"}
LEVEL_STEP_MM = (12, 55)
SAME_BODY_MM = 14
MAX_VERTEBRA_MM = 180


def _level_named(name: str) -> str | None:
    """From `L2`, `l2`, `L2 vertebra` or `vertebrae_L2`."""
    levels = set(re.split(r"[^A-Z0-9]+", name.upper())) & set(SPINE)
    return levels.pop() if len(levels) == 1 else None


def read_centres(path: Path, scan: Image) -> dict[str, np.ndarray]:
    points: dict[str, np.ndarray] = {}
    for n, (label, point) in enumerate(read_points(path, "centres"), 1):
        level = _level_named(label)
        if level is None:
            raise InputError(f"Point {n} of the centres file is not named for a vertebra. Name it L1, L2, L3 or L4.")
        if level in points:
            raise InputError(f"The centres file has two points for {level}. Delete one.")
        if level in MEASURED and not scan.volume.grid.contains(point):
            raise InputError(f"The centre of {level} lies outside the scan. Check that the file belongs to this scan.")
        points[level] = point
    if not set(points) & set(MEASURED):
        raise InputError("The centres file has no point named L1, L2, L3 or L4. Place at least one.")
    return {level: points[level] for level in MEASURED if level in points}


def check_order(centres: Centres, what: str) -> None:
    for (upper, a), (lower, b) in pairwise(centres.points_mm.items()):
        if (a[2] - b[2]) * centres.posture[2] <= 0:
            raise InputError(f"In the {what} file, {upper} lies below {lower}. Correct the labels.")
        apart = float(np.linalg.norm(a - b))
        if not LEVEL_STEP_MM[0] <= apart / (label_value(lower) - label_value(upper)) <= LEVEL_STEP_MM[1]:
            raise InputError(f"In the {what} file, {upper} and {lower} are {apart:.0f} mm apart. Correct the labels.")


def read_masks(path: Path, scan: Image) -> Image:
    """Labels 1-4, on the part of the scan's grid that holds them."""
    masks: dict[str, Image] = {}
    for name, mask in read_segments(path, "masks"):
        level = _level_named(name) if isinstance(name, str) else {float(label_value(v)): v for v in MEASURED}.get(name)
        if level is None:
            raise InputError(
                "The masks file has a segment that is not named for a vertebra. "
                "Name the segments L1 to L4, or give a label map with only the values 1 to 4."
            )
        if level in masks:
            raise InputError(f"The masks file has two segments for {level}. Merge them.")
        if level in MEASURED:
            masks[level] = mask
    if not masks:
        raise InputError("The masks file has no mask of L1, L2, L3 or L4. Draw at least one.")
    frame = scan.frame_for(masks.values())
    labels = np.zeros(frame.voxels.shape, np.uint8)
    for level, mask in masks.items():
        if np.ptp(mask.corners_mm, axis=0).max() > MAX_VERTEBRA_MM:
            raise InputError(f"The mask of {level} spans over {MAX_VERTEBRA_MM} mm. Erase what is not that vertebra.")
        inside = mask.resampled(frame.affine, frame.size, 0).voxels > 0
        if not inside.any():
            raise InputError(f"The mask of {level} lies outside the scan. Check that the file belongs to this scan.")
        if np.count_nonzero(labels[inside]) > 0.05 * inside.sum():
            raise InputError(f"The mask of {level} overlaps another. Give each voxel to one vertebra.")
        labels[inside] = label_value(level)
    return Image(labels, frame.affine, is_labels=True)


def centres_for(masks: Image, centres: Centres, were_placed: bool) -> Centres:
    """The centres that go with corrected masks. Those that the localizer found give way to the masks' own."""
    points: dict[str, np.ndarray] = {}
    confidence: dict[str, float] = {}
    for level in MEASURED:
        inside = masks.volume.values == label_value(level)
        if not inside.any():
            continue
        own = body_centre(Volume(inside, masks.volume.grid))
        given = centres.points_mm.get(level)
        if given is not None and np.linalg.norm(given - own) < SAME_BODY_MM:
            points[level] = given
            confidence |= {level: centres.confidence[level]} if level in centres.confidence else {}
        elif given is not None and were_placed:
            raise InputError(f"The centre of {level} is not in the body of its mask. Give only the file that is right.")
        else:
            points[level] = own.round(2)
    agrees = len(confidence) == len(points)
    return replace(centres, points_mm=points, confidence=confidence, others_mm=centres.others_mm if agrees else {})


def write_masks(path: Path, masks: Image, scan: Image, levels: list[str]) -> None:
    category = "OsteoGlia~SCT^123037004^Anatomical Structure"
    segments = [
        Segment(level, label_value(level), COLOURS[level], f"{category}~SCT^{SNOMED[level]}^{level} vertebra~^^~~^^~^^")
        for level in levels
    ]
    write_segmentation(path, masks, scan, segments)
