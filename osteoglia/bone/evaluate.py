"""`bone evaluate`: models against labelled cases."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from osteoglia.bone.cases import VERSE_VALUES, Case, check_files, of_patients, read_cases
from osteoglia.bone.estimate import Options, regress
from osteoglia.bone.levels import MEASURED, label_value
from osteoglia.bone.localize import localize
from osteoglia.bone.models import STAGES, BoneModels
from osteoglia.bone.pipeline import Analysis, analyse
from osteoglia.bone.protocol import Correction
from osteoglia.bone.segment import segment
from osteoglia.bone.specimen import Specimen
from osteoglia.bone.surrogate import surrogate_total
from osteoglia.errors import InputError
from osteoglia.imaging.image import Image
from osteoglia.imaging.masks import dice
from osteoglia.models.card import Card
from osteoglia.outputs import staged

SAME_VERTEBRA_MM = 12
DENSITIES = {"total_error": 1.0, "thinner_error": 0.6, "denser_error": 1.4}
FILE = "evaluation.json"


@dataclass
class Score:
    """One scan's figures. Lists have an entry for each L1-L4 vertebra whose body is wholly in view."""

    case: str
    trained_on: bool
    refusal: str | None = None
    needs_review: bool = False
    right_level: list[bool] = field(default_factory=list)
    centre_error_mm: list[float] = field(default_factory=list)
    trabecular_error_hu: list[float] = field(default_factory=list)
    total_error_g_cm2: dict[str, float] = field(default_factory=dict)
    """The ensemble against the surrogate that it was taught: self-consistency, not accuracy."""
    dice: list[float] = field(default_factory=list)
    labelled_by: str | None = None

    def figures(self) -> dict[str, list[float]]:
        totals = {name: [self.total_error_g_cm2[name]] if self.total_error_g_cm2 else [] for name in DENSITIES}
        return {
            "centre_error_mm": self.centre_error_mm,
            "hu_error": self.trabecular_error_hu,
            **totals,
            "dice": self.dice,
        }


@dataclass(frozen=True)
class Evaluation:
    models: dict[str, str]
    scores: list[Score]

    def table(self) -> str:
        lines = [f"{'case':24}{'levels':>7}" + "".join(f"{name:>16}" for name in self.scores[0].figures())]
        for score in self.scores:
            notes = [
                score.trained_on and "TRAINED ON",
                score.needs_review and "needs review",
                score.refusal and f"refused: {score.refusal}",
                score.labelled_by and f"masks: {score.labelled_by}",
            ]
            lines.append("  ".join([_row(score.case, [score]), *(note for note in notes if isinstance(note, str))]))
        key = "Errors are absolute means. Totals are g/cm2 from the surrogate, also with 40% thinner or denser bone."
        return "\n".join([*lines, _row("all", self.scores), key])


def evaluate(data: Path, models: BoneModels, split: str, patients: list[str], output: Path | None = None) -> Evaluation:
    listed = read_cases(data)
    cases = of_patients(listed, patients) if patients else [case for case in listed if case.split == split]
    if not (cases := [case for case in cases if case.image]):
        raise InputError("None of the chosen cases has an image. Check --split or --patients against cases.csv.")
    check_files(cases)
    cards = [getattr(models, stage).card for stage in STAGES]
    scores = [_score(case, models, any(card.has_seen(case.patient) for card in cards)) for case in cases]
    evaluation = Evaluation(models.ids, scores)
    if output:
        with staged(output) as staging:
            (staging / FILE).write_text(json.dumps(asdict(evaluation), indent=1) + "\n", encoding="utf-8")
    return evaluation


