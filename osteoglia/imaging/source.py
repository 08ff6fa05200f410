"""From the path that a user gives to the scans that it may mean."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.imaging.files import read_image
from osteoglia.imaging.scan import Scan, read_series
from osteoglia.imaging.series import Series, choose, find_series, listing, read_header
from osteoglia.imaging.volume import OUTSIDE_HU

MOST_TRIED = 6


def scans_at(
    path: Path, modality: str, series: str | None = None, acquisition: int | None = None, what: str = "scan"
) -> Iterator[Scan]:
    """Best first, each read when it is asked for. One DICOM slice stands for its series."""
    if not path.exists():
        raise InputError(f"The {what}'s file or folder does not exist. Check its path.")
    if path.is_dir():
        found = find_series(path)
    elif file := read_header(path):
        if file.size[2] > 1:
            found = [Series([file])]
        else:
            found = [stack for stack in find_series(path.parent) if any(f.path.samefile(path) for f in stack.files)]
    elif series is not None or acquisition is not None:
        raise InputError("--series and --acquisition choose within DICOM, and this file is not DICOM. Leave them out.")
    else:
        yield Scan(read_image(path, what, air=0 if modality == "MR" else OUTSIDE_HU))
        return
    for stack in choose(found, modality, series, acquisition)[:MOST_TRIED]:
        scan = read_series(stack)
        if others := [other for other in found if other is not stack and other.header.modality == modality]:
            note = f"Used {stack}. --series and --acquisition choose another: {listing(others, 4)}."
            scan = replace(scan, notes=(*scan.notes, note))
        yield scan
