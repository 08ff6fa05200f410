"""From a tumour to its result, with the reasons to look at it again."""

import numpy as np

from osteoglia.glioma.measure import Measures, measure
from osteoglia.glioma.models import GliomaModels
from osteoglia.glioma.prepare import Prepared
from osteoglia.glioma.regions import REGION_TITLES, REGIONS, SHOWN_BY, TITLES, judged
from osteoglia.glioma.result import SMALLEST_ML, Result
from osteoglia.glioma.segment import Tumour
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.frames import on_grid
from osteoglia.imaging.image import Image

LEAST_CERTAINTY = 0.8
SCATTERED_SHARE = 0.3
UNSEEN_SHARE = 0.03
LARGEST_BRAIN_SHARE = 0.3


def result_of(prepared: Prepared, tumour: Tumour, models: GliomaModels, corrected: bool = False) -> Result:
    measures = measure(tumour.labels, tumour.regions)
    brain_ml = round(np.count_nonzero(prepared.brain.voxels) * prepared.brain.voxel_ml)
    doubts = [*prepared.doubts, *_unseen(prepared, tumour)]
    if not corrected:
        doubts += [*tumour.doubts, *_doubts(tumour, measures, brain_ml)]
    notes = _unjudged(prepared, tumour)
    notes += ["The mask was given by the user."] if corrected else []
    notes += models.notes
    header = prepared.study.scans[prepared.reference].header
    return Result(
        needs_review=bool(doubts),
        warnings=doubts + notes,
        volumes_ml=measures.volumes_ml,
        diameters=measures.diameters,
        foci_ml=measures.foci_ml,
        certainty=None if corrected else tumour.certainty,
        corrected=corrected,
        brain_ml=brain_ml,
        sequences=prepared.records,
        reference=prepared.reference,
        study_date=header.study_date.isoformat() if header.study_date else None,
        study_uid=header.study_uid,
        series_uid=header.series_uid,
        models=models.ids,
        device=models.device,
    )


def _doubts(tumour: Tumour, measures: Measures, brain_ml: float) -> list[str]:
    ml = measures.volumes_ml[tumour.regions[0]] or 0
    if not ml:
        return ["No tumour was found. That does not rule one out, least of all a small one."]
    doubts = []
    if ml < SMALLEST_ML and tumour.regions[0] == "whole":
        doubts.append("What was found is smaller than any tumour in the model's data, and may be something else.")
    if ml > LARGEST_BRAIN_SHARE * brain_ml:
        doubts.append(f"What was found fills {ml / brain_ml:.0%} of the brain, which is more than the model knows.")
    if len(measures.foci_ml) > 1 and 1 - measures.foci_ml[0] / ml > SCATTERED_SHARE:
        doubts.append(f"What was found lies in {len(measures.foci_ml)} separate parts. Check that each is tumour.")
    if tumour.certainty is not None and tumour.certainty < LEAST_CERTAINTY:
        doubts.append("The model is unsure of this outline.")
    return doubts


def _unseen(prepared: Prepared, tumour: Tumour) -> list[str]:
    """A tumour that runs out of a scan is measured too small."""
    labels = tumour.labels
    if not labels.voxels.any():
        return []
    box = box_of(labels.voxels)
    mask = Image(labels.voxels[box] != 0, labels.cropped(box).affine)
    doubts = []
    if any(part.start == 0 or part.stop == side for part, side in zip(box, labels.voxels.shape, strict=True)):
        doubts.append(f"The tumour reaches the edge of the {TITLES[prepared.reference]}, so it may be larger.")
    within = prepared.brain.box_around(mask.corners_mm)
    inside = (on_grid(mask, prepared.brain.cropped(within)) > 0.5) & prepared.brain.voxels[within]
    for name, image in prepared.images.items():
        if np.count_nonzero(image.voxels[within][inside] == 0) > UNSEEN_SHARE * np.count_nonzero(inside):
            doubts.append(f"The {TITLES[name]} does not cover all of the tumour.")
    return doubts


def _unjudged(prepared: Prepared, tumour: Tumour) -> list[str]:
    notes = []
    for region in REGIONS:
        if region not in judged(prepared.images):
            needed = " or a ".join(TITLES[name] for name in SHOWN_BY[region])
            notes.append(f"{REGION_TITLES[region]} cannot be judged without a {needed}.")
        elif region not in tumour.regions:
            notes.append(f"{REGION_TITLES[region]} is not given by this model.")
    return [*notes, *["Label 2 stands for the whole tumour."] * (tumour.regions == ("whole",))]
