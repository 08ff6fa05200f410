"""Models that stay loaded for as long as their folder holds the same files."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def folder_stamp(folder: str | None) -> tuple:
    """Changes when a model in the folder is written again."""
    patterns = ("card.json", "*.onnx", "*/card.json", "*/*.onnx") if folder else ()
    try:
        states = {path: path.stat() for pattern in patterns for path in Path(folder or "").glob(pattern)}
    except OSError:
        return ()
    return tuple(sorted((path, state.st_size, state.st_mtime_ns) for path, state in states.items()))


def loaded(family: Callable[[str | None, str], T], folder: str | None, device: str) -> T:
    return _loaded(family, folder, device, folder_stamp(folder))


@lru_cache(1)
def _loaded(family: Any, folder: str | None, device: str, stamp: tuple) -> Any:
    return family(folder, device)
