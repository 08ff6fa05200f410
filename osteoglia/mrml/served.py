"""What a job has in the worker: the volumes that Slicer has sent, and a way to tell of its progress."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from osteoglia.imaging.dicom import read_headers
from osteoglia.imaging.files import check_size
from osteoglia.imaging.header import Header
from osteoglia.imaging.image import Image
from osteoglia.imaging.series import Series, choose
from osteoglia.imaging.volume import OUTSIDE_HU
from osteoglia.mrml.messages import Layout, Progress

images: dict[str, Image] = {}
"""By the slot that each was sent to."""
_folder: Path
_post: Callable[[Progress], None]


def connect(folder: Path, post: Callable[[Progress], None]) -> None:
    global _folder, _post
    _folder, _post = folder, post


def report(text: str, share: float | None = None, detail: Any = None) -> None:
    _post(Progress(text, share, detail))


def receive(slot: str, layout: Layout) -> None:
    images.pop(slot, None)
    image = Image(np.fromfile(layout.path, layout.dtype).reshape(layout.shape), layout.affine)
    discard(layout)
    check_size(image.size.tolist(), image.spacing_mm.tolist())
    if image.voxels.dtype.kind == "f":
        np.nan_to_num(image.voxels, copy=False, nan=OUTSIDE_HU, posinf=OUTSIDE_HU, neginf=OUTSIDE_HU)
    images[slot] = image


def offer(slot: str, image: Image) -> Layout:
    """Keep an image, and write it out for Slicer, whose modules want right-handed axes."""
    if np.linalg.det(image.affine) < 0:
        reverse = np.diag([1.0, 1, -1, 1])
        reverse[2, 3] = len(image.voxels) - 1
        image = Image(np.ascontiguousarray(image.voxels[::-1]), image.affine @ reverse)
    images[slot] = image
    layout = Layout(_folder / "offered", image.voxels.shape, image.voxels.dtype.str, image.affine)
    image.voxels.tofile(layout.path)
    return layout


def discard(layout: Layout) -> None:
    layout.path.unlink()


def describe(path: Path, modality: str) -> Header | None:
    """The header of the series that a slice belongs to, refused as the command line would refuse it."""
    files = read_headers(path)
    return choose([Series(files)], modality, None, None)[0].header if files else None
