"""What the worker does for this module."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from BoneDensityCTLib.exchange import SLOT, Answer, Request, Settings, Stage
from BoneDensityCTLib.findings import findings_of
from osteoglia.bone import collect, pipeline
from osteoglia.bone.demo import MARROW_HU, phantom_scan
from osteoglia.bone.estimate import Options
from osteoglia.bone.localize import Centres
from osteoglia.bone.models import BoneModels
from osteoglia.bone.review import Review
from osteoglia.bone.segment import level_masks
from osteoglia.errors import InputError
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan
from osteoglia.imaging.series import ANY
from osteoglia.imaging.source import scans_at
from osteoglia.mrml import served
from osteoglia.mrml.messages import Offered, Voxels
from osteoglia.mrml.models import loaded

SEVERAL_PATIENTS = "The folder holds more than one patient. Open one patient's folder, or one slice as a file."
WINDOW_HU = (-200, 800)

_review = lru_cache(1)(Review)


def open_scan(path: Path, series: str | None, acquisition: int | None, settings: Settings) -> Offered:
    served.report("Reading the scan")
    try:
        offered = offer(best_scan(partial(scans_at, path, "CT", series, acquisition), settings))
    except InputError as refusal:
        if refusal.code == "several_patients" and series is None:
            raise InputError(SEVERAL_PATIENTS, refusal.code) from refusal
        raise
    # While Slicer loads the scan. One that cannot be measured may still be looked at.
    with contextlib.suppress(InputError):
        _review(served.images[SLOT], models_for(settings)).look_ahead()
    return offered


def best_scan(
    read: Callable[[str | None], Iterator[Scan]],
    settings: Settings,
    centres: Path | None = None,
    masks: Path | None = None,
) -> Scan:
    """The series that the command line would measure, or else the best one, which a person may be able to use.

    So a series with altered HU opens, as a phantom's must. The estimate refuses it.
    """
    models = models_for(settings)
    try:
        scan = next(scans := read(models.allowed))
    except InputError as refusal:
        if refusal.code != "altered_hu":
            raise
        return next(read(ANY))
    if rival := next(scans, None):
        served.report("Choosing a series")
        try:
            scan = pipeline.first_usable(itertools.chain((scan, rival), scans), models, Options(), centres, masks).scan
        except InputError as refusal:
            if refusal.code not in ("no_spine", "bad_correction"):
                raise
    return scan


def open_phantom() -> tuple[Offered, int]:
    return offer(phantom_scan()), MARROW_HU


def offer(scan: Scan) -> Offered:
    return served.offer(SLOT, scan, WINDOW_HU)


def models_for(settings: Settings) -> BoneModels:
    return loaded(BoneModels, settings.model, settings.device)


def update(request: Request) -> Answer:
    review, centres = _centres(request)
    points = centres.others_mm | centres.points_mm
    points = {level: point for level, point in points.items() if review.image.volume.grid.contains(point)}
    if request.stage == Stage.LEVELS:
        return Answer(points, {}, None)
    centres, labels = _masks(request, review, centres)
    masks = {
        level: Voxels(mask.voxels, mask.affine)
        for level, mask in level_masks(labels).items()
        if level not in request.edited
    }
    findings = None
    if request.stage == Stage.RESULT:
        findings = findings_of(_conclude(request, review, centres, labels), review)
    return Answer(points | centres.points_mm, masks, findings)


def write_report(request: Request, folder: Path, source: tuple[Path, ...] | None, reviewed: bool) -> None:
    """With a `source`, which leads to the scan's DICOM files, the DICOM objects too."""
    analysis = analysis_of(request)
    served.report("Writing the report")
    if source is not None:
        analysis = replace(analysis, scan=served.filed(analysis.scan, source))
    pipeline.write_outputs(analysis, folder, pipeline.files_to_keep(folder, folder), source is not None, reviewed)


def add_to_training(request: Request, points_mm: dict[str, np.ndarray], folder: Path) -> str:
    analysis = analysis_of(request)
    served.report("Writing the case")
    return collect.collect(analysis, points_mm, folder)


def _centres(request: Request) -> tuple[Review, Centres]:
    served.report("Finding the levels", 0.1)
    review = _review(served.images[SLOT], models_for(request.settings))
    return review, review.centres(request.placed_mm)


def _masks(request: Request, review: Review, centres: Centres) -> tuple[Centres, Image]:
    served.report("Making the masks", 0.4)
    edited = {level: mask and Image(*mask, is_labels=True) for level, mask in request.edited.items()}
    labels = review.masks(centres, edited)
    if edited:
        centres = review.centres_for(labels, centres, request.placed_mm is not None)
    return centres, labels


def _conclude(request: Request, review: Review, centres: Centres, labels: Image) -> pipeline.Analysis:
    served.report("Estimating", 0.8)
    given = request.settings
    options = Options(given.age, given.sex, given.postmenopausal, given.kvp, given.exclude, given.include)
    scan = Scan(review.image, request.facts.header, request.facts.notes)
    by_hand = request.placed_mm is not None, bool(request.edited)
    return pipeline.conclude(scan, centres, labels, review.models, options, *by_hand, review.memo)


def analysis_of(request: Request) -> pipeline.Analysis:
    review, centres = _centres(request)
    return _conclude(request, review, *_masks(request, review, centres))
