"""The old model beside the new, against DXA, on patients that neither has learnt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from osteoglia.bone.interpret import OSTEOPOROSIS_T
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.reference import t_score, young_adult
from osteoglia.bone.site.pairs import Pair

BETTER, NO_BETTER = "better than before", "no better than before"
MODELS = ("old", "new")
RESAMPLES = 1000
Figure = dict[str, Any]
"""A `value`, and its 95% `interval`. Either is None where the patients do not allow it."""


@dataclass(frozen=True, eq=False)
class Points:
    """One for each vertebra or each subject."""

    patient: np.ndarray
    dxa: np.ndarray
    estimates: dict[str, np.ndarray]
    """By model."""

    def figure(self, model: str, statistic: Callable[[np.ndarray, np.ndarray], float]) -> Figure:
        """The interval is from resampling patients, since one patient's vertebrae are alike."""
        groups = [np.flatnonzero(self.patient == patient) for patient in np.unique(self.patient)]
        draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
        with np.errstate(all="ignore"):
            value = statistic(self.dxa, self.estimates[model])
            chosen = (np.concatenate([groups[n] for n in draw]) for draw in draws)
            values = np.array([statistic(self.dxa[own], self.estimates[model][own]) for own in chosen])
        if not np.isfinite(value):
            return {"value": None, "interval": None}
        return {
            "value": round(value, 3),
            "interval": np.percentile(values[np.isfinite(values)], [2.5, 97.5]).round(3).tolist(),
        }


def _mae(true: np.ndarray, estimate: np.ndarray) -> float:
    return float(np.abs(estimate - true).mean())


def _r(true: np.ndarray, estimate: np.ndarray) -> float:
    return float(np.mean((true - true.mean()) * (estimate - estimate.mean())) / (true.std() * estimate.std()))


def _r2(true: np.ndarray, estimate: np.ndarray) -> float:
    return float(1 - np.mean((estimate - true) ** 2) / true.var())


def _auc(true_t: np.ndarray, t: np.ndarray) -> float:
    is_ill = true_t <= OSTEOPOROSIS_T
    well = np.sort(t[~is_ill])
    below = (np.searchsorted(well, t[is_ill], "left") + np.searchsorted(well, t[is_ill], "right")) / 2
    return float(1 - below.sum() / np.float64(len(below) * len(well)))


def _share(hits: np.ndarray) -> Figure:
    """With Wilson's interval, which stays honest when all or none are hits."""
    if not (count := len(hits)):
        return {"value": None, "interval": None}
    share, z2 = float(hits.mean()), 1.96**2 / count
    reach = np.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    return {
        "value": round(share, 3),
        "interval": [round(float((share + z2 / 2 + s * reach) / (1 + z2)), 3) for s in (-1, 1)],
    }


@dataclass(frozen=True, eq=False)
class Validation:
    verdict: str
    reason: str
    points: dict[str, Points]
    """By `subject`, and by `vertebra` if the DXA has them."""
    scores: dict[str, Any]

    @classmethod
    def of(cls, pairs: Sequence[Pair], new: Sequence[dict[str, float]], guesses: Sequence[float]) -> "Validation":
        """`guesses` has for each pair the mean DXA of the patients that its estimate was learnt from."""
        both = [(pair, {"old": pair.old, "new": own}) for pair, own in zip(pairs, new, strict=True)]
        totals: list[tuple] = [
            (pair, pair.dxa_total, *(pair.total(own[model]) for model in MODELS)) for pair, own in both
        ]
        levels = [(p, p.dxa[v], *(own[m][v] for m in MODELS)) for p, own in both if p.is_by_level for v in p.old]
        points = {by: _points(rows) for by, rows in (("subject", totals), ("vertebra", levels)) if rows}
        t = _points([(row[0], *(round(t_score(value, row[0].levels), 1) for value in row[1:])) for row in totals])

        scores: dict[str, Any] = {
            "held_out_patients": len(set(t.patient)),
            "with_osteoporosis": int(np.sum(t.dxa <= OSTEOPOROSIS_T)),
        }
        statistics = {"mae_g_cm2": _mae, "r": _r, "r2": _r2}
        for model in MODELS:
            is_ill, is_found = t.dxa <= OSTEOPOROSIS_T, t.estimates[model] <= OSTEOPOROSIS_T
            scores[model] = {by: {k: own.figure(model, f) for k, f in statistics.items()} for by, own in points.items()}
            scores[model]["osteoporosis"] = {
                "sensitivity": _share(is_found[is_ill]),
                "specificity": _share(~is_found[~is_ill]),
                "auc": t.figure(model, _auc),
            }

        subject = points["subject"]
        verdict, reason = BETTER, "Its error is clearly lower on the held-out patients."
        if not _beats(subject, np.array(guesses)):
            verdict, reason = (
                NO_BETTER,
                "It does not clearly beat giving everyone the mean. Check that the table's ids fit its values.",
            )
        elif not _beats(subject, subject.estimates["old"]):
            verdict, reason = NO_BETTER, "Its error is not clearly lower than the old model's. Keep the old model."
        return cls(verdict, reason, points, scores | {"verdict": verdict})

    def record(self, how: str) -> dict[str, Any]:
        """For the new model's card: what its results will say of themselves."""
        subject, count = self.points["subject"], self.scores["held_out_patients"]
        error = subject.estimates["new"] - subject.dxa
        reach = stdtrit(count, 0.975) * np.sqrt(np.mean(error**2)) / young_adult(MEASURED)[1]
        return {
            "basis": (
                f"DXA on Hologic's scale, {how} a site's own pairs, with a mean error of {np.abs(error).mean():.3f} "
                f"g/cm2 on {count} held-out patients"
            ),
            "t_score_95": round(float(reach), 1),
            "is_better": self.verdict == BETTER,
        }


def _points(rows: Sequence[tuple]) -> Points:
    pairs, dxa, *estimates = zip(*rows, strict=True)
    return Points(
        np.array([pair.patient for pair in pairs]),
        np.array(dxa),
        dict(zip(MODELS, map(np.array, estimates), strict=True)),
    )


def _beats(subject: Points, rival: np.ndarray) -> bool:
    """By a one-sided paired t-test at 5%, with each patient counted once."""
    gain = np.abs(rival - subject.dxa) - np.abs(subject.estimates["new"] - subject.dxa)
    gains = np.array([gain[subject.patient == patient].mean() for patient in np.unique(subject.patient)])
    return bool(gains.mean() > stdtrit(len(gains) - 1, 0.95) * gains.std(ddof=1) / np.sqrt(len(gains)))
