"""Work that is stopped loses no edit and no collected case."""

import sys
import types

import numpy as np
import slicer
from glioma_panel.checks import do, labels_of, open_and_segment, shows_no_number, stroke
from SlicerHost import dialogs
from SlicerHost.user import is_alive, wait_until, workers

from osteoglia.glioma.cases import read_cases
from osteoglia.outputs import digest


def test_cancelling_and_a_dead_worker(user, folders, tmp_path):
    open_and_segment(user, folders[0])
    do(user, "folder", site := tmp_path / "site")
    do(user, "collect")
    (case,) = read_cases(site)
    files = {path: digest(path) for path in case.folder.iterdir()}

    stroke(user)
    edited = labels_of(user)
    wait_until(user["cancelButton"].isEnabled)
    do(user, "cancel")
    assert shows_no_number(user)
    do(user, "measure")
    result = user.panel.results.result

    user.click("segmentButton", True)
    wait_until(lambda: len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 2)
    do(user, "cancel")
    assert len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 1

    user.click("collectButton")
    wait_until(lambda: any(case.folder.glob(".partial*")))
    workers()[-1].kill()
    user.wait()
    assert "stopped unexpectedly" in user.text("errorLabel")
    assert result["corrected"] and user.panel.results.result == result
    assert np.array_equal(labels_of(user), edited)

    user.click("tuneButton")
    wait_until(lambda: len(workers()) == 2)
    running = workers()
    user.close_scene()
    assert user["tuneCancelButton"].isEnabled()
    user.click("tuneCancelButton")
    wait_until(lambda: not any(map(is_alive, running)))
    assert "Start resumes" in user.text("tuneErrorLabel") and not user["adoptButton"].isEnabled()
    assert {path: digest(path) for path in files} == files and len(read_cases(site)) == 1


def test_pytorch_comes_through_its_extension_and_only_with_consent(user, monkeypatch):
    monkeypatch.setattr(slicer.packaging, "pip_check", lambda name: not name.startswith("torch"))
    do(user, "tune", False)
    assert "needs the PyTorch extension" in user.text("tuneErrorLabel")
    do(user, "tune", True)
    assert "Restart Slicer" in user.text("tuneErrorLabel")

    class PyTorchUtilsLogic:
        def installTorch(self, askConfirmation=False, forceComputationBackend=None, torchVersionRequirement=None):
            agreed = not askConfirmation or slicer.util.confirmOkCancelDisplay(f"torch{torchVersionRequirement}")
            return types.ModuleType("torch") if agreed else None

    monkeypatch.setitem(sys.modules, "PyTorchUtils", types.SimpleNamespace(PyTorchUtilsLogic=PyTorchUtilsLogic))
    do(user, "tune", False)
    assert (dialogs.asked[-1], user["tuneCancelButton"].isEnabled()) == ("torch>=2.2", False)
    do(user, "tune", True)
    assert user["tuneCancelButton"].isEnabled()
