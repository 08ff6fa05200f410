"""The result in sentences, for the terminal, the overview and the report alike."""

from osteoglia.bone.interpret import LOW_HU, LOW_MG_CM3, OSTEOPOROSIS_HU, OSTEOPOROSIS_MG_CM3
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.result import Result, Vertebra
from osteoglia.outputs import USE


def headline(result: Result) -> str:
    return f"Screening: {result.screening.category}{' (needs review)' if result.needs_review else ''}"


def screening_line(result: Result) -> str:
    screening = result.screening
    parts = [screening.note]
    if screening.levels:
        by_acr = f" (ACR range: {screening.vbmd_category})" if screening.vbmd_category else ""
        parts += [
            f"Trabecular attenuation of {', '.join(screening.levels)}: {screening.trabecular_hu} HU corrected, "
            f"{screening.measured_hu:.0f} HU as measured.",
            f"Volumetric BMD about {screening.vbmd_mg_cm3} mg/cm3{by_acr}.",
        ]
    return " ".join(filter(None, parts))


def spine_line(result: Result) -> str:
    spine = result.spine
    if spine is None:
        return "No DXA-equivalent total or T-score: these need at least two usable vertebrae."
    levels = "L1-L4" if len(spine.levels) == 4 else f"{', '.join(spine.levels)} only"
    text = f"Estimated DXA-equivalent BMD ({levels}): {spine.bmd_g_cm2:.3f} g/cm2"
    if spine.t_score_interval:
        low, high = spine.t_score_interval
        text += f", T-score {spine.t_score:+.1f} (95%: {low:+.1f} to {high:+.1f})"
    if spine.z_score is not None:
        text += f", Z-score {spine.z_score:+.1f}"
    return text + (
        f". Estimated DXA category: {spine.category}." if spine.category else f". No DXA category. {spine.note}"
    )


def other_warnings(result: Result) -> list[str]:
    """Those that neither head the report nor stand in one of the lines above."""
    said = (*result.alerts, result.screening.note, result.spine and result.spine.note)
    return [warning for warning in result.warnings if warning not in said]


def table_rows(result: Result) -> dict[str, list[str]]:
    """The level, six numbers and a remark: for each of L1-L4, and for the total if there is one."""
    rows = {level: [level, *"------", "not in view"] for level in MEASURED}
    for v in result.vertebrae:
        numbers = (v.trabecular_hu, v.corrected_hu, v.vbmd_mg_cm3, v.bmd_g_cm2, v.t_score, v.z_score)
        rows[v.level] = [v.level, *_cells(numbers), _remark(v)]
    if spine := result.spine:
        numbers = (None, None, None, spine.bmd_g_cm2, spine.t_score, spine.z_score)
        rows["Total"] = ["Total", *_cells(numbers), ", ".join(spine.levels)]
    return rows


def _cells(numbers: tuple[float | None, ...]) -> list[str]:
    forms = (".0f", ".0f", ".0f", ".3f", "+.1f", "+.1f")
    return ["-" if number is None else format(number, form) for number, form in zip(numbers, forms, strict=True)]


def _remark(vertebra: Vertebra) -> str:
    if vertebra.exclusion:
        return f"left out: {vertebra.exclusion.reason}"
    return f"overruled: {vertebra.overruled.reason}" if vertebra.overruled else "included"


def typeset(text: str) -> str:
    return text.replace("/cm2", "/cm\xb2").replace("/cm3", "/cm\xb3")


def basis_line(result: Result) -> str:
    return f"The g/cm2 estimates {result.bmd_basis}. {USE}"


def bases(result: Result) -> dict[str, str]:
    return {
        "Screening": (
            "Mean HU in the white ellipse, corrected to 120 kVp without contrast. At L1, "
            f"{OSTEOPOROSIS_HU} HU or less is over 90% specific for osteoporosis, and {LOW_HU} HU or less is 90% "
            "sensitive (Pickhardt 2013). Only L1-L4 are checked for fracture."
        ),
        "Volumetric BMD": (
            f"{result.screening.vbmd_basis}. ACR ranges: osteoporosis under "
            f"{OSTEOPOROSIS_MG_CM3} mg/cm3, low bone mass to {LOW_MG_CM3}."
        ),
        "DXA-equivalent BMD": (
            f"A network ensemble's estimate of {result.bmd_basis}. Dense cortex and arthritis raise it. "
            "It is weaker evidence than the screening result."
        ),
    } | ({"Scores": f"{result.spine.reference}. Categories follow ISCD."} if result.spine else {})


def summary(result: Result) -> str:
    lines = [*result.alerts, headline(result), screening_line(result), spine_line(result)]
    return "\n".join([*lines, *(f"- {warning}" for warning in other_warnings(result)), basis_line(result)])
