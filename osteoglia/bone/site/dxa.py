"""A clinic's table of DXA results."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from osteoglia.bone.levels import MEASURED
from osteoglia.bone.reference import PLAUSIBLE_G_CM2
from osteoglia.dates import dates_in
from osteoglia.errors import InputError
from osteoglia.tables import number_in, read_table

TOTAL = "total"
IDS = ("patient_id", "patientid", "mrn", "patient", "id", "case", "subject_id", "subject")
DATES = ("dxa_date", "date", "exam_date", "scan_date", "study_date")
MAKERS = ("maker", "manufacturer", "vendor", "device", "scanner")
MAKER_WORDS = {
    "hologic": r"hologic|discovery|horizon|qdr|delphi",
    "lunar": r"lunar|\bge\b|prodigy|idxa",
    "other": r"norland|medilink|osteosys|stratos|medix",
}
REGIONS = ("region", "level", "vertebra", "site")
NAMES = {level.lower(): level for level in MEASURED} | dict.fromkeys(("total", "l1l4", "l14", "spine", ""), TOTAL)
TOTAL_SLACK = 0.02
LUNAR_SLOPE, LUNAR_OFFSET = 1.0895, 0.041
"""From Hologic's scale (Hui 1997)."""


@dataclass(frozen=True)
class Exam:
    rows: str
    """Where it stands in the table."""
    patient: str
    date: date | None
    bmd_g_cm2: dict[str, float]
    """On Hologic's scale, by level or TOTAL."""


def to_hologic(bmd_g_cm2: float, maker: str) -> float:
    return (bmd_g_cm2 - LUNAR_OFFSET) / LUNAR_SLOPE if maker == "lunar" else bmd_g_cm2


def id_key(text: str) -> str:
    """A spreadsheet drops an id's leading zeros, and may add a decimal."""
    text = text.strip().casefold()
    return number[1] if (number := re.fullmatch(r"0*(\d+)([.,]0+)?", text)) else text


def read_dxa(path: Path, maker: str | None = None, date_order: str | None = None) -> tuple[list[Exam], list[str]]:
    """A row for each exam, or for each region of an exam. Also gives what was left out, and why."""
    rows = read_table(path, "The DXA table", [IDS])
    if not rows:
        raise InputError("The DXA table has no row under its header.")
    rows = [{column: unicodedata.normalize("NFKC", cell) for column, cell in row.items()} for row in rows]
    header = list(rows[0])
    ids, dates, makers, regions = (
        next((c for c in names if c in header), "") for names in (IDS, DATES, MAKERS, REGIONS)
    )
    columns = {column: NAMES[name] for column in header if (name := _region(column)) in NAMES and _is_bmd(column, name)}
    if not columns or len(set(columns.values())) < len(columns):
        raise InputError("The DXA table needs one column each for L1, L2, L3 and L4, or for total, in g/cm2.")
    is_long = bool(regions) and list(map(_region, columns)) == [""]
    made_by = [_maker(row[makers] if makers else "", maker) for row in rows]
    if not any(made_by):
        raise InputError(
            "The DXA table does not say Hologic or Lunar, whose scales differ by a tenth. "
            "Say so in a maker column, or with --maker."
        )
    days = dates_in([row.get(dates, "") if dates else "" for row in rows], date_order)

    found: dict[tuple[str, date | None], list[tuple[int, str, float]]] = defaultdict(list)
    problems = []
    for number, (row, day, own) in enumerate(zip(rows, days, made_by, strict=True), 1):
        try:
            named = {NAMES.get(_region(row[regions]) or "?") if is_long else name: c for c, name in columns.items()}
            values = {name: number_in(re.sub(r"(?i)\s*g/cm.?$", "", row[c]), c) for name, c in named.items() if name}
        except InputError:
            problems.append(f"Row {number} has a value that is no number.")
            continue
        if not row[ids]:
            problems.append(f"Row {number} has no id.")
        elif own not in ("hologic", "lunar"):
            problems.append(f"Row {number} does not say Hologic or Lunar.")
        elif odd := [v for v in values.values() if v and not PLAUSIBLE_G_CM2[0] <= v <= PLAUSIBLE_G_CM2[1]]:
            problems.append(f"Row {number} has {odd[0]:g}, which is no plausible g/cm2.")
        elif values and not any(values.values()):
            problems.append(f"Row {number} has no value.")
        else:
            found[id_key(row[ids]), day] += ((number, k, to_hologic(v, own)) for k, v in values.items() if v)

    exams = []
    for (patient, day), entries in found.items():
        bmd, where = {name: value for _, name, value in entries}, " and ".join(sorted({str(n) for n, _, _ in entries}))
        levels = [bmd[level] for level in MEASURED if level in bmd]
        if any(bmd[name] != value for _, name, value in entries):
            problems.append(f"Rows {where} give one patient different values, and no date tells them apart.")
        elif (
            len(levels) == 4 and not min(levels) - TOTAL_SLACK <= bmd.get(TOTAL, levels[0]) <= max(levels) + TOTAL_SLACK
        ):
            problems.append(f"Row {where} has a total that lies outside its four vertebrae.")
        elif bmd:
            exams.append(Exam(where, patient, day, bmd))
    return exams, problems


def _region(text: str) -> str:
    return re.sub(r"bmd|g_?/?_?cm.?|dxa|lumbar|spine(?=.)|total(?=.*l1)|[\W_]", "", text.lower()).replace(
        "l1l4total", "l1l4"
    )


def _is_bmd(column: str, region: str) -> bool:
    return bool(region) or "bmd" in column


def _maker(cell: str, given: str | None) -> str | None:
    return next((name for name, words in MAKER_WORDS.items() if re.search(words, cell.lower())), given)
