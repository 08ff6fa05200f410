"""`glioma evaluate`: a model against labelled cases."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.cases import read_cases
from osteoglia.glioma.labelled import read_labelled
from osteoglia.glioma.models import GliomaModels
from osteoglia.glioma.regions import REGION_TITLES, REGIONS, SEQUENCES
from osteoglia.glioma.scores import Score, score_case
from osteoglia.outputs import staged
from osteoglia.plots import WORSE, Plot, sheet, span_of
from osteoglia.tables import write_table

TABLE, SUMMARY, PLOTS = "evaluation.csv", "summary.csv", "evaluation.png"
ALL = "all"


@dataclass(frozen=True)
class Scored:
    case: str
    site: str
    trained_on: bool
    scores: dict[str, Score]


@dataclass(frozen=True)
class Evaluation:
    model: str
    cases: list[Scored]

    @property
    def sites(self) -> dict[str, list[Scored]]:
        return {site: [c for c in self.cases if c.site == site] for site in sorted({c.site for c in self.cases})}

    def summary(self) -> list[dict[str, object]]:
        groups = [*(self.sites.items() if len(self.sites) > 1 else ()), (ALL, self.cases)]
        return [
            {"site": site, "region": region, "cases": len(dice), "mean_dice": round(float(np.mean(dice)), 4)}
            | {
                "median_hd95_mm": round(float(np.median(far)), 2)
                if (far := _values(cases, region, "hd95_mm"))
                else None
            }
            for site, cases in groups
            for region in REGIONS
            if (dice := _values(cases, region, "dice"))
        ]

    def table(self) -> str:
        def line(name: str, cases: list[Scored]) -> str:
            cells = ""
            for region in REGIONS:
                dice, far = (_values(cases, region, key) for key in ("dice", "hd95_mm"))
                cells += f"{f'{np.mean(dice):.3f}' if dice else '-':>11}{f'{np.median(far):.1f}' if far else '-':>6}"
            return f"{name[:30]:30}{cells}" + "  TRAINED ON" * any(case.trained_on for case in cases)

        lines = [f"{'':30}" + "".join(f"{region:>11}{'HD95':>6}" for region in REGIONS)]
        lines += [line(case.case, [case]) for case in self.cases]
        lines += [line(f"site {site}", cases) for site, cases in self.sites.items() if len(self.sites) > 1]
        key = "Mean Dice, and median 95% Hausdorff distance in mm where both outlines have the region."
        return "\n".join([*lines, line(ALL, self.cases), key])


def _values(cases: Sequence[Scored], region: str, key: str) -> list[float]:
    values = (getattr(case.scores[region], key) for case in cases if region in case.scores)
    return [value for value in values if value is not None]


def evaluate(
    source: Path | str,
    output: Path | str | None = None,
    *,
    split: str | None = None,
    labels: str | None = None,
    sequences: Sequence[str] = SEQUENCES,
    trust_names: bool = False,
    models: GliomaModels | None = None,
) -> Evaluation:
    models = models or GliomaModels()
    if output is not None and Path(source).resolve() in [Path(output, name).resolve() for name in (TABLE, SUMMARY)]:
        raise InputError("The table of cases would be replaced by the scores. Choose another output folder.")
    read = read_labelled(read_cases(Path(source), split), models.head, labels, trust_names, sequences)
    card = models.tumour.card
    evaluation = Evaluation(
        card.id,
        [
            Scored(
                one.case.name,
                one.case.row.get("site") or "unknown",
                card.has_seen(one.case.patient),
                score_case(one, models.tumour),
            )
            for one in read
        ],
    )
    if output is not None:
        _write(evaluation, Path(output))
    return evaluation


def _write(evaluation: Evaluation, folder: Path) -> None:
    rows = [
        {"case": case.case, "site": case.site, "region": region, **asdict(score)}
        | {"trained_on": case.trained_on, "model": evaluation.model}
        for case in evaluation.cases
        for region, score in case.scores.items()
    ]
    plots = []
    for key, title in (("dice", "Dice"), ("hd95_mm", "95% Hausdorff distance, mm")):
        for region in REGIONS:
            columns = [_values(cases, region, key) for cases in evaluation.sites.values()]
            span = (0, 1) if key == "dice" else (0, span_of([1, *_values(evaluation.cases, region, key)])[1])
            sites = list(evaluation.sites)
            plot = Plot(REGION_TITLES[region], (-0.6, len(sites) - 0.4), span, "Site (bar: median)", title, sites)
            for x, values in enumerate(columns):
                for offset, value in zip(np.linspace(-0.25, 0.25, len(values) + 2)[1:], values, strict=False):
                    plot.dot(x + offset, value)
                if values:
                    plot.line([(x + side, float(np.median(values))) for side in (-0.3, 0.3)], WORSE, 2)
            plots.append(plot)
    with staged(folder, last=TABLE) as staging:
        write_table(staging / TABLE, rows)
        write_table(staging / SUMMARY, evaluation.summary())
        sheet(plots, len(REGIONS)).save(staging / PLOTS)
