"""The patient on the reference curves for age."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from reportlab.lib import colors
from reportlab.pdfgen.canvas import Canvas

from osteoglia.bone import reference
from osteoglia.bone.interpret import LOW_HU, LOW_T, OSTEOPOROSIS_HU, OSTEOPOROSIS_T, is_child
from osteoglia.bone.result import Result

AGES = (20, 100)
INK, BAND = colors.HexColor("#1f4e79"), colors.HexColor("#dbe8f4")
# Jang 2019: L1 at 120 kVp, in those under 30 and in those of 90 and over.
HU_NORM_AGES, HU_NORM_MEANS, HU_NORM_SDS = (25, 92), (226, 89), (44, 38)


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    norm: Callable[[float], tuple[float, float]] | None
    """Mean and standard deviation at an age."""
    limits: dict[str, float]
    span: tuple[float, float]
    tick: float
    value: float
    error: float
    age_years: float | None


def charts(result: Result) -> list[Chart]:
    patient, hu, spine = result.patient, result.screening.trabecular_hu, result.spine
    if hu is None or is_child(patient):
        return []

    def hu_norm(age: float) -> tuple[float, float]:
        return float(np.interp(age, HU_NORM_AGES, HU_NORM_MEANS)), float(np.interp(age, HU_NORM_AGES, HU_NORM_SDS))

    limits: dict[str, float] = {f"{limit} HU": limit for limit in (OSTEOPOROSIS_HU, LOW_HU)}
    title = "Trabecular HU by age (L1, after Jang 2019)"
    found = [Chart(title, "HU", hu_norm, limits, (0, 300), 50, hu, 0, patient.age_years)]
    if spine and spine.t_score_interval:
        mean, sd = reference.young_adult(spine.levels)
        sex = patient.sex
        norm = None if sex is None else lambda age: reference.for_age(spine.levels, sex, age)
        limits = {f"T {t:.1f}": mean + t * sd for t in (OSTEOPOROSIS_T, LOW_T)}
        error = sd * (spine.t_score_interval[1] - spine.t_score_interval[0]) / 2
        title = "Estimated g/cm\xb2 by age (NHANES), with 95% interval"
        found.append(Chart(title, "g/cm\xb2", norm, limits, (0.5, 1.4), 0.2, spine.bmd_g_cm2, error, patient.age_years))
    return found


def draw_chart(page: Canvas, chart: Chart, left: float, bottom: float, width: float, height: float) -> None:
    page.setFillColor(colors.black)
    page.setFont("Helvetica-Bold", 8)
    page.drawString(left, bottom + height - 8, chart.title)
    low = min(chart.span[0], chart.value - chart.error - chart.tick / 4)
    high = max(chart.span[1], chart.value + chart.error + chart.tick / 4)
    x0, x1, y0, y1 = left + 22, left + width - 36, bottom + 20, bottom + height - 15

    def at(age: float, value: float) -> tuple[float, float]:
        return float(np.interp(age, AGES, (x0, x1))), float(np.interp(value, (low, high), (y0, y1)))

    page.setLineWidth(0.6)
    if chart.norm:
        norms = [(age, *chart.norm(age)) for age in range(AGES[0], AGES[1] + 1, 5)]
        edge = [at(age, mean + sd) for age, mean, sd in norms] + [at(age, mean - sd) for age, mean, sd in norms[::-1]]
        band = page.beginPath()
        band.moveTo(*edge[0])
        for point in edge:
            band.lineTo(*point)
        page.setFillColor(BAND)
        page.drawPath(band, stroke=0, fill=1)
        page.setStrokeColor(INK)
        page.lines([(*at(*a[:2]), *at(*b[:2])) for a, b in pairwise(norms)])

    page.setFillColor(colors.dimgrey)
    page.setStrokeColor(colors.grey)
    page.setFont("Helvetica", 7)
    page.rect(x0, y0, x1 - x0, y1 - y0)
    for age in range(AGES[0], AGES[1] + 1, 20):
        page.drawCentredString(at(age, low)[0], y0 - 9, str(age))
    for value in np.arange(np.ceil(low / chart.tick), high / chart.tick + 0.01) * chart.tick:
        page.drawRightString(x0 - 3, at(0, value)[1] - 2, f"{value:g}")
    band_key = "band: mean and 1 SD" if chart.norm else "no curve: the sex is unknown"
    page.drawCentredString(
        (x0 + x1) / 2, bottom + 1, f"Age in years{' (unknown)' * (chart.age_years is None)}; {band_key}"
    )
    page.setDash(2, 2)
    for name, value in chart.limits.items():
        page.line(*at(AGES[0], value), *at(AGES[1], value))
        page.drawString(x1 + 3, at(0, value)[1] - 2, name)
    page.setDash()

    page.setStrokeColor(colors.firebrick)
    page.setFillColor(colors.firebrick)
    page.setLineWidth(1.2)
    age_years = sum(AGES) / 2 if chart.age_years is None else chart.age_years
    page.line(*at(age_years, chart.value - chart.error), *at(age_years, chart.value + chart.error))
    if chart.age_years is None:
        page.line(*at(AGES[0], chart.value), *at(AGES[1], chart.value))
    else:
        page.circle(*at(age_years, chart.value), 2.6, fill=1)
