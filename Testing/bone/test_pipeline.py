"""The shipped models on the phantom, whose levels and density are known."""

import numpy as np
import pytest
from scans import between, by_level, reasons, reoriented, with_blob, with_collapse, with_slices, with_values

from osteoglia.bone.levels import MEASURED
from osteoglia.bone.phantom import make_phantom
from osteoglia.errors import InputError
from osteoglia.imaging.volume import OUTSIDE_HU


def test_the_phantom_gives_its_levels_and_density(phantom, phantom_analysis):
    result = phantom_analysis.result
    assert (result.needs_review, result.warnings, result.screening.category) == (False, [], "normal")
    assert result.spine.levels == list(MEASURED)
    for vertebra in result.vertebrae:
        assert np.linalg.norm(vertebra.centre_lps_mm - phantom.centres_mm[vertebra.level]) < 4
        assert vertebra.trabecular_hu == pytest.approx(190, abs=4)


@pytest.mark.parametrize("code", ["RAS", "ASL", "IRP"])
def test_the_stored_order_of_axes_changes_nothing(phantom, phantom_analysis, measure, code):
    result = measure(reoriented(phantom.image, code))
    assert result.spine.bmd_g_cm2 == pytest.approx(phantom_analysis.result.spine.bmd_g_cm2, abs=0.001)
    assert not result.needs_review


@pytest.mark.parametrize("signs", [(-1, -1, 1), (-1, 1, -1)], ids=["prone", "upside down"])
def test_a_header_that_contradicts_the_anatomy_is_overruled_and_flagged(phantom, phantom_analysis, measure, signs):
    result = measure(phantom.image.turned(signs))
    assert result.spine.bmd_g_cm2 == pytest.approx(phantom_analysis.result.spine.bmd_g_cm2, abs=0.01)
    assert np.linalg.norm(by_level(result)["L1"].centre_lps_mm - phantom.centres_mm["L1"] * signs) < 4
    assert result.needs_review


def test_contrast_is_seen_in_the_image_and_taken_off(measure):
    result = measure(make_phantom(marrow_hu=166, blood_hu=180).image, kvp=120)
    assert result.scan.blood_hu == pytest.approx(180, abs=10)
    assert result.screening.measured_hu - result.screening.trabecular_hu == pytest.approx(11.2, abs=0.6)
    assert result.screening.category == "low bone density"


def test_low_kvp_lowers_both_densities(phantom, phantom_analysis, measure):
    result = measure(phantom.image, kvp=80)
    assert result.screening.category == "low bone density"
    assert result.spine.bmd_g_cm2 < phantom_analysis.result.spine.bmd_g_cm2 - 0.15


@pytest.mark.parametrize(
    ("offset", "radii", "hu", "code"),
    [
        ((0, 0, 0), (10, 9, 8), 1500, "cement"),
        ((11, 18, 3), (3, 25, 3), 3071, "metal"),
        ((4, -2, 0), (7, 7, 6), 650, "sclerotic"),
        ((0, 0, 0), (19, 15, 12), 330, "sclerotic"),
        ((3, 0, 0), (8, 8, 7), 30, "lytic"),
    ],
)
def test_a_diseased_vertebra_is_left_out_with_the_reason(phantom, measure, offset, radii, hu, code):
    result = measure(with_blob(phantom.image, phantom.centres_mm["L2"] + offset, radii, hu), age=60)
    assert reasons(result) == {"L2": code}
    assert result.spine.levels == ["L1", "L3", "L4"]
    assert result.needs_review
    assert (result.screening.category == "normal") == (code != "cement")


def test_a_collapsed_vertebra_raises_an_alert_that_excluding_it_does_not_hide(phantom, measure):
    result = measure(with_collapse(phantom.image, phantom.centres_mm["L2"], 0.35), age=60, exclude=["l2"])
    assert reasons(result) == {"L2": "fracture"}
    assert result.warnings[0] == result.alerts[0]
    assert "normal" not in (result.screening.category, result.spine.category)


@pytest.mark.parametrize("is_padded", [False, True])
def test_a_vertebra_at_the_edge_is_cut_and_one_beyond_is_absent(phantom, measure, is_padded):
    edge = phantom.centres_mm["L3"][2] - 8
    seen = phantom.image.volume.grid.offsets(0)[2] >= edge
    padded = with_values(phantom.image, np.where(seen, phantom.image.voxels, OUTSIDE_HU))
    result = measure(padded if is_padded else between(phantom.image, edge))
    assert list(by_level(result)) == ["L1", "L2", "L3"]
    assert reasons(result) == {"L3": "cut"}
    assert by_level(result)["L3"].bmd_g_cm2 is None


def test_one_vertebra_gives_a_screening_result_and_no_t_score(phantom, measure):
    result = measure(between(phantom.image, phantom.centres_mm["L1"][2] - 22), age=70, sex="F")
    assert (result.screening.category, result.spine) == ("normal", None)
    assert by_level(result)["L1"].t_score is None


def test_thick_slices_get_no_category(phantom, measure):
    result = measure(with_slices(phantom.image, 7), age=60)
    assert result.needs_review
    assert result.spine.t_score is not None
    assert result.spine.category is None


def test_what_is_unknown_stays_unknown(phantom, measure):
    result = measure(phantom.image)
    assert (result.patient.age_years, result.patient.sex, result.scan.kvp) == (None, None, None)
    assert (result.spine.z_score, result.spine.category) == (None, None)


@pytest.mark.parametrize("heights", [(112, 999), (-999, -112)], ids=["chest", "pelvis"])
def test_a_scan_without_lumbar_spine_is_refused(phantom, measure, heights):
    with pytest.raises(InputError, match="No lumbar spine"):
        measure(between(phantom.image, *heights))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda hu: hu + 1024, "offset by 1024"),
        (lambda hu: hu.clip(-160, 240), "clipped at 240"),
        (lambda hu: hu.clip(-1000, 400), "clipped at 400"),
        (lambda hu: (hu - hu.mean()) / hu.std(), "not Hounsfield"),
        (lambda hu: (hu + 1000) / 10, "not Hounsfield"),
        (lambda hu: hu - 1024, "not Hounsfield"),
        (lambda hu: hu * 0, "same value"),
    ],
)
def test_values_that_are_not_hu_are_refused(phantom, measure, change, cause):
    with pytest.raises(InputError, match=cause):
        measure(with_values(phantom.image, change(phantom.image.voxels)))


def test_a_level_that_cannot_be_measured_stays_out_when_it_is_included(phantom, measure):
    result = measure(with_blob(phantom.image, phantom.centres_mm["L2"], (8, 8, 6), 1500), include=["l2"])
    assert reasons(result) == {"L2": "cement"}
    assert "L2 cannot be included: it cannot be measured." in result.warnings
    with pytest.raises(InputError, match="both excluded and included"):
        measure(phantom.image, include=["L2"], exclude=["l2"])
