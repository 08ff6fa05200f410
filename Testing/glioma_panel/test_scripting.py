"""The logics with no panel, the manual's examples, and the self-test."""

import runpy

import pytest
from bone_panel.checks import read_result
from SlicerHost.application import CHECKOUT
from SlicerHost.scripts import build_package, run_script

from osteoglia.errors import InputError
from osteoglia.glioma import findings
from osteoglia.glioma.cases import read_cases
from osteoglia.glioma.labelled import read_labelled

EXAMPLES = CHECKOUT / "docs/examples"
SELF_TEST = """
import sys
import GliomaSegment
GliomaSegment.GliomaSegmentTest().runTest()
assert not slicer.util.getNodesByClass("vtkMRMLVolumeNode")
assert not {"onnxruntime", "SimpleITK", "torch", "matplotlib"} & set(sys.modules)
slicer.util.exit(0)
"""


@pytest.fixture
def logic(host):
    host.load(CHECKOUT / "GliomaSegment")
    from GliomaSegment import GliomaSegmentLogic

    return GliomaSegmentLogic()


def test_the_examples(logic, folders, glioma_models, tmp_path):
    study, site = logic.open(folders[0]), tmp_path / "site"
    with pytest.raises(InputError, match="Segment them first"):
        logic.measure(study)
    result = runpy.run_path(EXAMPLES / "glioma_console.py")["result"]
    assert result == logic.measure(study) and result["volumes_ml"]["core"] is not None
    logic.addToTraining(study, site)
    with pytest.raises(InputError, match="two or more patients"):
        runpy.run_path(EXAMPLES / "glioma_tuning.py")["tune"](site)

    other = {"flair": logic.open(folders[1])["flair"]}
    assert logic.segmentation.run(other).GetSegmentation().GetNthSegment(0).GetName() == "Whole tumour"
    logic.addToTraining(other, site)
    read = read_labelled(read_cases(site), glioma_models.head, None, trust_names=True)
    assert [one.is_whole_only for one in read] == [False, True]

    ran = run_script(CHECKOUT / "GliomaSegment", EXAMPLES / "glioma_headless.py", folders[0], tmp_path / "out")
    assert (ran.returncode, ran.stdout) == (0, f"{result['volumes_ml']['whole']} mL\n"), ran.stderr
    assert read_result(tmp_path / "out")["volumes_ml"] == result["volumes_ml"]
    followUp = logic.followUp(other, tmp_path / "out/result.json")
    assert followUp.changes["core"].ml is None
    assert "The sequences differ: T1c, FLAIR then, FLAIR now." in followUp.cautions


def test_the_self_test_passes_from_a_package_and_slicer_imports_nothing_heavy(tmp_path):
    (tmp_path / "script.py").write_text(SELF_TEST)
    ran = run_script(build_package(tmp_path / "build"), tmp_path / "script.py")
    assert ran.returncode == 0, ran.stderr


def test_the_segments_have_the_codes_of_the_dicom_export(logic):
    from GliomaSegmentLib.masks import LABELS, _terms

    for label, (title, (value, scheme, meaning), colour) in (*findings.PARTS.items(), *findings.WHOLE_ONLY.items()):
        assert f"~{scheme}^{value}^{meaning}~" in _terms()[title][0]
        assert (LABELS[title], _terms()[title][1]) == (label, list(colour))
