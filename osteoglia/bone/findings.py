"""A bone density result, for the PACS."""

from dataclasses import replace

from osteoglia.bone.levels import COLOURS, SNOMED, label_value
from osteoglia.bone.report import wording
from osteoglia.bone.result import Result
from osteoglia.pacs.findings import Code, Findings, Group, Part, Quantity, own

STRUCTURE = ("123037004", "SCT", "Anatomical Structure")
ATTENUATION = ("112031", "DCM", "Attenuation Coefficient")
CORRECTED, VOLUMETRIC = own("Corrected trabecular attenuation"), own("Volumetric BMD")
AREAL, T_SCORE, Z_SCORE = own("Estimated DXA-equivalent BMD"), own("Estimated T-score"), own("Estimated Z-score")
SCREENING, DXA_CATEGORY = own("Screening category"), own("Estimated DXA category")
HU = "[hnsf'U]"
WITHHELD = "withheld until reviewed"


def for_export(result: Result, reviewed: bool) -> Result:
    """A case that needs review leaves with no category until someone has reviewed it."""
    if reviewed:
        return replace(result, warnings=[*result.warnings, "A user has marked this result as reviewed."])
    if not result.needs_review:
        return result
    spine = result.spine and replace(result.spine, category=None, note=f"It is {WITHHELD}.")
    return replace(result, screening=replace(result.screening, category=WITHHELD, vbmd_category=None), spine=spine)


def findings_of(result: Result, was_corrected: bool) -> Findings:
    parts = [
        Part(
            label_value(v.level),
            v.level,
            STRUCTURE,
            (SNOMED[v.level], "SCT", f"{v.level} vertebra"),
            COLOURS[v.level],
            _quantities(
                (ATTENUATION, v.trabecular_hu, HU),
                (CORRECTED, v.corrected_hu, HU),
                (VOLUMETRIC, v.vbmd_mg_cm3, "mg/cm3"),
                (AREAL, v.bmd_g_cm2, "g/cm2"),
            )
            * v.included,
        )
        for v in result.vertebrae
    ]
    screening, groups = result.screening, []
    if spine := result.spine:
        numbers = _quantities(
            (AREAL, spine.bmd_g_cm2, "g/cm2"), (T_SCORE, spine.t_score, "1"), (Z_SCORE, spine.z_score, "1")
        )
        verdicts = [(DXA_CATEGORY, own(spine.category))] if spine.category else []
        groups.append(Group(f"Spine {', '.join(spine.levels)}", numbers, verdicts))
    numbers = _quantities((CORRECTED, screening.trabecular_hu, HU), (VOLUMETRIC, screening.vbmd_mg_cm3, "mg/cm3"))
    verdicts = [] if screening.category == WITHHELD else [(SCREENING, own(screening.category))]
    groups.append(Group("Screening", numbers, verdicts))
    procedure = ("25045-6", "LN", "CT unspecified body region")
    remarks = wording.summary(result).splitlines()
    return Findings("Bone density from CT", procedure, parts, groups, remarks, result.models, was_corrected)


def _quantities(*given: tuple[Code, float | None, str]) -> list[Quantity]:
    return [Quantity(name, value, unit) for name, value, unit in given if value is not None]
