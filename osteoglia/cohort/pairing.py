"""Measuring a site's CTs, and matching them to its DXA table."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from osteoglia.bone.estimate import examine_all
from osteoglia.bone.memo import Memo
from osteoglia.bone.models import BoneModels
from osteoglia.bone.site.dxa import TOTAL, Exam, id_key, read_dxa
from osteoglia.bone.site.pairs import Pair
from osteoglia.cohort import bone, discover
from osteoglia.cohort.executors import pool
from osteoglia.cohort.item import Item
from osteoglia.cohort.lanes import Lost
from osteoglia.cohort.task import models_for
from osteoglia.dates import dates_in
from osteoglia.errors import InputError
from osteoglia.imaging.series import MAX_SLICE_MM
from osteoglia.progress import Progress

MAX_DAYS = 180


@dataclass(frozen=True, eq=False)
class Measured:
    pair: Pair
    """Without its patient and its DXA."""
    patient_id: str | None
    date: date | None


def find_pairs(
    scans: Path,
    table: Path,
    *,
    maker: str | None = None,
    date_order: str | None = None,
    max_days: float = MAX_DAYS,
    model: Path | None = None,
    with_images: bool = False,
    watch: Callable[[Progress], None] = lambda progress: None,
) -> tuple[list[Pair], list[str]]:
    """`scans` is what `bone batch` takes. Also gives each row that was left out, and why.

    Rows count from the first under the header.
    """
    exams, problems = read_dxa(table, maker, date_order)
    by_patient: dict[str, list[Exam]] = defaultdict(list)
    for exam in exams:
        by_patient[exam.patient].append(exam)
    if not scans.exists():
        raise InputError("The scans' folder or table does not exist. Check its path.")
    folder = None if model is None else str(model.absolute())
    ids = str(BoneModels(folder).ids)
    with tempfile.TemporaryDirectory(prefix="osteoglia-") as scratch, pool(None, None, 600, Path(scratch)) as lanes:
        if scans.is_dir():
            items = discover.in_tree(scans, Path(scratch), Path(scratch), bone.group, lanes, watch)
        else:
            items = discover.from_table(scans, bone.PATHS, (*bone.SETTINGS, "date"))
        # A DICOM study whose patient has no DXA is not worth measuring.
        due = [(n, item) for n, item in enumerate(items) if not item.study_uid or _patient(item, None, by_patient)]
        measured = {}
        for n, answer in lanes.map(measure, ((n, (item, folder, ids, with_images)) for n, item in due)):
            measured[n] = answer
            watch(Progress("Measuring", len(measured), len(due)))

    stated = dates_in([item.settings.get("date", "") for item in items], date_order)
    best: dict[str, tuple[float, Pair]] = {}
    reasons = dict.fromkeys((exam.rows for exam in exams), "matches no scan by its id")
    for n, one in sorted(measured.items()):
        patient = _patient(items[n], one.patient_id if isinstance(one, Measured) else None, by_patient)
        if not patient:
            continue
        if not isinstance(one, Measured):
            why = "could not be measured" if isinstance(one, Lost) else f"cannot be used: {one.rstrip('.')}"
            reasons |= {exam.rows: f"has a scan that {why}" for exam in by_patient[patient]}
            continue
        day = stated[n] or one.date
        days, exam = min(((_days(day, e.date), e) for e in by_patient[patient]), key=lambda both: both[0])
        levels = [level for level in one.pair.old if level in exam.bmd_g_cm2]
        levels = levels if levels or TOTAL not in exam.bmd_g_cm2 else list(one.pair.old)
        if (day is None or exam.date is None) and len(by_patient[patient]) > 1:
            reasons |= {e.rows: "is one of several exams, and a date is missing" for e in by_patient[patient]}
        elif days > max_days:
            reasons[exam.rows] = f"lies {days:.0f} days from its scan, and --max-days is {max_days:g}"
        elif len(levels) < 2:
            reasons[exam.rows] = "has fewer than two usable vertebrae in common with its scan"
        elif exam.rows not in best or days < best[exam.rows][0]:
            old = {level: one.pair.old[level] for level in levels}
            best[exam.rows] = days, replace(one.pair, patient=patient, old=old, dxa=exam.bmd_g_cm2)
            if day is None or exam.date is None:
                reasons[exam.rows] = ""
    problems += [f"Row {rows} {why}." for rows, why in reasons.items() if rows not in best]
    if undated := sum(not reasons[rows] for rows in best):
        problems.append(f"{undated} pairs lack a date, so they are used however far apart they are.")
    return [pair for _, pair in best.values()], problems


def _days(a: date | None, b: date | None) -> int:
    return abs((a - b).days) if a and b else 0


def _patient(item: Item, header_id: str | None, known: dict[str, list[Exam]]) -> str | None:
    """By the table, or else the header. Only a scan with neither goes by its file's or its folder's name."""
    parts = re.sub(r"(?i)\.(nii|nii\.gz|nrrd|nhdr|mha|mhd|zip)$", "", item.name).split("/")[::-1]
    stated = item.settings.get("patient") or item.patient_id or header_id
    keys = [stated, *[item.name] * bool(item.settings)] if stated else parts
    return next((key for key in map(id_key, keys) if key in known), None)


def measure(item: Item, folder: str | None, ids: str, with_images: bool) -> Measured | str:
    """Runs in a lane. Gives the reason for a scan that cannot be used."""
    try:
        analysis = bone.analysis_of(item, item.settings, models_for(BoneModels, folder, ids, "cpu"), {})
    except InputError as error:
        return error.code.replace("_", " ")
    result, scan, centres = analysis.result, analysis.scan, analysis.centres
    if centres.doubts or scan.slice_mm > MAX_SLICE_MM:
        return "its levels are in doubt" if centres.doubts else "its slices are over 5 mm"
    usable = [vertebra for vertebra in result.vertebrae if vertebra.included]
    spine = {}
    if with_images:
        examined = examine_all(scan.image, centres, analysis.masks, result.scan.kvp, Memo())[1]
        spine = {vertebra.level: examined[vertebra.level].specimen for vertebra in usable}
    old, areas = ({v.level: getattr(v, name) for v in usable} for name in ("bmd_g_cm2", "area_cm2"))
    pair = Pair("", old, areas, {}, scan.header.scanner, result.scan.kvp, spine)
    return Measured(pair, scan.header.patient_id, scan.header.study_date)
