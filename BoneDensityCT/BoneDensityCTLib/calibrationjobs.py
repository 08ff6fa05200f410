"""What the worker does to calibrate a model."""

from pathlib import Path

import numpy as np

from BoneDensityCTLib import jobs
from BoneDensityCTLib.exchange import SLOT, Calibration, Pairing, Settings
from osteoglia.bone.site import calibration, report
from osteoglia.bone.site.validation import BETTER
from osteoglia.cohort.pairing import find_pairs
from osteoglia.errors import InputError
from osteoglia.imaging.scan import Scan
from osteoglia.models.card import check_unused
from osteoglia.mrml import served
from osteoglia.mrml.messages import Facts
from osteoglia.progress import Progress


def on_pairs(given: Pairing, output: Path, settings: Settings) -> Calibration:
    check_unused(output / "regressor")
    models = jobs.models_for(settings)
    served.report("Finding the scans")
    pairs, left_out = find_pairs(
        given.scans,
        given.table,
        maker=given.maker,
        date_order=given.date_order,
        max_days=given.max_days,
        model=Path(settings.model) if settings.model else None,
        watch=_tell,
    )
    served.report("Calibrating")
    try:
        validation = calibration.calibrate_on_pairs(pairs, output, models)
    except InputError as refusal:  # The rows that were left out are the likely cause, so they are still shown.
        return Calibration(None, str(refusal), left_out)
    return Calibration(output if validation.verdict == BETTER else None, report.summary(validation), left_out)


def on_phantom(facts: Facts, inserts: list[tuple[str, np.ndarray]], output: Path, settings: Settings) -> Calibration:
    scan, models = Scan(served.images[SLOT], facts.header, facts.notes), jobs.models_for(settings)
    phantom = calibration.calibrate_on_phantom(scan, inserts, output, models, settings.kvp)
    return Calibration(output, f"At {phantom.kvp:g} kVp, mg/cm3 = {phantom.slope:g} x HU {phantom.offset:+g}.", [])


def _tell(progress: Progress) -> None:
    served.report(f"{progress.stage}: {progress.done} of {progress.total}", progress.done / max(progress.total, 1))
