"""From the path that a user gives to the scans that it may mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.imaging.archive import Unpacked, is_zip
from osteoglia.imaging.dicom import read_headers
from osteoglia.imaging.files import image_files, is_mask_name, read_image
from osteoglia.imaging.scan import Scan, read_series
from osteoglia.imaging.series import Series, choose, find_series, listing
from osteoglia.imaging.volume import OUTSIDE_HU

MOST_TRIED = 6


def as_folder(path: Path) -> tuple[Path, Unpacked | None]:
    """The folder that a zip file or a DICOMDIR stands for. Any other path is left as it is."""
    if is_zip(path):
        unpacked = Unpacked(path)
        return unpacked.folder, unpacked
    return path.parent if path.name.upper() == "DICOMDIR" and path.is_file() else path, None


def scans_at(
    path: Path,
    modality: str,
    series: str | None = None,
    acquisition: int | None = None,
    allowed: str | None = None,
    what: str = "scan",
) -> Iterator[Scan]:
    """Best first, each read when it is asked for. One DICOM slice stands for its series."""
    if not path.exists():
        raise InputError(f"The {what}'s file or folder does not exist. Check its path.", "missing")
    path, unpacked = as_folder(path)
    found = find_series(path, unpacked) if path.is_dir() else None
    if found == [] and (files := [file for file in image_files(path) if not is_mask_name(file.name)]):
        if len(files) > 1:
            raise InputError(f"The folder holds {len(files)} image files and no DICOM. Give one of them.", "ambiguous")
        path, found = files[0], None
    elif found is None and read_headers(path):
        found = [stack for stack in find_series(path.parent) if any(f.path.samefile(path) for f in stack.files)]
    if found is not None:
        yield from scans_among(found, modality, series, acquisition, allowed)
    elif series is not None or acquisition is not None:
        raise InputError("--series and --acquisition choose within DICOM, and this file is not DICOM. Leave them out.")
    else:
        yield Scan(read_image(path, what, air=0 if modality == "MR" else OUTSIDE_HU))


def scans_among(
    found: Sequence[Series],
    modality: str,
    series: str | None = None,
    acquisition: int | None = None,
    allowed: str | None = None,
) -> Iterator[Scan]:
    for stack in choose(found, modality, series, acquisition, allowed)[:MOST_TRIED]:
        scan = read_series(stack)
        if others := [other for other in found if other is not stack and other.header.modality == modality]:
            note = f"Used {stack}. --series and --acquisition choose another: {listing(others, 4)}."
            scan = replace(scan, notes=(*scan.notes, note))
        yield scan
