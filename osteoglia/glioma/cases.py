"""Labelled cases: a folder with a folder for each, or a table."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.glioma.regions import SEQUENCES
from osteoglia.glioma.study import Study, read_study
from osteoglia.imaging.files import image_files, is_mask_name, read_image
from osteoglia.imaging.image import Image
from osteoglia.tables import read_table

TABLE = "cases.csv"
MAX_CASES = 5000
VISIT = re.compile(
    r"(?:(?<=\d{5})-\d{3}|[-_ ]+(?:ses|session|study|visit|scan|tp|timepoint|week|followup|fu)[-_ ]?\d+"
    r"|[-_ ]+(?:pre|post|preop|postop|baseline|followup|(?:19|20)\d\d[-.]?(?:0[1-9]|1[0-2])[-.]?[0-3]\d))$",
    re.IGNORECASE,
)
"""The end of a case's name that tells one patient's visits apart."""


@dataclass(frozen=True, eq=False)
class Case:
    number: int
    """Stands for the case in what is stored with a model, since its name may be a patient's."""
    name: str
    folder: Path
    row: dict[str, str] = field(default_factory=dict)
    """From the table. Paths in it start from `base`."""
    base: Path = Path()

    @property
    def patient(self) -> str:
        return (self.row.get("patient") or VISIT.sub("", self.name)).casefold()

    def read_study(self) -> Study:
        given = {name: self._path(name) for name in SEQUENCES if self.row.get(name)}
        return read_study(None if given else self.folder, given)

    def read_mask(self) -> Image:
        if self.row.get("seg"):
            return read_image(self._path("seg"), "mask", is_labels=True)
        masks = [path for path in image_files(self.folder) if is_mask_name(path.name)] if self.folder.is_dir() else []
        masks = [path for path in masks if not re.search("brain[-_ ]?mask", path.name.lower())]
        masks = [path for path in masks if re.search(r"(?<![a-z])seg\.", path.name.lower())] or masks
        if len(masks) != 1:
            raise InputError(f"It has {len(masks)} files named as a mask. Give it one, named seg.nii.gz.")
        return read_image(masks[0], "mask", is_labels=True)

    def _path(self, column: str) -> Path:
        return self.base / self.row[column].replace("\\", "/")


def read_cases(source: Path, split: str | None = None) -> list[Case]:
    """In the table's order, or by name. A folder's own `cases.csv` says more about the cases that it lists."""
    if not source.exists():
        raise InputError("The cases' folder or table does not exist. Check its path.")
    base, table = (source, source / TABLE) if source.is_dir() else (source.parent, source)
    rows = read_table(table, "The table of cases", ["case"]) if table.is_file() else []
    if not all(row["case"] for row in rows) or max(Counter(row["case"] for row in rows).values(), default=0) > 1:
        raise InputError("In the table of cases, each row needs a case of its own. Fill in or remove the others.")
    if source.is_dir():
        folders = sorted(path.name for path in source.iterdir() if path.is_dir() and _may_be_case(path))
        listed = {row["case"]: row for row in rows if row["case"] in folders or row.get("seg")}
        rows = [
            *listed.values(),
            *({"case": name} for name in folders if name not in listed and not _holds(rows, name)),
        ]
    splits = sorted({row.get("split", "").lower() for row in rows} - {""})
    if split is None and len(splits) > 1:
        raise InputError(f"The cases are in several splits ({', '.join(splits)}). Choose one with --split.")
    cases = [
        Case(number, row["case"], base / row["case"], row, base)
        for number, row in enumerate(rows, 1)
        if split is None or row.get("split", "").lower() == split.lower()
    ]
    if not cases:
        where = f"in the split {split}" if split else "there"
        raise InputError(f"No case is {where}. Each needs a folder with t1, t1c, t2, flair and seg.nii.gz.")
    if len(cases) > MAX_CASES:
        raise InputError(f"There are {len(cases):,} cases, and the limit is {MAX_CASES:,}. Use fewer.")
    return cases


def _may_be_case(folder: Path) -> bool:
    """Not a hidden folder, nor one that training or evaluation wrote."""
    ours = ("card.json", "evaluation.csv", ".checkpoints")
    return not folder.name.startswith((".", "__")) and not any((folder / name).exists() for name in ours)


def _holds(rows: list[dict[str, str]], folder: str) -> bool:
    paths = (row.get(column, "").replace("\\", "/") for row in rows for column in (*SEQUENCES, "seg"))
    return any(folder in Path(path).parts[:1] for path in paths)