def record(evaluation: Evaluation, models: BoneModels) -> None:
    """Put the figures of the unseen cases on the cards of the user's own models."""
    unseen = [score for score in evaluation.scores if not score.trained_on]
    if not unseen:
        raise InputError("The models were trained on all of these cases, so their scores are not recorded.")
    scores = {"with_models": evaluation.models, "unseen_scans": len(unseen), "right_level": _levels(unseen)}
    for folder in models.own_folders.values():
        with staged(folder) as staging:
            replace(Card.read(folder), scores=scores | {"mean": _means(unseen)}).write(staging)


def _levels(scores: list[Score]) -> str:
    right = [is_right for score in scores for is_right in score.right_level]
    return f"{sum(right)}/{len(right)}"


def _means(scores: list[Score]) -> dict[str, float | None]:
    columns = {key: [value for score in scores for value in score.figures()[key]] for key in scores[0].figures()}
    return {key: round(float(np.abs(values).mean()), 3) if values else None for key, values in columns.items()}


def _row(name: str, scores: list[Score]) -> str:
    cells = ("-" if mean is None else f"{mean:.3f}" for mean in _means(scores).values())
    return f"{name:24}{_levels(scores):>7}" + "".join(f"{cell:>16}" for cell in cells)


def _score(case: Case, models: BoneModels, trained_on: bool) -> Score:
    scan, score = case.read_scan(), Score(case.name, trained_on)
    truth = {level: mark for level, mark in case.landmarks.items() if level in MEASURED and mark.whole_in_view}
    try:
        analysis = analyse(scan, models, Options())
    except InputError as error:
        score.refusal, score.right_level = str(error), [False] * len(truth)
        # A windowed scan has no density, but its masks can still be scored.
        centres = localize(scan.image, models.localizer)
        masks = segment(scan.image, centres, models.segmenter) if centres.points_mm else None
    else:
        masks, score.needs_review = analysis.masks, analysis.result.needs_review
        found = {vertebra.level: vertebra for vertebra in analysis.result.vertebrae}
        for level, mark in truth.items():
            error_mm = np.linalg.norm(found[level].centre_lps_mm - mark.centre_mm) if level in found else np.inf
            score.right_level.append(bool(error_mm < SAME_VERTEBRA_MM))
            if level in found:
                score.centre_error_mm.append(float(error_mm))
                if (hu := found[level].trabecular_hu) is not None and mark.trabecular_hu is not None:
                    score.trabecular_error_hu.append(hu - mark.trabecular_hu)
        score.total_error_g_cm2 = _total_errors(analysis, models)
    if case.labels:
        score.labelled_by = case.row.get("labelled_by")
        labels = case.read_labels()
        levels = truth if case.landmarks else MEASURED
        score.dice = [_dice(masks, labels, level) for level in levels if VERSE_VALUES[level] in labels.voxels]
    return score


def _dice(masks: Image | None, labels: Image, level: str) -> float:
    if masks is None:
        return 0.0
    ours = masks.resampled(labels.affine, labels.size, 0).voxels == label_value(level)
    return dice(ours, labels.voxels == VERSE_VALUES[level])


def _total_errors(analysis: Analysis, models: BoneModels) -> dict[str, float]:
    """The ensemble's total less the surrogate's, with the HU inside the masks scaled by each of DENSITIES."""
    posture, protocol = analysis.centres.posture, analysis.result.scan
    scan, labels = (image.turned(posture).volume for image in (analysis.scan.image, analysis.masks))
    correction = Correction.of(protocol.kvp, protocol.blood_hu)
    included = {v.level: np.multiply(v.centre_lps_mm, posture) for v in analysis.result.vertebrae if v.included}
    cut = {level: Specimen.cut(scan, labels, level, centre) for level, centre in included.items()}
    errors = {}
    for name, factor in DENSITIES.items() if cut else ():
        specimens = {level: replace(s, hu=correction.apply(s.hu) * factor) for level, s in cut.items()}
        total = np.average(
            regress(list(specimens.values()), models.regressor), weights=[s.area_cm2 for s in cut.values()]
        )
        errors[name] = float(total - surrogate_total(specimens))
    return errors
