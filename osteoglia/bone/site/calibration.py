"""`bone calibrate`: a straight line from the ensemble to a site's DXA, or from HU to a phantom's mg/cm3."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from osteoglia.bone.models import BoneModels
from osteoglia.bone.protocol import Phantom
from osteoglia.bone.site.pairs import Pair, check_enough, site_record
from osteoglia.bone.site.report import write_validation
from osteoglia.bone.site.validation import Validation
from osteoglia.errors import InputError
from osteoglia.imaging.scan import Scan
from osteoglia.imaging.volume import Grid
from osteoglia.models.card import CARD_FILE, Card, check_unused
from osteoglia.outputs import staged

Line = tuple[float, float]
"""Slope and offset."""
INSERT = Grid.centred(0, (9, 9, 11), 1)
INSERT_RADIUS_MM = 4
PLAUSIBLE_SLOPE, LEAST_SPAN, MOST_MISFIT = (0.3, 2.5), 50, 8
"""mg/cm3 for each HU; and in mg/cm3, the least range of the inserts and the most that one may lie off the line."""


def fit_line(pairs: Sequence[Pair]) -> Line:
    old = np.array([pair.total(pair.old) for pair in pairs])
    if old.std() < 0.02:
        raise InputError("The patients' densities are too alike to give a slope. Add some with thin and dense bone.")
    slope, offset = np.polyfit(old, [pair.dxa_total for pair in pairs], 1)
    return float(slope), float(offset)


def on_scale(line: Line, card: Card) -> Line:
    """From the networks' own output, where `line` is from the model's, which may have a line already."""
    earlier = card.training.get("line", {"slope": 1, "offset": 0})
    return line[0] * earlier["slope"], line[0] * earlier["offset"] + line[1]


def calibrate_on_pairs(pairs: Sequence[Pair], output: Path, models: BoneModels) -> Validation:
    """Each patient is scored by the line through all the others."""
    check_enough(pairs)
    new, guesses = [], []
    for pair in pairs:
        others = [other for other in pairs if other.patient != pair.patient]
        new.append({level: float(np.polyval(fit_line(others), old)) for level, old in pair.old.items()})
        guesses.append(float(np.mean([other.dxa_total for other in others])))
    validation = Validation.of(pairs, new, guesses)
    slope, offset = on_scale(fit_line(pairs), models.regressor.card)
    record = site_record(pairs) | {"line": {"slope": round(slope, 4), "offset": round(offset, 4)}}
    record |= validation.record("calibrated on")
    _write(models, record, validation.scores, output, partial(write_validation, validation))
    return validation


def calibrate_on_phantom(
    scan: Scan, inserts: Sequence[tuple[str, np.ndarray]], output: Path, models: BoneModels, kvp: float | None = None
) -> Phantom:
    """Each insert is a point in its middle, with its mg/cm3 as its label."""
    known = [_density(label, number) for number, (label, _) in enumerate(inserts, 1)]
    if len(set(known)) < 2 or max(known) - min(known) < LEAST_SPAN:
        raise InputError(f"The phantom needs points in two or more inserts, at least {LEAST_SPAN} mg/cm3 apart.")
    if not (kvp := kvp or scan.header.kvp):
        raise InputError("The phantom scan's kVp is unknown. Give it with --kvp.")
    hu = [_insert_hu(scan, point, number) for number, (_, point) in enumerate(inserts, 1)]
    per_mg, at_zero = np.polyfit(known, hu, 1)
    slope = 1 / max(per_mg, 1e-9)
    misfit = np.abs((np.array(hu) - at_zero) * slope - known).max()
    if not PLAUSIBLE_SLOPE[0] < slope < PLAUSIBLE_SLOPE[1] or misfit > MOST_MISFIT:
        readings = ", ".join(f"{mg:g} mg/cm3 reads {value:.0f} HU" for mg, value in zip(known, hu, strict=True))
        raise InputError(f"The inserts lie on no plausible line: {readings}. Check the points and their labels.")
    phantom = Phantom(
        round(float(slope), 4), round(float(-at_zero * slope), 2), kvp, scan.header.scanner, scan.header.alteration
    )
    _write(models, {"phantom": asdict(phantom)}, models.regressor.card.scores, output, lambda folder: None)
    return phantom


def _density(label: str, number: int) -> float:
    if not (found := re.fullmatch(r"(?:ha|caha)?\s*(\d+(?:[.,]\d+)?)\s*(?:mg.*)?", label.strip(), re.IGNORECASE)):
        raise InputError(f"Point {number} is not labelled with its insert's density. Name it, say, 100 for 100 mg/cm3.")
    return float(found[1].replace(",", "."))


def _insert_hu(scan: Scan, point_mm: np.ndarray, number: int) -> float:
    grid = replace(INSERT, origin_mm=INSERT.origin_mm + point_mm)
    if not all(map(scan.image.volume.grid.contains, (grid.origin_mm, grid.end_mm))):
        raise InputError(f"Point {number} lies at or beyond the scan's edge. Place it in the middle of its insert.")
    x, y, _ = grid.offsets(point_mm)
    return float(scan.image.volume.sample(grid).values[:, np.hypot(x, y)[0] <= INSERT_RADIUS_MM].mean())


def _write(
    models: BoneModels, record: dict[str, Any], scores: dict, output: Path, beside: Callable[[Path], None]
) -> None:
    """The same weights, under a new card."""
    base = models.regressor
    check_unused(output / "regressor")
    models.copy_own(output, but="regressor")
    key = hashlib.sha256(json.dumps([base.card.id, record]).encode()).hexdigest()[:12]
    card = replace(base.card, id=key, parent=base.card.lineage, training=base.card.training | record, scores=scores)
    with staged(output / "regressor", CARD_FILE) as staging:
        for name in card.networks:
            shutil.copyfile(base.weights(name), staging / f"{name}.onnx")
        beside(staging)
        card.write(staging)
