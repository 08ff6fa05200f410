"""What the worker does for this module."""

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from GliomaSegmentLib.exchange import Findings, Given, Masks, Opened, Origin, Outline, Preparation, Request, Settings
from osteoglia.errors import InputError
from osteoglia.glioma import collect, pipeline
from osteoglia.glioma.models import GliomaModels
from osteoglia.glioma.prepare import Prepared, prepare
from osteoglia.glioma.regions import LABEL_OF_DEPTH, TITLES
from osteoglia.glioma.review import result_of
from osteoglia.glioma.segment import Tumour, segment
from osteoglia.glioma.study import Study, read_study
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan
from osteoglia.models.model import Model
from osteoglia.mrml import served
from osteoglia.mrml.messages import Voxels
from osteoglia.mrml.models import loaded

LEAST_INSIDE, SLACK_ML = 0.9, 0.5


def open_study(path: Path, settings: Settings) -> Opened:
    served.report("Reading the study")
    return offer(read_study(path), settings)


def offer(study: Study, settings: Settings) -> Opened:
    if study.other_order:  # Only the images can tell which numbered file is which.
        study = prepare(study, models_for(settings).head, settings.trust_names).study
    opened = {}
    for name, scan in study.scans.items():
        thin = scan.image.voxels[::3, ::3, ::3]
        top = np.percentile(thin[thin >= thin.mean()], 99.7)
        opened[name] = served.offer(name, scan, (float(thin.min()), 1.1 * float(top))), study.sources.get(name, "")
    return opened


def models_for(settings: Settings) -> GliomaModels:
    return loaded(GliomaModels, settings.model, settings.device)


def check(request: Request) -> Preparation:
    prepared = prepared_for(request, _models_to_measure(request.settings))
    return Preparation(Voxels(prepared.brain.voxels, prepared.brain.affine), prepared.motions, prepared.doubts)


def find(request: Request) -> Outline:
    models = models_for(request.settings)
    prepared = prepared_for(request, models)
    served.report("Finding the tumour", 0.5)
    return outline_of(segment(prepared, models.tumour), prepared, models)


def outline_of(tumour: Tumour, prepared: Prepared, models: GliomaModels, is_edited: bool = False) -> Outline:
    labels, masks = tumour.labels.cropped(box_of(tumour.labels.voxels)), Masks()
    for label in LABEL_OF_DEPTH[1:].tolist():
        if (inside := labels.voxels == label).any():
            part = Image(inside, labels.affine).cropped(box_of(inside))
            masks[label] = Voxels(part.voxels, part.affine)
    made_by = models.ids, models.device, _marks(prepared.study)
    return Outline(Origin(list(tumour.regions), tumour.certainty, list(tumour.doubts), *made_by), masks, is_edited)


def measure(request: Request, outline: Outline) -> Findings:
    analysis = analysis_of(request, outline)
    labels = analysis.tumour.labels.cropped(box_of(analysis.tumour.labels.voxels))
    middle = labels.point_in(labels.voxels) if labels.voxels.any() else analysis.prepared.brain.corners_mm.mean(0)
    return Findings(json.loads(analysis.result.to_json()), analysis.prepared.motions, middle)


def write_result(request: Request, outline: Outline, folder: Path, source: tuple[Path, ...] | None) -> None:
    """With a `source`, which leads to the reference's DICOM files, the DICOM objects too."""
    analysis = analysis_of(request, outline)
    served.report("Writing the result")
    if source is not None:
        prepared, study = analysis.prepared, analysis.prepared.study
        scans = study.scans | {prepared.reference: served.filed(study.scans[prepared.reference], source)}
        analysis = replace(analysis, prepared=replace(prepared, study=replace(study, scans=scans)))
    pipeline.write_outputs(analysis, folder, pipeline.files_to_keep(folder, []), dicom=source is not None)


def add_to_training(request: Request, outline: Outline, folder: Path, patient_id: str | None) -> str:
    analysis = analysis_of(request, outline)
    served.report("Writing the case")
    return collect.collect(analysis, folder, patient_id)


def analysis_of(request: Request, outline: Outline) -> pipeline.Analysis:
    models, origin = _models_to_measure(request.settings), outline.origin
    prepared = prepared_for(request, models)
    served.report("Measuring", 0.9)
    marks = _marks(prepared.study)
    if marks.keys() != origin.marks.keys() or not all(np.allclose(marks[name], origin.marks[name]) for name in marks):
        raise InputError("These are not the images that were segmented. Choose those, or click Segment.")
    tumour = Tumour(_joined(outline.masks, prepared), tuple(origin.regions), origin.certainty, tuple(origin.doubts))
    result = result_of(prepared, tumour, models, outline.is_edited)
    return pipeline.Analysis(prepared, tumour, replace(result, models=origin.models, device=origin.device))


def prepared_for(request: Request, models: GliomaModels) -> Prepared:
    sequences = tuple((name, served.images[name], given) for name, given in request.sequences.items())
    return _prepared(sequences, models.head, request.settings.trust_names)


@lru_cache(1)
def _prepared(sequences: tuple[tuple[str, Image, Given], ...], head: Model, trust_names: bool) -> Prepared:
    served.report("Aligning, and finding the brain", 0.1)
    scans = {
        name: Scan(image.moved(np.array(own.placement)), own.facts.header, own.facts.notes)
        for name, image, own in sequences
    }
    return prepare(Study(scans, {name: own.chosen for name, _, own in sequences if own.chosen}), head, trust_names)


def _models_to_measure(settings: Settings) -> GliomaModels:
    """A saved scene may be opened where the site model that made its outline is not."""
    return models_for(settings if settings.model and Path(settings.model).is_dir() else replace(settings, model=None))


@lru_cache(1)
def _marks(study: Study) -> dict[str, list[float]]:
    """They outlast saving, in which Slicer may reverse an axis, and a change of transform."""
    images = {name: served.images[name] for name in study.scans}
    return {name: [float(own.voxels.mean(dtype=float)), 1000 * own.voxel_ml] for name, own in images.items()}


def _joined(masks: Masks, prepared: Prepared) -> Image:
    """On the reference's grid. Where masks overlap, the innermost counts."""
    grid = prepared.grid
    labels = np.zeros(grid.voxels.shape, np.uint8)
    for label in (label for label in LABEL_OF_DEPTH.tolist() if label in masks):
        mask = Image(masks[label].values.astype(np.uint8), masks[label].affine, is_labels=True)
        box = grid.box_around(grid.frame_for([mask]).corners_mm)
        inside = mask.resampled(grid.cropped(box).affine, grid.cropped(box).size, 0).voxels != 0
        if inside.sum() * grid.voxel_ml < LEAST_INSIDE * np.count_nonzero(mask.voxels) * mask.voxel_ml - SLACK_ML:
            raise InputError(f"The outline does not lie on the {TITLES[prepared.reference]}. Check their transforms.")
        labels[box][inside] = label
    return Image(labels, grid.affine, is_labels=True)
