"""Remembering the work done on each vertebra, so that a correction costs only what it changed."""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from osteoglia.imaging.image import Image

T = TypeVar("T")
MOST_KEPT = 64


class Memo:
    """Good for one scan and one set of models. It forgets what was used longest ago."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[..., T], *arguments: Any) -> T:
        """`make(*arguments)`, unless it was already made for this key."""
        key = make, key
        value = self._kept[key] = self._kept.pop(key) if key in self._kept else make(*arguments)
        if len(self._kept) > MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return value


def mask_key(mask: Image) -> Hashable:
    digest = hashlib.sha256(mask.voxels.tobytes()).digest()
    return digest, mask.voxels.shape, tuple(mask.affine.round(6).ravel())
