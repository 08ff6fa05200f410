"""The logics with no panel, the manual's examples, and the self-test."""

import re
import runpy
import subprocess
import tomllib

import numpy as np
import pytest
import slicer
from bone_panel.checks import assert_same, read_result
from SlicerHost.application import CHECKOUT
from SlicerHost.scripts import build_package, run_script
from SlicerHost.user import wait_until

from osteoglia.errors import InputError

EXAMPLES = CHECKOUT / "docs/examples"
BUNDLED_WITH_SLICER = ("numpy", "scipy", "SimpleITK", "Pillow", "pydicom", "highdicom")
SELF_TEST = """
import sys
from pathlib import Path
import BoneDensityCT, osteoglia
BoneDensityCT.BoneDensityCTTest().runTest()
assert Path(osteoglia.__file__).parents[1] == Path(sys.argv[1]).resolve()
assert not slicer.util.getNodesByClass("vtkMRMLVolumeNode")
assert not {"onnxruntime", "reportlab", "SimpleITK", "torch", "matplotlib"} & set(sys.modules)
slicer.util.exit(0)
"""


def test_the_console_example_and_the_stages(logic, phantom_file, phantom, capsys):
    volume = logic.open(phantom_file)
    with pytest.raises(InputError, match="no masks yet"):
        logic.estimation.run(volume)
    result = runpy.run_path(EXAMPLES / "bone_console.py")["result"]
    assert capsys.readouterr().out == "normal ['L1', 'L2', 'L3']\n"

    own = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    for level in ("L2", "L3"):
        own.AddControlPoint((phantom.centres_mm[level] * (-1, -1, 1)).tolist(), f"{level} body")
    ended = []
    logic.segmentation.start(volume, ended.append, centres=own)
    logic.estimation.start(volume, ended.append)
    logic.localization.start(volume, ended.append)
    logic.start(volume, ended.append)
    assert ended == []
    wait_until(lambda: len(ended) == 4)
    assert ended[0].IsA("vtkMRMLSegmentationNode")
    centres = [vertebra.centre_lps_mm for vertebra in ended[1].vertebrae]
    assert np.allclose(centres, [phantom.centres_mm["L2"], phantom.centres_mm["L3"]])
    assert (ended[2], ended[3]) == (own, result)


def test_the_headless_and_pythonslicer_examples_agree(host, phantom_file, tmp_path):
    headless = run_script(CHECKOUT / "BoneDensityCT", EXAMPLES / "bone_headless.py", phantom_file, tmp_path / "a")
    assert (headless.returncode, headless.stdout) == (0, "normal\n"), headless.stderr
    command = ["PythonSlicer", EXAMPLES / "bone_pythonslicer.py", CHECKOUT, phantom_file, tmp_path / "b"]
    assert subprocess.check_output(command, text=True) == "normal\n"
    assert_same(read_result(tmp_path / "a"), read_result(tmp_path / "b"))


def test_the_self_test_passes_from_a_package_and_slicer_imports_nothing_heavy(tmp_path):
    package = build_package(tmp_path / "build")
    (tmp_path / "script.py").write_text(SELF_TEST)
    ran = run_script(package, tmp_path / "script.py", package)
    assert ran.returncode == 0, ran.stderr


def test_the_panel_installs_what_the_engine_needs_and_slicer_lacks(logic):
    from BoneDensityCT import BoneDensityCTWidget

    needed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    lacking = {name for name in needed if re.match(r"[\w-]+", name)[0] not in BUNDLED_WITH_SLICER}
    assert set(BoneDensityCTWidget.REQUIREMENTS) == lacking
