"""What is sent to the PACS, as plain values."""

import re
from dataclasses import dataclass, field

from osteoglia.errors import InputError
from osteoglia.imaging.scan import Scan

SEGMENTATION, MEASUREMENTS, DOCUMENT = FILES = ("osteoglia-seg.dcm", "osteoglia-sr.dcm", "osteoglia-pdf.dcm")
SCHEME = "99OSTEOGLIA"
"""Ours, for the concepts that no public scheme has."""

Code = tuple[str, str, str]
"""Value, scheme and meaning."""


@dataclass(frozen=True)
class Quantity:
    name: Code
    value: float
    unit: str
    """In UCUM."""


@dataclass(frozen=True)
class Part:
    """One value of the label map."""

    label: int
    title: str
    category: Code
    kind: Code
    colour: tuple[int, int, int]
    quantities: list[Quantity] = field(default_factory=list)


@dataclass(frozen=True)
class Group:
    """What holds for more than one part."""

    title: str
    quantities: list[Quantity] = field(default_factory=list)
    verdicts: list[tuple[Code, Code]] = field(default_factory=list)


@dataclass(frozen=True)
class Findings:
    title: str
    procedure: Code
    parts: list[Part]
    groups: list[Group]
    remarks: list[str]
    models: dict[str, str]
    was_corrected: bool


def own(meaning: str) -> Code:
    """The value is a short form of the meaning, so a meaning must never be reworded."""
    words = re.findall(r"[a-z0-9]+", meaning.lower())
    return "".join(word[: max(16 // len(words), 2)] for word in words)[:16].upper(), SCHEME, meaning


def check_source(scan: Scan) -> None:
    if scan.series is None:
        raise InputError("DICOM results need a DICOM scan, whose study they are filed in. Give one, or drop --dicom.")
