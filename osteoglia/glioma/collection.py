"""A site's training folder: its cases, and the models tuned on them. Slicer's own process can import this."""

import re
import shutil
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.models.card import CARD_FILE
from osteoglia.outputs import writable
from osteoglia.tables import read_table

TABLE = "cases.csv"
OWN_CASE, OWN_MODEL = re.compile(r"case-[0-9a-f]{12}"), re.compile(r"model-(\d+)")


def listed(folder: Path) -> list[dict[str, str]]:
    """The table's rows. A case is there only while its files are, so adding or removing one is a single rename."""
    rows = read_table(folder / TABLE, "The table of cases", ["case"]) if (folder / TABLE).is_file() else []
    return [row for row in rows if row.get("seg") or (folder / row["case"]).is_dir()]


def remove(folder: Path, name: str) -> None:
    if not OWN_CASE.fullmatch(name) or not (folder / name).is_dir():
        raise InputError("That case was not added from the panel, so it is not deleted from here.")
    with writable():
        leaving = folder / f".removed-{name}"
        shutil.rmtree(leaving, ignore_errors=True)
        shutil.rmtree((folder / name).rename(leaving))


def last_model(folder: Path) -> Path | None:
    numbers = _model_numbers(folder)
    return folder / f"model-{max(numbers)}" if numbers else None


def next_model(folder: Path) -> Path:
    """A run that was stopped gets the same folder again, and so resumes."""
    return folder / f"model-{max(_model_numbers(folder), default=0) + 1}"


def _model_numbers(folder: Path) -> list[int]:
    names = (OWN_MODEL.fullmatch(card.parent.name) for card in folder.glob(f"model-*/{CARD_FILE}"))
    return [int(name[1]) for name in names if name]
