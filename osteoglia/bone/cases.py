"""A labelled data set: `cases.csv`, `centres.csv`, and the scans and masks that they name."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from osteoglia.bone.levels import SPINE
from osteoglia.errors import InputError
from osteoglia.imaging.files import read_image
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan, read_series
from osteoglia.imaging.series import choose, find_series
from osteoglia.tables import number_in, read_table

VERSE_VALUES = dict(zip(SPINE, (*range(8, 25), 26), strict=True))
CASE_COLUMNS = ("case", "patient", "split", "image")
CENTRE_COLUMNS = ("case", "level", "x_lps_mm", "y_lps_mm", "z_lps_mm")


@dataclass(frozen=True, eq=False)
class Landmark:
    centre_mm: np.ndarray
    whole_in_view: bool
    trabecular_hu: float | None


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    patient: str
    split: str
    image: Path | None
    labels: Path | None
    landmarks: dict[str, Landmark]
    row: dict[str, str]

    def read_scan(self) -> Scan:
        assert self.image is not None
        if not self.image.is_dir():
            return Scan(read_image(self.image, f"image of {self.name}"))
        acquisition, age = self.row.get("acquisition"), self.row.get("age")
        found = choose(
            find_series(self.image), "CT", self.row.get("series") or None, int(acquisition) if acquisition else None
        )
        # Where a folder holds several studies, the age in the table tells which one was labelled.
        return read_series(min(found, key=lambda series: bool(age) and series.header.age_years != float(age or 0)))

    def read_labels(self) -> Image:
        assert self.labels is not None
        return read_image(self.labels, f"labels of {self.name}", is_labels=True)


def read_cases(data: Path) -> list[Case]:
    """Paths in the table are relative to `data`, and the two tables are in its `ct` folder."""
    landmarks: dict[str, dict[str, Landmark]] = {}
    for row in read_rows(data, "centres.csv", CENTRE_COLUMNS):
        level = row["level"].upper()
        try:
            centre = np.array([_number(row[f"{axis}_lps_mm"]) for axis in "xyz"])
            hu = _number(row["trabecular_hu"]) if row.get("trabecular_hu") else None
        except InputError as error:
            raise InputError(f"In centres.csv, {level} of {row['case']} has a value that is no number.") from error
        if level not in SPINE:
            raise InputError(f"In centres.csv, {level!r} of {row['case']} is not a level from T1 to S1.")
        is_whole = row.get("whole_in_view", "").lower() != "no"
        landmarks.setdefault(row["case"], {})[level] = Landmark(centre, is_whole, hu)
    rows = read_rows(data, "cases.csv", CASE_COLUMNS)
    for row in rows:
        if not (row["case"] and row["patient"] and re.fullmatch(r"[\w-]+", row["split"], re.ASCII)):
            raise InputError(
                f"In cases.csv, {row['case']!r} needs a case, a patient, and a split such as train or test."
            )
    return [
        Case(
            row["case"],
            row["patient"],
            row["split"].lower(),
            data / row["image"] if row["image"] else None,
            data / row["labels"] if row.get("labels") else None,
            landmarks.get(row["case"], {}),
            row,
        )
        for row in rows
    ]


def of_patients(cases: list[Case], patients: list[str]) -> list[Case]:
    if unknown := set(patients) - {case.patient for case in cases}:
        raise InputError(f"cases.csv has no patient {', '.join(sorted(unknown))}. Check the spelling.")
    return [case for case in cases if case.patient in patients]


def check_files(cases: list[Case]) -> None:
    if absent := [case.name for case in cases if any(path and not path.exists() for path in (case.image, case.labels))]:
        raise InputError(f"The data folder lacks the files of {', '.join(absent)}. Add them, or leave those cases out.")


def _number(text: str) -> float:
    if (value := number_in(text, "a column")) is None:
        raise InputError("A value is missing.")
    return value


def read_rows(data: Path, name: str, columns: tuple[str, ...]) -> list[dict[str, str]]:
    return read_table(data / "ct" / name, f"The data folder's ct/{name}", columns)
