"""What the logics ask of the worker, and what it answers. Slicer's process cannot import the engine's own types."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from osteoglia.mrml.messages import Facts, Offered, Voxels

Masks = dict[int, Voxels]
"""By label. An empty one is absent."""
Opened = dict[str, tuple[Offered, str]]
"""By sequence: the scan, and how it was chosen."""


@dataclass(frozen=True)
class Settings:
    """The options of `osteoglia glioma segment`."""

    model: str | None = None
    device: str = "auto"
    trust_names: bool = False


@dataclass(frozen=True)
class Given:
    """One sequence. Its voxels are in the worker's slot of the same name."""

    facts: Facts
    chosen: str | None
    placement: tuple[tuple[float, ...], ...]
    """From its LPS to the reference's, as the scene's transforms have them."""


@dataclass(frozen=True)
class Request:
    sequences: dict[str, Given]
    settings: Settings


@dataclass(frozen=True)
class Origin:
    """How an outline was made. The scene keeps it as JSON."""

    regions: list[str]
    certainty: float | None
    doubts: list[str]
    models: dict[str, str]
    device: str
    marks: dict[str, list[float]]
    """Figures by which each sequence is known again."""


@dataclass(frozen=True, eq=False)
class Outline:
    origin: Origin
    masks: Masks
    is_edited: bool = False


@dataclass(frozen=True, eq=False)
class Preparation:
    brain: Voxels
    motions: dict[str, np.ndarray]
    """The LPS matrix that aligned each sequence, from where the scene had it."""
    doubts: list[str]


@dataclass(frozen=True, eq=False)
class Findings:
    result: dict[str, Any]
    """What `result.json` holds."""
    motions: dict[str, np.ndarray]
    middle_mm: np.ndarray
    """A point in the tumour, or else the middle of the brain."""
