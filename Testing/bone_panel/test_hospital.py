"""Calibration, DICOM results and a cohort's flagged case, by clicks."""

import shutil

import numpy as np
import pydicom
import pytest
from bone_panel.checks import assert_shows, command_line, drag, erase, open_and_run, read_result
from scans import save, with_blob, with_values, write_dicom

from osteoglia.bone.findings import WITHHELD
from osteoglia.bone.pipeline import estimate_bone_density
from osteoglia.cli.main import main
from osteoglia.cohort.run import run_batch
from osteoglia.models.card import SHIPPED
from osteoglia.tables import write_table


@pytest.fixture(scope="module")
def ct(phantom):
    return with_values(phantom.image, np.rint(phantom.image.voxels).astype(np.int16))


def do(user, button, *answers):
    user.click(f"{button}Button", *answers)
    user.wait()
    assert user.text("errorLabel") == ""


def test_a_phantom_lets_its_own_kind_of_series_through(user, phantom, ct, tmp_path):
    inserts = {mg: phantom.centres_mm["L2"] + np.array([mg / 4 - 25, -60, 0]) for mg in (0, 100, 200)}
    for mg, place in inserts.items():
        ct = with_blob(ct, place, (9, 9, 20), 5 + mg * 1.25)
    scan = write_dicom(tmp_path / "ct", ct, KVP=120, Manufacturer="Acme", SeriesDescription="70 keV")
    do(user, "openFolder", scan)
    user.click("runButton")
    user.wait()
    assert "not ordinary HU" in user.text("errorLabel") and not any(user.rows("resultsTable")[0][1:])

    for mg, place in inserts.items():
        user.views["Red"].node.JumpSliceByOffsetting(*place * (-1, -1, 1))
        user.type("densityBox", str(mg))
        user.click("insertButton")
        user.views["Red"].click(place * (-1, -1, 1))
        user.wait()
    user.pick("modelCombo", 1, shutil.copytree(SHIPPED / "bone/segmenter", tmp_path / "own/segmenter").parent)
    user.wait()
    do(user, "phantom", tmp_path)
    assert (tmp_path / "bone-model-1/segmenter/card.json").exists()
    assert "mg/cm3 = 0.8 x HU -4" in user["calibrationText"].toPlainText()
    do(user, "useModel")
    do(user, "run")
    model = tmp_path / "bone-model-1"
    assert_shows(user, command_line(user, scan, tmp_path / "first", "--model", model))

    card = model / "regressor/card.json"
    before = user.panel.results.findings.result.screening.vbmd_mg_cm3
    card.write_text(card.read_text().replace('"slope": 0.8,', '"slope": 0.65,'))
    do(user, "run")
    assert user.panel.results.findings.result.screening.vbmd_mg_cm3 < 0.9 * before
    user.pick("modelCombo", 0)
    user.wait()
    assert "not ordinary HU" in user.text("errorLabel") and not any(user.rows("resultsTable")[0][1:])


def test_calibration_on_dxa_lists_rows_and_offers_only_a_better_model(user, ct, models, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    rows = []
    for n, gain in enumerate(np.linspace(-0.4, 0.2, 10), 1):
        path = save(
            with_values(ct, (ct.voxels + gain * (ct.voxels - 50).clip(0)).astype(np.int16)), scans / f"{n}.nrrd"
        )
        if n in (1, 10):
            rows.append(estimate_bone_density(path, models=models).spine.bmd_g_cm2)
    totals = 0.7 * np.linspace(*rows, 10) + 0.1
    for name, values in (("dxa", totals), ("shuffled", totals[[4, 9, 1, 6, 2, 8, 0, 5, 7, 3]])):
        write_table(tmp_path / f"{name}.csv", [{"id": n, "total": g} for n, g in enumerate([*values, 1], 1)])

    user.click("pairsButton", scans, tmp_path / "dxa.csv", tmp_path)
    user.wait()
    assert "under DXA maker" in user.text("errorLabel")
    user.pick("makerCombo", 1)
    do(user, "pairs", scans, tmp_path / "shuffled.csv", tmp_path)
    assert "no better than before" in user["calibrationText"].toPlainText() and not user["useModelButton"].isVisible()
    do(user, "pairs", scans, tmp_path / "dxa.csv", tmp_path)
    assert "is better than before" in user["calibrationText"].toPlainText()
    assert "Row 11 matches no scan" in user["calibrationText"].toPlainText()
    do(user, "useModel")
    open_and_run(user, scans / "1.nrrd")
    expected = command_line(user, scans / "1.nrrd", tmp_path / "out", "--model", tmp_path / "bone-model-2")
    assert_shows(user, expected)
    assert expected["spine"]["bmd_g_cm2"] == pytest.approx(totals[0], abs=0.03)


def test_dicom_has_no_category_until_this_result_is_reviewed(user, ct, tmp_path):
    def exported(*answers):
        do(user, "dicom", *answers, tmp_path)
        folder = max(tmp_path.glob("bone-density-*"))
        return (folder / "osteoglia-sr.dcm").read_text("latin-1"), pydicom.dcmread(folder / "osteoglia-seg.dcm")

    scan = write_dicom(tmp_path / "Quillfeather", ct, SliceThickness=7)
    open_and_run(user, scan)
    assert main(["bone", "estimate", str(scan), "-o", str(tmp_path / "out"), "--dicom"]) == 0
    report, masks = exported()
    assert WITHHELD in report
    assert masks.PixelData == pydicom.dcmread(tmp_path / "out/osteoglia-seg.dcm").PixelData
    user.click("reviewedCheck")
    assert WITHHELD not in exported()[0] and user["reviewedCheck"].isChecked()
    user.click_cell("resultsTable", 3, 0)
    user.wait()
    assert not user["reviewedCheck"].isChecked()

    moved = shutil.move(scan, tmp_path / "moved")
    report, again = exported(moved)
    assert WITHHELD in report and again.PixelData == masks.PixelData
    user.click("dicomButton", tmp_path / "out", tmp_path)
    user.wait()
    assert "not in that folder" in user.text("errorLabel")


def test_a_flagged_case_reaches_the_table(user, ct, tmp_path):
    write_dicom(tmp_path / "tree", ct, SliceThickness=7)
    out = tmp_path / "out"
    (row,) = run_batch("bone", tmp_path / "tree", out, workers=1)
    case = out / "cases" / row["key"]
    assert row["status"] == "needs_review"
    do(user, "cohort", case)
    assert_shows(user, read_result(case))

    drag(user, "L2", (0, 3, 1))
    user.wait()
    erase(user, "L3")
    user.wait()
    user.type("ageBox", "71")
    user.wait()
    user.click_cell("resultsTable", 3, 0)
    user.wait()
    user.click("reviewedCheck")
    do(user, "saveBack")
    (row,) = run_batch("bone", tmp_path / "tree", out, workers=1)
    assert (row["status"], row["age"], row["corrections"]) == ("reviewed", 71, "centres masks exclude:L4")
    assert_shows(user, read_result(case))

    user.close_scene()
    do(user, "cohort", case)
    assert_shows(user, read_result(case))
    do(user, "segment", True)
    do(user, "saveBack")
    (row,) = run_batch("bone", tmp_path / "tree", out, workers=1)
    assert (row["status"], row["corrections"]) == ("needs_review", "centres exclude:L4")
    assert_shows(user, read_result(case))
