"""What passes between Slicer and its worker, and the private folder through which it passes.

Files and not pipes, since a full pipe would hold the interface.
"""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from osteoglia.imaging.header import Header


class Voxels(NamedTuple):
    values: np.ndarray
    """Indexed [k, j, i]."""
    affine: np.ndarray
    """From (i, j, k, 1) to LPS millimetres."""


@dataclass(frozen=True)
class Layout:
    """How to read a file of raw voxels."""

    path: Path
    shape: tuple[int, ...]
    dtype: str
    affine: np.ndarray


@dataclass(frozen=True)
class Facts:
    """What a scan's files say of it."""

    header: Header
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Offered:
    """A scan that the worker has read."""

    layout: Layout
    facts: Facts
    window: tuple[float, float]
    source: tuple[Path, ...]
    """Its DICOM files."""


@dataclass(frozen=True)
class Progress:
    text: str
    share: float | None = None
    """From 0 to 1, if it is known."""
    detail: Any = None


@dataclass(frozen=True)
class Curve:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    colour: tuple[float, float, float]
    line: str = "solid"
    marker: str = "none"


class WorkerError(RuntimeError):
    """The work failed through no fault of the input. The message is fit to show."""


class Mailbox:
    """Messages in one direction, each taken once and in order."""

    def __init__(self, folder: Path, name: str) -> None:
        self._stem, self._count = folder / name, 0

    def post(self, message: Any) -> None:
        self._stem.write_bytes(pickle.dumps(message))
        self._stem.replace(self._next)
        self._count += 1

    def waiting(self) -> bool:
        return self._next.exists()

    def take(self) -> Any:
        message = pickle.loads(self._next.read_bytes())
        self._next.unlink()
        self._count += 1
        return message

    @property
    def _next(self) -> Path:
        return self._stem.with_suffix(f".{self._count}")
