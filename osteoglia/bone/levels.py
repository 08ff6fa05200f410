"""The names of vertebrae."""

import re

from osteoglia.errors import InputError

SPINE = (*(f"T{n}" for n in range(1, 13)), "L1", "L2", "L3", "L4", "L5", "S1")
NAMES = (*(f"C{n}" for n in range(1, 8)), *SPINE, "S2", "S3", "S4", "S5")
"""What a point or a segment may be called. Labels that are shifted can leave SPINE."""
MEASURED = ("L1", "L2", "L3", "L4")
COLOURS = {"L1": (230, 159, 0), "L2": (86, 180, 233), "L3": (0, 190, 130), "L4": (220, 120, 180)}
SNOMED = {"L1": "66794005", "L2": "14293000", "L3": "36470004", "L4": "11994002"}
CLASSES = 9
"""The localizer tells apart T10 or above, and each level from T11 to S1."""


def level_class(index: int) -> int:
    """The localizer's class for an index into SPINE, or beyond either end of it."""
    return min(max(index - SPINE.index("T10"), 0), CLASSES - 1)


def label_value(level: str) -> int:
    """A measured level's value in a label map."""
    return MEASURED.index(level) + 1


def terminology(level: str) -> str:
    """A measured level's code, as Slicer writes it."""
    return f"OsteoGlia~SCT^123037004^Anatomical Structure~SCT^{SNOMED[level]}^{level} vertebra~^^~~^^~^^"


def level_named(name: str) -> str | None:
    """From `L2`, `l2`, `L2 vertebra` or `vertebrae_L2`."""
    levels = set(re.split(r"[^A-Z0-9]+", name.upper())) & set(NAMES)
    return levels.pop() if len(levels) == 1 else None


def measured_level(text: str) -> str:
    level = text.strip().upper()
    if level not in MEASURED:
        raise InputError(f"{text!r} is not a measured level. Give one of {', '.join(MEASURED)}.")
    return level
