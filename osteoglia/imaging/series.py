"""Sorting a folder of DICOM files into studies, series and acquisitions, and ranking them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np

from osteoglia.errors import InputError
from osteoglia.imaging.archive import MAX_FILES, Unpacked
from osteoglia.imaging.dicom import DicomFile, read_headers
from osteoglia.imaging.header import Header

MAX_SLICE_MM = 5.05
"""Thicker slices are too coarse to rely on. The excess over 5 allows for rounding in headers."""
SAME_PLACE_MM = 0.02
READ_THREADS = 4
ANY, PROJECTION = "any", "an intensity projection"
# Their values look like ordinary HU, but bone has other values in them.
ALTERED_HU = {
    PROJECTION: r"MIP|MINIP",
    "virtual non-contrast": r"VNC|VUE",
    "monoenergetic": r"VMI|\d* ?KEV|MONOE|MONOENERGETIC|ME\d+KEV",
    "tin-filtered": r"SN(1\d0)?|TIN",
    "a material map": r"MGML|Z_?EFF|HU_MOD|MAT_(SPECIFIC|REMOVED|MODIFIED|FRACTIONAL|VALUE_BASED)",
}


@dataclass(frozen=True, eq=False)
class Series:
    """One stack of parallel slices, in order of position."""

    files: list[DicomFile]
    unpacked: Unpacked | None = None
    """Keeps the files of a zip on disk."""

    @cached_property
    def header(self) -> Header:
        header = Header.from_tags(self.files[len(self.files) // 2].tags)
        header = replace(header, alteration=self.alteration) if header.modality == "CT" else header
        several = len({file.tags["acquisition"] for file in self.files}) > 1
        return replace(header, acquisition=None) if several else header

    @cached_property
    def heights_mm(self) -> np.ndarray:
        return np.array([file.position_mm @ self.files[0].direction[:, 2] for file in self.files])

    @property
    def slices(self) -> int:
        return sum(file.size[2] for file in self.files)

    @cached_property
    def step_mm(self) -> float:
        steps = np.diff(self.heights_mm)
        steps = steps[steps > SAME_PLACE_MM]
        return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else self.files[0].spacing_mm[2]

    @property
    def length_mm(self) -> float:
        """Head to foot."""
        first = self.files[0]
        extent = (first.size[0] * first.spacing_mm[0], first.size[1] * first.spacing_mm[1], self.slices * self.step_mm)
        return float(np.abs(first.direction[2]) @ extent)

    @property
    def alteration(self) -> str | None:
        """What the header says that a CT is, if its values are not those of an ordinary one."""
        tags = self.files[0].tags
        text = "|".join(tags[name] for name in ("image_type", "description", "filter", "rescale_type")).upper()
        whole_word = "(?<![A-Z0-9])({})(?![A-Z0-9])"
        kinds = [kind for kind, words in ALTERED_HU.items() if re.search(whole_word.format(words), text)]
        energies = re.findall(r"(\d+) ?KEV", text)
        return " and ".join(kinds) + (f" at {energies[0]} keV" if energies else "") if kinds else None

    def has_usable_hu(self, allowed: str | None) -> bool:
        """`allowed` is the alteration that a phantom has calibrated, or ANY. Nothing can calibrate a projection."""
        return self.alteration is None or (allowed in (self.alteration, ANY) and PROJECTION not in self.alteration)

    def __str__(self) -> str:
        header = self.header
        acquisition = "" if header.acquisition is None else f" acquisition {header.acquisition}"
        return (
            f"series {'without a number' if header.series_number is None else header.series_number}{acquisition} "
            f"of {header.study_date or 'unknown date'} ({self.slices} slices, UID {header.series_uid})"
        )


def find_series(folder: Path, unpacked: Unpacked | None = None) -> list[Series]:
    """Every stack of slices in a folder and the folders below it."""
    paths = sorted(itertools.islice(filter(Path.is_file, folder.rglob("*")), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise InputError(
            f"The folder holds over {MAX_FILES:,} files. Give the folder of one patient's scan.", "too_large"
        )
    return [replace(stack, unpacked=unpacked) for stack in series_in(paths)]


def series_in(paths: Iterable[Path]) -> list[Series]:
    with ThreadPoolExecutor(READ_THREADS) as pool:
        files = [f for some in pool.map(read_headers, paths) for f in some if "LOCALIZER" not in f.tags["image_type"]]
    stacks = [part for stack in _grouped(files, _stack_key) for part in _acquisitions(stack)]
    return [stack for stack in stacks if stack.slices > 1]


def choose(
    found: Sequence[Series], modality: str, series: str | None, acquisition: int | None, allowed: str | None = None
) -> list[Series]:
    """The stacks that fit the request, best first. They all belong to one patient."""
    if not found:
        raise InputError(
            "No DICOM series of two or more slices was found. Give a DICOM folder, or a NIfTI or NRRD file.",
            "no_images",
        )
    fitting = [stack for stack in found if stack.header.modality == modality]
    if not fitting:
        others = ", ".join(sorted({stack.header.modality or "unlabelled" for stack in found}))
        raise InputError(
            f"The folder holds {others} images and no {modality}. Give a {modality} scan.", "wrong_modality"
        )
    asked = [
        stack
        for stack in fitting
        if (series is None or series.strip() in (stack.header.series_uid, str(stack.header.series_number)))
        and acquisition in (None, stack.header.acquisition)
    ]
    if not asked:
        raise InputError(f"No {modality} series fits --series and --acquisition. The folder holds: {listing(fitting)}.")
    if len({(stack.files[0].tags["patient_id"], stack.files[0].tags["patient_name"].upper()) for stack in asked}) > 1:
        raise InputError(
            f"The folder holds more than one patient. Give --series with one UID of: {listing(asked)}.",
            "several_patients",
        )
    plain = [stack for stack in asked if modality != "CT" or stack.has_usable_hu(allowed)]
    if not plain:
        raise altered(asked[0].alteration)
    return sorted(plain, key=lambda stack: _merit(stack, plain), reverse=True)


def altered(kind: str | None) -> InputError:
    message = f"The series is {kind}, so its values are not ordinary HU. Give a conventional CT series."
    return InputError(message, "altered_hu")


def listing(stacks: list[Series], most: int = 12) -> str:
    return "; ".join(map(str, stacks[:most])) + (f"; and {len(stacks) - most} more" if len(stacks) > most else "")


def _merit(stack: Series, rivals: list[Series]) -> tuple:
    header, first = stack.header, stack.files[0]
    longest = max(rival.length_mm for rival in rivals if rival.header.study_uid == header.study_uid)
    return (
        header.study_date or date.min,
        stack.alteration is None,
        max(stack.step_mm, header.thickness_mm or 0) < MAX_SLICE_MM,
        abs(first.direction[2, 2]) > 0.8,
        round(stack.length_mm / longest * 5),
        not first.tags["contrast_agent"],
        -abs(round(stack.step_mm, 1) - 2),
        stack.slices,
        header.acquisition or 0,
    )


def _grouped(files: Iterable[DicomFile], key: Callable[[DicomFile], Hashable]) -> list[list[DicomFile]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return list(groups.values())


def _stack_key(file: DicomFile) -> Hashable:
    names = ("patient_id", "study_uid", "series_uid", "modality")
    geometry = (*file.size, *np.round(file.spacing_mm[:2], 3), *file.direction.round(2).ravel())
    return *(file.tags[name] for name in names), geometry, file.path if file.size[2] > 1 else None


def _acquisitions(files: list[DicomFile]) -> list[Series]:
    """Split a series whose acquisitions pass over the same region. Those that follow one another make one stack."""
    normal = files[0].direction[:, 2]
    files = sorted(files, key=lambda file: file.position_mm @ normal)
    parts = [Series(part) for part in _grouped(files, lambda file: file.tags["acquisition"])]
    overlap = any(b.heights_mm[0] < a.heights_mm[-1] - SAME_PLACE_MM for a, b in itertools.pairwise(parts))
    return parts if overlap else [Series(files)]
