"""A result in the words, curves and pictures of the panel. Made in the worker, from what the report is made of."""

import io

import numpy as np
from PIL import Image as Pil

from BoneDensityCTLib.exchange import Findings
from osteoglia.bone.estimate import examine_all
from osteoglia.bone.inputs import RegressorInputs
from osteoglia.bone.pipeline import Analysis
from osteoglia.bone.report import wording
from osteoglia.bone.report.chart import AGES, Chart, charts
from osteoglia.bone.review import Review
from osteoglia.bone.specimen import Specimen
from osteoglia.mrml.messages import Curve

NORM, LIMITS, PATIENT = (0.12, 0.31, 0.47), ((0.85, 0.45, 0.0), (0.5, 0.5, 0.5)), (0.7, 0.13, 0.13)
TILE_PIXELS = 100


def findings_of(analysis: Analysis, review: Review) -> Findings:
    result = analysis.result
    phantom = review.models.phantom if analysis.scan.header.alteration else None
    _, examined = examine_all(review.image, analysis.centres, analysis.masks, result.scan.kvp, review.memo, phantom)
    inputs = RegressorInputs(**review.models.regressor.card.preprocessing)
    return Findings(
        result,
        "\n".join([*result.alerts, wording.headline(result)]),
        wording.typeset(wording.screening_line(result)),
        wording.typeset(wording.spine_line(result)),
        [wording.typeset(warning) for warning in wording.other_warnings(result)],
        wording.typeset(wording.basis_line(result)),
        wording.table_rows(result),
        {chart.unit: (chart.title, _curves(chart)) for chart in charts(result)},
        {level: review.memo.get(own.specimen, _slices, own.specimen, inputs) for level, own in examined.items()},
    )


def _curves(chart: Chart) -> list[Curve]:
    curves = []
    if chart.norm:
        ages = list(range(AGES[0], AGES[1] + 1, 5))
        mean, sd = np.array([chart.norm(age) for age in ages]).T
        curves += [
            Curve("+1 SD", ages, (mean + sd).tolist(), NORM, "dot"),
            Curve("Mean for age", ages, mean.tolist(), NORM),
            Curve("-1 SD", ages, (mean - sd).tolist(), NORM, "dot"),
        ]
    for (name, value), colour in zip(chart.limits.items(), LIMITS, strict=True):
        curves.append(Curve(name, AGES, (value, value), colour, "dash"))
    age = sum(AGES) / 2 if chart.age_years is None else chart.age_years
    if chart.error:
        curves.append(
            Curve("95% interval", (age, age), (chart.value - chart.error, chart.value + chart.error), PATIENT)
        )
    if chart.age_years is None:
        return [*curves, Curve("This scan (age unknown)", AGES, (chart.value, chart.value), PATIENT)]
    return [*curves, Curve("This scan", (age,), (chart.value,), PATIENT, "none", "circle")]


def _slices(specimen: Specimen, inputs: RegressorInputs) -> bytes:
    """The regressor's four slices in one row, from the top down."""
    tiles = [tile for row in np.split(inputs.mosaic(specimen)[0], 2) for tile in np.split(row, 2, axis=1)]
    row = np.hstack([tiles[n] for n in np.argsort(np.ravel(inputs.tile_order))[::-1]])
    picture = Pil.fromarray((255 * row.clip(0, 1) ** 0.7).astype(np.uint8))
    png = io.BytesIO()
    picture.resize((4 * TILE_PIXELS, TILE_PIXELS), Pil.Resampling.BICUBIC).save(png, "PNG", compress_level=1)
    return png.getvalue()
