import numpy as np
import pytest
from scans import between, by_level, reasons, reoriented, with_values

from osteoglia.bone.evaluate import evaluate
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.pipeline import estimate_bone_density
from osteoglia.errors import InputError
from osteoglia.imaging.files import read_image


@pytest.mark.parametrize("name", ["tcga-ay-4070a", "crlm-1006", "acrin-flt-001", "hcc006", "hcc011"])
def test_unseen_scans_get_their_levels_and_hu(real_scan, measure, models, name):
    scan, case = real_scan(name)
    assert not any(
        model.card.has_seen(case.patient) for model in (models.localizer, models.segmenter, models.regressor)
    )
    found = by_level(measure(scan))
    truth = {level: mark for level, mark in case.landmarks.items() if level in MEASURED and mark.whole_in_view}
    assert all(found[level].included for level in truth)
    assert np.mean([np.linalg.norm(found[level].centre_lps_mm - mark.centre_mm) for level, mark in truth.items()]) <= 3
    assert np.mean([abs(found[level].trabecular_hu - mark.trabecular_hu) for level, mark in truth.items()]) <= 8


def test_the_ensemble_follows_the_surrogate_on_an_unseen_scan(data, models):
    (score,) = evaluate(data, models, "test", ["tcga-ay-4070a"]).scores
    assert not score.trained_on
    assert np.abs(list(score.total_error_g_cm2.values())).mean() <= 0.03


def test_three_phases_of_one_patient_agree(real_scan, measure):
    results = [measure(real_scan(f"kits00000-{phase}")[0]) for phase in ("arterial", "late", "noncontrast")]
    assert [result.scan.contrast for result in results] == [True, True, False]
    assert np.ptp([result.spine.bmd_g_cm2 for result in results]) <= 0.03
    assert np.ptp([result.screening.trabecular_hu for result in results]) <= 8


@pytest.mark.parametrize("name", ["tcga-ay-4070a", "kits00000-noncontrast"])
def test_orientation_and_cropping_change_no_level_and_hardly_the_total(real_scan, measure, name):
    scan, case = real_scan(name)
    plain, height = measure(scan.image), {level: mark.centre_mm[2] for level, mark in case.landmarks.items()}
    for image in (
        reoriented(scan.image, "SRA"),
        scan.image.turned((-1, -1, 1)),
        between(scan.image, low_mm=height["L5"]),
        between(scan.image, high_mm=height["T12"] - 5),
    ):
        result = measure(image)
        assert result.spine.levels == plain.spine.levels == list(MEASURED)
        assert result.spine.bmd_g_cm2 == pytest.approx(plain.spine.bmd_g_cm2, abs=0.01)


def test_thinner_bone_gives_a_lower_estimate(real_scan, measure):
    image = real_scan("kits00000-noncontrast")[0].image
    thin = measure(with_values(image, np.where(image.voxels > 60, 60 + 0.4 * (image.voxels - 60), image.voxels)))
    assert thin.screening.category == "osteoporosis likely"
    assert thin.spine.bmd_g_cm2 < measure(image).spine.bmd_g_cm2 - 0.3


def test_a_real_fracture_heads_the_result(real_scan, measure):
    result = measure(real_scan("verse012")[0], age=70)
    assert reasons(result)["L1"] == "fracture"
    assert result.warnings[0].startswith("L1: suspected fracture")
    assert "normal" not in (result.screening.category, result.spine.category)


def test_a_real_sclerotic_focus_is_left_out(real_scan, measure):
    assert reasons(measure(real_scan("ts-example-3mm")[0])) == {"L1": "sclerotic"}


def test_osteoporosis_under_arthritis_is_not_normal(real_scan, measure):
    result = measure(real_scan("lidc0001")[0], age=70, sex="F")
    assert result.screening.category == "osteoporosis likely"
    assert result.spine.category != "normal"


def test_a_sclerotic_pelvic_scan_gets_no_score(real_scan, measure):
    result = measure(real_scan("pelvic-ref-003")[0], age=70)
    assert list(by_level(result)) == ["L3", "L4"]
    assert (result.screening.category, result.spine) == ("not assessable", None)


def test_a_chest_scan_with_l1_alone_is_screened(real_scan, measure):
    result = measure(real_scan("lidc0306")[0], age=70)
    assert (result.screening.levels, result.spine) == (["L1"], None)


@pytest.mark.parametrize(
    "path",
    ["ct/ts-s0327-windowed/ct_windowed.nii.gz", "head/patient01-study1/t2.nii.gz", "glioma/TCGA-02-0006/t1.nii.gz"],
)
def test_windowed_ct_and_mri_are_refused(data, measure, path):
    with pytest.raises(InputError, match="not Hounsfield units"):
        measure(read_image(data / path))


@pytest.mark.parametrize("name", ["hcc002", "hcc011"])
def test_one_of_several_acquisitions_is_measured_and_named(real_scan, models, name):
    _, case = real_scan(name)
    result = estimate_bone_density(case.image, models=models)
    assert result.scan.acquisition is not None and result.screening.levels == ["L1"]
    assert any("--acquisition" in warning for warning in result.warnings)


def test_a_real_gap_is_not_measured(real_scan, measure):
    result = measure(real_scan("colonog-0518")[0])
    assert "L1" not in by_level(result) and result.needs_review
    assert any("Slices are missing" in warning for warning in result.warnings)
