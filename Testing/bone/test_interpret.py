import csv

import pytest

from osteoglia.bone import interpret, reference
from osteoglia.bone.protocol import Correction
from osteoglia.bone.result import Patient, Vertebra

WOMAN = Patient(65, "F", False)
ALL = ("L1", "L2", "L3", "L4")


def vertebra(level, hu=140, bmd=0.9, area=15):
    return Vertebra(level, [0, 0, 0], 1, hu, hu, None, bmd, area, None, None, True, None)


def judged(hu=140, bmd=0.9, patient=WOMAN, levels=ALL, slice_mm=3, is_broken=False):
    vertebrae = [vertebra(level, hu, bmd) for level in levels]
    screening = interpret.screen(vertebrae, patient, is_broken)
    return screening, interpret.spine(vertebrae, screening, patient, slice_mm, is_broken, "a basis", 1.8)


@pytest.mark.parametrize(
    ("hu", "category"),
    [(110, "osteoporosis likely"), (111, "low bone density"), (160.4, "low bone density"), (161, "normal")],
)
def test_screening_thresholds(hu, category):
    assert judged(hu)[0].category == category


def test_l1_decides_the_screening_and_the_others_stand_in_for_it():
    vertebrae = [vertebra("L1", 100), vertebra("L2", 120), vertebra("L3", 130)]
    assert interpret.screen(vertebrae, WOMAN, False).trabecular_hu == 100
    assert interpret.screen(vertebrae[1:], WOMAN, False).trabecular_hu == 125


@pytest.mark.parametrize(
    ("bmd", "patient", "category"),
    [
        (0.798, WOMAN, "osteoporosis"),
        (0.81, WOMAN, "low bone mass"),
        (0.958, WOMAN, "normal"),
        (0.79, Patient(50, None, False), "osteoporosis"),
        (0.79, Patient(45, "F", True), "osteoporosis"),
        (0.75, Patient(45, "F", False), "below the expected range for age"),
        (0.9, Patient(45, "M", False), "within the expected range for age"),
        (0.79, Patient(45, None, False), None),
        (0.79, Patient(None, "F", True), None),
    ],
)
def test_iscd_categories(bmd, patient, category):
    assert judged(bmd=bmd, patient=patient)[1].category == category


def test_no_adult_threshold_under_twenty():
    screening, spine = judged(hu=90, patient=Patient(19, "F", False))
    assert (screening.category, screening.vbmd_category) == ("not assessable", None)
    assert (spine.t_score, spine.z_score, spine.category) == (None, None, None)


@pytest.mark.parametrize(("hu", "bmd"), [(70, 1.05), (200, 0.7)])
def test_a_contradiction_gives_no_category(hu, bmd):
    spine = judged(hu, bmd)[1]
    assert (spine.category, spine.note) == (None, interpret.CONTRADICTION)


def test_a_fracture_forbids_normal_but_not_osteoporosis():
    screening, spine = judged(200, 1.1, is_broken=True)
    assert (screening.category, screening.vbmd_category, spine.category) == ("not assessable", None, None)
    screening, spine = judged(80, 0.7, is_broken=True)
    assert (screening.category, spine.category) == ("osteoporosis likely", "osteoporosis")


def test_one_vertebra_has_no_total_and_two_apart_do():
    assert judged(levels=["L2"])[1] is None
    assert "L1, L4 only" in judged(levels=["L1", "L4"])[1].basis


def test_thick_slices_get_no_category():
    assert judged(slice_mm=5)[1].category == "low bone mass"
    assert judged(slice_mm=6)[1].category is None


def test_the_total_is_weighted_by_area():
    assert interpret.total_g_cm2([vertebra("L1", bmd=0.8, area=10), vertebra("L2", bmd=1.2, area=30)]) == 1.1


@pytest.mark.parametrize(
    ("kvp", "blood", "hu"), [(120, 45, 200), (None, None, 200), (80, 45, 142.4), (140, 45, 223.6), (120, 180, 188.8)]
)
def test_hu_are_brought_to_120_kvp_without_contrast(kvp, blood, hu):
    assert Correction.of(kvp, blood).apply(200) == pytest.approx(hu, abs=0.1)


def test_scores_reproduce_the_nhanes_tables(data):
    def rows(name, group):
        table = csv.DictReader((data / "nhanes" / name).read_text().splitlines())
        return [row for row in table if (row["cycles"], row["group"]) == ("2005-2008", group)]

    young = [row for row in rows("young_adult.csv", "nh_white") if row["sex"] == "F"]
    assert len(young) == 15
    for row in young:
        bmd = float(row["mean"]) - 2.5 * float(row["sd"])
        assert reference.t_score(bmd, row["region"].split("+")) == pytest.approx(-2.5)
    for row in rows("by_age.csv", "all"):
        bmd = float(row["mean"]) + float(row["sd"])
        assert reference.z_score(bmd, row["region"].split("+"), row["sex"], int(row["age"][:2]) + 5) == pytest.approx(1)
