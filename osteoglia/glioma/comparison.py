"""The base model against the tuned one on held-out cases, and what follows from it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from PIL import Image as Pil
from scipy.special import stdtrit

from osteoglia import plots
from osteoglia.glioma.regions import REGION_TITLES, REGIONS

BETTER, WORSE, INCONCLUSIVE = "better", "worse", "inconclusive"
LEAST_PATIENTS = 5
LEAST_DICE = 0.5
"""Under this whole-tumour Dice, a model and a mask do not show the same thing."""
STRAY_SHARE = 1 / 3
WHOLE_LOSS = 0.02


@dataclass(frozen=True)
class Pair:
    """Dice by region. Cases and patients go by number, since this is stored with the model."""

    case: int
    patient: int
    base: dict[str, float]
    tuned: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    verdict: str
    recommendation: str
    gain: float
    """In the mean Dice of the regions, with each patient counted once."""
    interval: list[float] | None
    pairs: list[Pair]

    @classmethod
    def of(cls, pairs: list[Pair]) -> "Comparison":
        by_patient = defaultdict(list)
        for pair in pairs:
            by_patient[pair.patient].append(_mean(pair.tuned) - _mean(pair.base))
        gains = np.array([np.mean(own) for own in by_patient.values()])
        gain, interval = round(float(gains.mean()), 4), None
        if len(gains) > 1:
            reach = stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / np.sqrt(len(gains))
            interval = [round(float(gain + side * reach), 4) for side in (-1, 1)]
        whole = [(pair.base["whole"], pair.tuned["whole"]) for pair in pairs if "whole" in pair.base]
        strays = sum(tuned < LEAST_DICE for _, tuned in whole)

        verdict, reason = INCONCLUSIVE, "The held-out cases do not show a gain."
        if interval and interval[1] < 0:
            verdict, reason = WORSE, "The tuned model did worse on the held-out cases."
        elif strays > STRAY_SHARE * len(whole):
            reason = f"The tuned model does not find what {strays} of the masks show. Check those masks."
        elif len(gains) < LEAST_PATIENTS:
            reason = f"A gain cannot be shown on fewer than {LEAST_PATIENTS} patients."
        elif whole and np.mean([base - tuned for base, tuned in whole]) > WHOLE_LOSS:
            reason = "The tuned model outlined the whole tumour less well."
        elif interval and interval[0] > 0:
            return cls(BETTER, "It did better on the held-out cases: use the tuned model.", gain, interval, pairs)
        return cls(verdict, f"{reason} So keep the base model.", gain, interval, pairs)

    def summary(self) -> str:
        lines = [f"{'case':>6}" + "".join(f"{region:>18}" for region in REGIONS)]
        for name, pairs in [*((str(pair.case), [pair]) for pair in self.pairs), ("mean", self.pairs)]:
            columns = [[(p.base[region], p.tuned[region]) for p in pairs if region in p.base] for region in REGIONS]
            cells = ["{:.3f} -> {:.3f}".format(*np.mean(column, 0)) if column else "-" for column in columns]
            lines.append(f"{name:>6}" + "".join(f"{cell:>18}" for cell in cells))
        interval = " (95% interval {:+.3f} to {:+.3f})".format(*self.interval) if self.interval else ""
        lines.append(f"Held-out Dice, base -> tuned. Mean change {self.gain:+.3f}{interval}: {self.verdict}.")
        return "\n".join([*lines, self.recommendation])

    def picture(self) -> Pil.Image:
        drawn = []
        for region in REGIONS:
            pairs = [(p.case, p.base[region], p.tuned[region]) for p in self.pairs if region in p.base]
            names = [str(case) for case, _, _ in pairs]
            key = "Held-out case (grey: base; green or red: tuned)"
            plot = plots.Plot(REGION_TITLES[region], (-0.6, max(len(pairs), 1) - 0.4), (0, 1), key, "Dice", names)
            for x, (_, base, tuned) in enumerate(pairs):
                colour = plots.BETTER if tuned >= base else plots.WORSE
                plot.line([(x, base), (x, tuned)], colour, 2)
                plot.dot(x, base, plots.GREY)
                plot.dot(x, tuned, colour)
            drawn.append(plot)
        return plots.sheet(drawn, len(drawn))


def _mean(dice: dict[str, float]) -> float:
    return float(np.mean(list(dice.values())))
