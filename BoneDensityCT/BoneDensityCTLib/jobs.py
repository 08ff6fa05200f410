"""What the worker does for this module."""

import itertools
from functools import lru_cache
from pathlib import Path

import numpy as np

from BoneDensityCTLib.exchange import SLOT, Answer, Request, Settings, Stage
from BoneDensityCTLib.findings import findings_of
from osteoglia.bone import collect, corrections, pipeline
from osteoglia.bone.demo import MARROW_HU, phantom_scan
from osteoglia.bone.estimate import Options
from osteoglia.bone.localize import Centres
from osteoglia.bone.models import BoneModels
from osteoglia.bone.review import Review
from osteoglia.bone.segment import level_masks
from osteoglia.errors import InputError
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan
from osteoglia.imaging.source import scans_at
from osteoglia.mrml import served
from osteoglia.mrml.messages import Offered, Voxels
from osteoglia.mrml.models import loaded

SEVERAL_PATIENTS = "The folder holds more than one patient. Open one patient's folder, or one slice as a file."
WINDOW_HU = (-200, 800)

_review = lru_cache(1)(Review)


def open_scan(path: Path, series: str | None, acquisition: int | None, settings: Settings) -> Offered:
    """The series that the command line would measure, or else the best one, whose points can be placed by hand."""
    served.report("Reading the scan")
    scans = scans_at(path, "CT", series, acquisition)
    try:
        scan = next(scans)
    except InputError as refusal:
        if refusal.code == "several_patients" and series is None:
            raise InputError(SEVERAL_PATIENTS, refusal.code) from refusal
        raise
    if rival := next(scans, None):
        served.report("Choosing a series")
        models = _models(settings)
        try:
            scan = pipeline.first_usable(itertools.chain((scan, rival), scans), models, Options(), None, None).scan
        except InputError as refusal:
            if refusal.code != "no_spine":
                raise
    return _offer(scan)


def open_phantom() -> tuple[Offered, int]:
    return _offer(phantom_scan()), MARROW_HU


def _offer(scan: Scan) -> Offered:
    return served.offer(SLOT, scan, WINDOW_HU)


def _models(settings: Settings) -> BoneModels:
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


def write_report(request: Request, folder: Path) -> None:
    analysis = _analysis(request)
    served.report("Writing the report")
    pipeline.write_outputs(analysis, folder, pipeline.files_to_keep(folder, folder))


def add_to_training(request: Request, points_mm: dict[str, np.ndarray], folder: Path) -> str:
    analysis = _analysis(request)
    served.report("Writing the case")
    return collect.collect(analysis, points_mm, folder)


def _centres(request: Request) -> tuple[Review, Centres]:
    served.report("Finding the levels", 0.1)
    review = _review(served.images[SLOT], _models(request.settings))
    return review, review.centres(request.placed_mm)


def _masks(request: Request, review: Review, centres: Centres) -> tuple[Centres, Image]:
    served.report("Making the masks", 0.4)
    edited = {level: mask and Image(*mask, is_labels=True) for level, mask in request.edited.items()}
    labels = review.masks(centres, edited)
    if edited:
        centres = corrections.centres_for(labels, centres, request.placed_mm is not None, review.memo)
    return centres, labels


def _conclude(request: Request, review: Review, centres: Centres, labels: Image) -> pipeline.Analysis:
    served.report("Estimating", 0.8)
    given = request.settings
    options = Options(given.age, given.sex, given.postmenopausal, given.kvp, given.exclude, given.include)
    scan = Scan(review.image, request.facts.header, request.facts.notes)
    by_hand = request.placed_mm is not None, bool(request.edited)
    return pipeline.conclude(scan, centres, labels, review.models, options, *by_hand, review.memo)


def _analysis(request: Request) -> pipeline.Analysis:
    review, centres = _centres(request)
    return _conclude(request, review, *_masks(request, review, centres))
