"""A clinician's job on a real CT, by clicks and drags, held to the command line at every step."""

import itertools
import shutil

import numpy as np
import pytest
import slicer
from bone_panel.checks import (
    CASE,
    assert_same,
    assert_shows,
    case_of,
    command_line,
    drag,
    erase,
    points,
    read_result,
    shows_no_number,
    turn_and_move,
)

from osteoglia.bone.cases import read_cases


@pytest.mark.parametrize(("place", "is_transformed"), [("plain", False), ("Åsa 患者 снимок", True)])
def test_the_whole_job(user, data, tmp_path, place, is_transformed):
    folder = tmp_path / place
    ct = shutil.copytree(data / CASE, folder / place)
    runs = (folder / f"run {n}" for n in itertools.count())

    user.click("openFolderButton", ct)
    user.wait()
    assert (user["ageBox"].value(), user["sexCombo"].currentText(), user["kvpBox"].value()) == (50, "female", 120)
    if is_transformed:
        turn_and_move(user.panel.volume)
    user.click("runButton")
    user.wait()
    found = command_line(user, ct, next(runs))
    assert_shows(user, found)
    assert min(abs(user.views["Red"].node.GetSliceOffset() - place[2]) for place in points(user).values()) < 0.01

    before = points(user)["L2"]
    while_held = []
    drag(user, "L2", (0, 4, 2), lambda: while_held.append(shows_no_number(user)))
    assert while_held == [True]
    user.wait()
    assert np.allclose(points(user)["L2"] - before, (0, 4, 2), atol=1.1)
    dragged = command_line(user, ct, next(runs), centres=True)
    assert_shows(user, dragged)
    assert dragged["vertebrae"][1]["trabecular_hu"] != found["vertebrae"][1]["trabecular_hu"]
    assert "The four slices of L2" in user.text("slicesLabel")

    before = points(user)
    user.click("shiftUpButton")
    assert shows_no_number(user)
    user.wait()
    assert np.allclose([points(user)["L1"], points(user)["L4"]], [before["T12"], before["L3"]])
    assert_shows(user, command_line(user, ct, next(runs), centres=True))
    user.click("shiftDownButton")
    user.wait()
    assert_shows(user, dragged)

    erase(user, "L3")
    assert shows_no_number(user)
    user.wait()
    erased = command_line(user, ct, next(runs), centres=True, masks=True)
    assert_shows(user, erased)
    assert erased["vertebrae"][2]["bmd_g_cm2"] != dragged["vertebrae"][2]["bmd_g_cm2"]

    user.click_cell("resultsTable", 3, 0)
    assert shows_no_number(user)
    user.wait()
    final = command_line(user, ct, next(runs), "--exclude", "L4", centres=True, masks=True)
    assert_shows(user, final)
    assert user.rows("resultsTable")[3][-1] == "left out: excluded by the user"
    states = user.rows("levelsTable")
    assert states[1:3] == [["L2", "corrected", "automatic"], ["L3", "found", "edited by hand"]]

    user.save_scene(folder / f"{place}.mrb")
    user.close_scene()
    assert shows_no_number(user)
    user.wait()
    user.open_scene(folder / f"{place}.mrb")
    user.wait()
    assert_shows(user, final)
    assert (user.rows("levelsTable"), user["ageBox"].value()) == (states, 50)

    user.click("reportButton", folder)
    user.wait()
    exported = folder / "bone-density-1"
    assert_same(read_result(exported), final)
    assert (exported / "report.pdf").read_bytes().startswith(b"%PDF")
    assert str(exported) in user.text("messageLabel")

    for _ in range(2):
        user.click("trainingButton", folder / "training")
        user.wait()
    (case,) = read_cases(folder / "training")
    assert np.allclose(case.landmarks["L2"].centre_mm, final["vertebrae"][1]["centre_lps_mm"], atol=0.01)
    labels = case.read_labels().volume
    at = np.rint((case.landmarks["L3"].centre_mm - labels.grid.origin_mm) / labels.grid.spacing_mm).astype(int)
    assert labels.values[tuple(at[::-1])] == 22
    assert np.array_equal(case.read_scan().image.voxels, slicer.util.arrayFromVolume(user.panel.volume))
    assert case_of(user).header.patient_id not in (folder / "training/ct/cases.csv").read_text()
