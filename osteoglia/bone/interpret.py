"""From numbers to categories: the screening result, and the DXA category by ISCD's rules."""

import numpy as np

from osteoglia.bone import reference
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.protocol import Phantom, volumetric, volumetric_basis
from osteoglia.bone.result import LOW, NORMAL, NOT_ASSESSABLE, OSTEOPOROSIS_LIKELY, Patient, Screening, Spine, Vertebra
from osteoglia.imaging.series import MAX_SLICE_MM

OSTEOPOROSIS_HU, LOW_HU = 110, 160
OSTEOPOROSIS_T, LOW_T, LOW_Z = -2.5, -1.0, -2.0
OSTEOPOROSIS_MG_CM3, LOW_MG_CM3 = 80, 120
ADULT_YEARS, T_SCORE_YEARS = 20, 50
OSTEOPOROSIS, LOW_BONE_MASS = "osteoporosis", "low bone mass"
WITHIN_RANGE, BELOW_RANGE = "within the expected range for age", "below the expected range for age"

SCREENING_BASIS = (
    f"measured trabecular HU at 120 kVp without contrast, against the L1 thresholds of {OSTEOPOROSIS_HU} and "
    f"{LOW_HU} HU (Pickhardt 2013)"
)
CHILD = f"Adult thresholds do not apply under {ADULT_YEARS}."
BROKEN = "With a suspected fracture or cement, good density elsewhere does not rule out osteoporosis."
CONTRADICTION = "The estimated g/cm2 contradicts the measured trabecular HU. Rely on the screening result."
IMPLAUSIBLE = "The estimated g/cm2 is not a plausible one. Check the masks and the model."


def is_child(patient: Patient) -> bool:
    return patient.age_years is not None and patient.age_years < ADULT_YEARS


def scores(bmd_g_cm2: float, levels: list[str], patient: Patient) -> tuple[float | None, float | None]:
    """T and Z to one decimal. Categories are judged on these, so that they agree with what is printed."""
    if is_child(patient):
        return None, None
    t = round(reference.t_score(bmd_g_cm2, levels), 1) + 0.0
    if patient.age_years is None or patient.sex is None:
        return t, None
    return t, round(reference.z_score(bmd_g_cm2, levels, patient.sex, patient.age_years), 1) + 0.0


def screen(vertebrae: list[Vertebra], patient: Patient, is_broken: bool, phantom: Phantom | None = None) -> Screening:
    """The thresholds were published for L1. Without it, the mean of the other usable levels stands in."""
    usable = [vertebra for vertebra in vertebrae if vertebra.included]
    used = [vertebra for vertebra in usable if vertebra.level == "L1"] or usable
    bases = SCREENING_BASIS, volumetric_basis(phantom)
    if not used:
        return Screening(NOT_ASSESSABLE, None, None, [], None, None, "No vertebra can be measured.", *bases)
    measured, corrected = np.array([(v.trabecular_hu, v.corrected_hu) for v in used]).mean(0).tolist()
    hu, vbmd, note = round(corrected), volumetric(corrected, phantom), None
    category = OSTEOPOROSIS_LIKELY if hu <= OSTEOPOROSIS_HU else LOW if hu <= LOW_HU else NORMAL
    by_acr: str | None = OSTEOPOROSIS if vbmd < OSTEOPOROSIS_MG_CM3 else LOW_BONE_MASS if vbmd <= LOW_MG_CM3 else NORMAL
    if is_child(patient):
        category, by_acr, note = NOT_ASSESSABLE, None, CHILD
    if is_broken and category == NORMAL:
        category, note = NOT_ASSESSABLE, BROKEN
    if is_broken and by_acr == NORMAL:
        by_acr = None
    return Screening(category, hu, round(measured, 1), [v.level for v in used], vbmd, by_acr, note, *bases)


def total_g_cm2(vertebrae: list[Vertebra]) -> float:
    """All the mineral over all the area, as DXA sums it."""
    bmd, area = np.array([(vertebra.bmd_g_cm2, vertebra.area_cm2) for vertebra in vertebrae]).T
    return round(float(np.average(bmd, weights=area)), 3)


def spine(
    vertebrae: list[Vertebra],
    screening: Screening,
    patient: Patient,
    slice_mm: float,
    is_broken: bool,
    basis: str,
    t_score_95: float,
) -> Spine | None:
    """None with fewer than two usable vertebrae: ISCD allows no diagnosis from one."""
    usable = [vertebra for vertebra in vertebrae if vertebra.included]
    if len(usable) < 2:
        return None
    levels, bmd = [vertebra.level for vertebra in usable], total_g_cm2(usable)
    t, z = scores(bmd, levels, patient)
    category, note = _category(t, z, patient)
    is_reassuring = (category or _t_category(t)) in (NORMAL, WITHIN_RANGE)
    if t is not None and screening.trabecular_hu is not None:
        thin, dense = screening.trabecular_hu <= OSTEOPOROSIS_HU, screening.trabecular_hu > LOW_HU
        if (thin and is_reassuring) or (dense and t <= OSTEOPOROSIS_T):
            category, note = None, CONTRADICTION
    if not reference.PLAUSIBLE_G_CM2[0] <= bmd <= reference.PLAUSIBLE_G_CM2[1]:
        category, note = None, IMPLAUSIBLE
    if category and slice_mm > MAX_SLICE_MM:
        category, note = None, "Slices over 5 mm are too thick for a category."
    if category and is_broken and is_reassuring:
        category, note = None, BROKEN
    interval = None if t is None else [round(t - t_score_95, 1), round(t + t_score_95, 1)]
    part = "" if len(levels) == len(MEASURED) else f"; from {', '.join(levels)} only, not all of L1-L4"
    return Spine(levels, bmd, t, interval, z, category, note, f"estimate of {basis}{part}", reference.NAME)


def _t_category(t: float | None) -> str | None:
    return None if t is None else OSTEOPOROSIS if t <= OSTEOPOROSIS_T else LOW_BONE_MASS if t < LOW_T else NORMAL


def _category(t: float | None, z: float | None, patient: Patient) -> tuple[str | None, str | None]:
    if patient.age_years is None:
        return None, "The age is unknown."
    if is_child(patient):
        return None, CHILD
    if patient.postmenopausal or patient.age_years >= T_SCORE_YEARS:
        return _t_category(t), None
    if z is None:
        return None, f"Under {T_SCORE_YEARS} the category needs a Z-score, and the sex is unknown."
    return BELOW_RANGE if z <= LOW_Z else WITHIN_RANGE, None
