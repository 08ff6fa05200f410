"""What a job has in the worker: the volumes that Slicer has sent, and a way to tell of its progress."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from osteoglia.errors import InputError
from osteoglia.imaging.dicom import read_headers
from osteoglia.imaging.files import check_size
from osteoglia.imaging.frames import same_grid
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan
from osteoglia.imaging.series import ANY, Series, choose, series_in
from osteoglia.imaging.source import scans_among, scans_at
from osteoglia.mrml.messages import Facts, Layout, Offered, Progress

images: dict[str, Image] = {}
"""By the slot that each was sent to."""
_folder: Path
_post: Callable[[Progress], None]


def connect(folder: Path, post: Callable[[Progress], None]) -> None:
    global _folder, _post
    _folder, _post = folder, post


def report(text: str, share: float | None = None, detail: Any = None) -> None:
    _post(Progress(text, share, detail))


def receive(slot: str, layout: Layout, air: float) -> None:
    images.pop(slot, None)
    image = Image(np.fromfile(layout.path, layout.dtype).reshape(layout.shape), layout.affine)
    layout.path.unlink()
    check_size(image.size.tolist(), image.spacing_mm.tolist())
    if image.voxels.dtype.kind == "f":
        np.nan_to_num(image.voxels, copy=False, nan=air, posinf=air, neginf=air)
    images[slot] = image


def offer(slot: str, scan: Scan, window: tuple[float, float]) -> Offered:
    """Keep a scan, for Slicer to fetch. Its modules want right-handed axes."""
    image = images[slot] = _reversed(scan.image) if np.linalg.det(scan.image.affine) < 0 else scan.image
    layout = Layout(_folder / f"offered-{slot}", image.voxels.shape, image.voxels.dtype.str, image.affine)
    layout.path.touch()
    series = scan.series
    files = dict.fromkeys(file.path for file in series.files) if series and not series.unpacked else ()
    return Offered(layout, Facts(scan.header, scan.notes), window, tuple(files))


def _reversed(image: Image) -> Image:
    reverse = np.diag([1.0, 1, -1, 1])
    reverse[2, 3] = len(image.voxels) - 1
    return Image(np.ascontiguousarray(image.voxels[::-1]), image.affine @ reverse)


def hand_over(slot: str, layout: Layout, planes: slice) -> None:
    """Each part takes the place of the last in one small file, which is quicker than a file of the whole scan."""
    with layout.path.open("r+b") as file:
        file.write(np.ascontiguousarray(images[slot].voxels[planes]).data)


def describe(path: Path, modality: str) -> Facts | None:
    """Of the series that a slice belongs to. One that no model could use is refused."""
    if not (files := read_headers(path)):
        return None
    return Facts(choose([Series(files)], modality, None, None, ANY)[0].header)


def filed(scan: Scan, source: tuple[Path, ...]) -> Scan:
    """With its DICOM files, in whose study results can then be filed. Their slices may run either way."""
    header = scan.header
    if not (header.series_uid and header.modality and source):
        raise InputError("DICOM results need the scan's DICOM files, whose study they are filed in. Open those.")
    choice = header.modality, header.series_uid, header.acquisition, ANY
    try:
        own = next(scans_at(source[0], *choice) if len(source) == 1 else scans_among(series_in(source), *choice))
    except InputError as error:
        raise InputError("The scan's DICOM series is not in that folder. Choose the folder that holds it.") from error
    if not (same_grid(scan.image, own.image) or same_grid(scan.image, _reversed(own.image))):
        raise InputError(
            "The volume is not on the grid of its DICOM files: it was cropped, resampled or hardened. "
            "Open the files from this panel."
        )
    return replace(scan, series=own.series)
