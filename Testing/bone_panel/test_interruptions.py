"""Work that is stopped leaves no process, no file and no number, and the next click works."""

import gc

import pytest
import slicer
from bone_panel.checks import case_of, erase, shows_no_number
from SlicerHost.user import is_alive, wait_until, workers


def start_run(user, phantom_file):
    """Gives the launcher and its Python, in mid-job, and their folder."""
    user.click("openFileButton", phantom_file)
    user.wait()
    user.click("runButton")
    wait_until(lambda: user.text("progressLabel") == "Finding the levels")
    return workers(), user.panel.runner.worker.ready().folder


@pytest.mark.parametrize("how", ["cancel", "kill the worker", "kill the launcher", "close", "delete the CT"])
def test_stopping_in_mid_run(user, phantom_file, how):
    (launcher, python), folder = start_run(user, phantom_file)
    {
        "cancel": lambda: user.click("cancelButton"),
        "kill the worker": python.kill,
        "kill the launcher": launcher.kill,
        "close": user.close_scene,
        "delete the CT": lambda: slicer.mrmlScene.RemoveNode(user.panel.volume),
    }[how]()
    user.wait()
    wait_until(lambda: not (is_alive(launcher) or is_alive(python) or folder.exists()))
    assert workers() == []
    assert shows_no_number(user)
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == []
    assert ("stopped unexpectedly" in user.text("errorLabel")) == ("kill" in how)
    assert (user.panel.volume is None) == (how in ("close", "delete the CT"))
    if how in ("cancel", "kill the worker"):
        user.click("runButton")
        user.wait()
        assert (user.text("errorLabel"), user.rows("resultsTable")[-1][-1]) == ("", "L1, L2, L3, L4")


def test_a_cancelled_refresh_keeps_the_edit_and_deleted_masks_take_the_numbers_along(measured):
    user = measured
    erase(user, "L2")
    wait_until(lambda: user["cancelButton"].isEnabled())
    user.click("cancelButton")
    user.wait()
    assert shows_no_number(user)
    assert user.text("headlineLabel") == "No current result. Click Run."
    assert user.rows("levelsTable")[1][2] == "edited by hand"

    user.click("runButton")
    wait_until(lambda: user.text("progressLabel") == "Finding the levels")
    running = workers()
    slicer.mrmlScene.RemoveNode(case_of(user).masks)
    user.wait()
    wait_until(lambda: not any(map(is_alive, running)))
    assert shows_no_number(user)
    assert case_of(user).masks is None


def test_closing_the_scene_frees_the_scan(measured):
    freed = []
    measured.panel.volume.AddObserver("DeleteEvent", lambda *_: freed.append(True))
    measured.close_scene()
    measured.wait()
    gc.collect()
    assert freed
