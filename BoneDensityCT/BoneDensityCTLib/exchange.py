"""What the logics ask of the worker, and what it answers."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from osteoglia.bone.result import Result
from osteoglia.mrml.cohorts import Link
from osteoglia.mrml.messages import Curve, Facts, Offered, Voxels

SLOT = "ct"


class Stage(IntEnum):
    """Saved scenes hold these numbers."""

    NONE = 0
    LEVELS = 1
    MASKS = 2
    RESULT = 3


@dataclass(frozen=True)
class Settings:
    """The options of `osteoglia bone estimate`. None leaves a value to the header."""

    age: float | None = None
    sex: str | None = None
    postmenopausal: bool = False
    kvp: float | None = None
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    model: str | None = None
    device: str = "auto"


@dataclass(frozen=True, eq=False)
class Request:
    stage: Stage
    facts: Facts
    settings: Settings
    placed_mm: dict[str, np.ndarray] | None
    """None while the points are those that were found."""
    edited: dict[str, Voxels | None]
    """None for a mask that was erased or deleted."""


@dataclass(frozen=True)
class Findings:
    """A result, and all that the panel shows of it."""

    result: Result
    headline: str
    screening: str
    spine: str
    warnings: list[str]
    basis: str
    rows: dict[str, list[str]]
    plots: dict[str, tuple[str, list[Curve]]]
    """A title and its curves, by unit."""
    slices: dict[str, bytes]
    """A PNG for each level."""


@dataclass(frozen=True, eq=False)
class Answer:
    points_mm: dict[str, np.ndarray]
    """With the neighbours above and below, where they are known."""
    masks: dict[str, Voxels]
    """Of the levels that were not edited."""
    findings: Findings | None


@dataclass(frozen=True, eq=False)
class Reopened:
    """A batch's case, with its corrections."""

    scan: Offered
    settings: Settings
    points_mm: dict[str, np.ndarray]
    masks: dict[str, Voxels]
    link: Link


@dataclass(frozen=True)
class Pairing:
    """The arguments of `osteoglia bone calibrate --dxa`."""

    scans: Path
    table: Path
    maker: str | None
    date_order: str | None
    max_days: float


@dataclass(frozen=True)
class Calibration:
    model: Path | None
    """None unless it is fit to use."""
    summary: str
    left_out: list[str]
