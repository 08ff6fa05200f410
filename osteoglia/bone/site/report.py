"""A validation as text, as a table of figures and as plots."""

import json
from pathlib import Path

from osteoglia import plots
from osteoglia.bone.site.validation import MODELS, Figure, Points, Validation
from osteoglia.outputs import USE

FIGURES, REPORT = "validation.json", "validation.pdf"
TITLES = {"mae_g_cm2": "MAE, g/cm2", "r2": "R2", "auc": "AUC"}


def summary(validation: Validation) -> str:
    scores = validation.scores
    lines = [
        f"The new model is {validation.verdict}. {validation.reason}",
        f"{scores['held_out_patients']} held-out patients, {scores['with_osteoporosis']} with osteoporosis by DXA. "
        "In brackets, 95% intervals.",
        f"{'':26}" + "".join(f"{model:>28}" for model in MODELS),
    ]
    for part, figures in scores["new"].items():
        for name in figures:
            cells = "".join(f"{_text(scores[model][part][name]):>28}" for model in MODELS)
            lines.append(f"{part:14}{TITLES.get(name, name):12}{cells}")
    return "\n".join([*lines, USE])


def _text(figure: Figure) -> str:
    return "-" if figure["value"] is None else "{:.3f} ({:.3f} to {:.3f})".format(figure["value"], *figure["interval"])


def write_validation(validation: Validation, folder: Path) -> None:
    from reportlab.lib.pagesizes import A4, landscape
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    (folder / FIGURES).write_text(json.dumps(validation.scores, indent=1) + "\n", encoding="utf-8")
    drawn = [plot for by, points in validation.points.items() for plot in _plots(by, points)]
    picture, (width, height) = plots.sheet(drawn, 4), landscape(A4)
    page = Canvas(str(folder / REPORT), (width, height))
    page.setFont("Helvetica-Bold", 14)
    page.drawString(40, height - 40, "Validation against DXA")
    text = page.beginText(40, height - 60)
    text.setFont("Courier", 9)
    text.textLines(summary(validation), trim=0)
    page.drawText(text)
    tall = (width - 80) * picture.height / picture.width
    page.drawImage(ImageReader(picture), 40, text.getY() - tall, width - 80, tall)
    page.save()


def _plots(by: str, points: Points) -> list[plots.Plot]:
    span = plots.span_of([*points.dxa, *points.estimates["old"], *points.estimates["new"]])
    errors = {model: points.estimates[model] - points.dxa for model in MODELS}
    limits = {model: [e.mean() + side * 1.96 * e.std(ddof=1) for side in (-1, 0, 1)] for model, e in errors.items()}
    reach = plots.span_of([0, *(value for model in MODELS for value in (*errors[model], *limits[model]))])
    scatters, agreements = [], []
    for model, estimates in points.estimates.items():
        scatter = plots.Plot(f"By {by}, {model} model", span, span, "DXA, g/cm2", "Estimate, g/cm2")
        scatter.line([(span[0], span[0]), (span[1], span[1])])
        key = "Mean of the two (lines: bias and 95% limits)"
        agreement = plots.Plot(f"Bland-Altman by {by}, {model} model", span, reach, key, "Estimate less DXA, g/cm2")
        for limit in limits[model]:
            agreement.line([(span[0], limit), (span[1], limit)], plots.WORSE)
        for true, estimate in zip(points.dxa, estimates, strict=True):
            scatter.dot(true, estimate)
            agreement.dot((true + estimate) / 2, estimate - true)
        scatters.append(scatter)
        agreements.append(agreement)
    return scatters + agreements
