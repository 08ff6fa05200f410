"""No edit is lost, and no stale or foreign number is shown."""

import numpy as np
import pytest
import slicer
import vtk
from bone_panel.checks import (
    assert_shows,
    case_of,
    choose,
    command_line,
    drag,
    erase,
    open_and_run,
    points,
    segment_names,
    shows_no_number,
)
from scans import reoriented, save, with_collapse, with_slices, write_dicom
from SlicerHost import dialogs

from osteoglia.imaging.image import Image


def mask_states(user):
    return [row[2] for row in user.rows("levelsTable")]


def digests(user):
    from BoneDensityCTLib.masks import VertebraMasks

    return {level: mask.digest for level, mask in VertebraMasks(case_of(user)).read().items()}


def test_an_edited_mask_is_replaced_only_when_the_user_agrees(measured):
    user = measured
    automatic = digests(user)
    erase(user, "L4")
    user.wait()
    user.editor.undo()
    user.wait()
    assert (digests(user), mask_states(user)) == (automatic, ["automatic"] * 4)

    erase(user, "L4")
    user.wait()
    assert user.editor.has_shortcuts
    edit, rows = digests(user)["L4"], user.rows("resultsTable")
    user.click("shiftUpButton")
    user.wait()
    assert digests(user)["L5"] == edit
    user.click("shiftDownButton")
    user.wait()
    user.click("runButton")
    user.wait()
    user.click("segmentButton", False)
    user.wait()
    assert (digests(user)["L4"], user.rows("resultsTable")) == (edit, rows)
    assert segment_names(user) == ["L1", "L2", "L3", "L4"]

    for agrees in (False, True):
        drag(user, "L4", (0, 3, 0))
        dialogs.answers.append(agrees)
        user.wait()
        assert "L4" in dialogs.asked[-1]
        assert (digests(user)["L4"] != edit, mask_states(user)[3] == "automatic") == (agrees, agrees)
        assert not shows_no_number(user)

    user.click("localizeButton", True)
    user.wait()
    assert digests(user) == automatic


def test_each_stage_runs_alone_and_a_missing_point_is_placed(user, phantom_file, tmp_path):
    user.click("openFileButton", phantom_file)
    user.wait()
    assert not user["segmentButton"].isEnabled()
    user.click("localizeButton")
    user.wait()
    case, place = case_of(user), points(user)["L3"]
    case.centres.RemoveNthControlPoint(case.centres.GetControlPointIndexByLabel("L3"))
    user.wait()
    assert (case.masks, user.rows("levelsTable")[2][1]) == (None, "missing")
    user.click("segmentButton")
    user.wait()
    assert segment_names(user) == ["L1", "L2", "L4"]
    assert shows_no_number(user)
    user.click("estimateButton")
    user.wait()
    assert user.rows("resultsTable")[2][-1] == "not in view"

    assert user.text("placeButton") == "Place L3"
    user.click("placeButton")
    user.views["Yellow"].click(place + np.array([0, 2, 1]))
    user.wait()
    assert np.linalg.norm(points(user)["L3"] - place) < 4
    user.type("ageBox", "71")
    user.pick("sexCombo", 1)
    user.type("kvpBox", "100")
    user.wait()
    options = ("--age", 71, "--sex", "F", "--kvp", 100)
    assert_shows(user, command_line(user, phantom_file, tmp_path / "placed", *options, centres=True))
    entry = slicer.vtkSlicerTerminologyEntry()
    third = case.masks.GetSegmentation().GetNthSegment(2)
    assert slicer.modules.terminologies.logic().DeserializeTerminologyEntry(third.GetTerminology(), entry)
    assert entry.GetTypeObject().GetCodeValue() == "36470004"

    user.click("plotHuButton")
    chart = slicer.mrmlScene.GetNodeByID(user.host.logic.GetSelectionNode().GetActivePlotChartID())
    patient = chart.GetNthPlotSeriesNode(chart.GetNumberOfPlotSeriesNodes() - 1).GetTableNode()
    hu = user.panel.results.findings.result.screening.trabecular_hu
    assert [float(patient.GetCellText(0, column)) for column in (0, 1)] == [71, hu]

    drag(user, "L2", (0, 0, 45))
    assert chart.GetNumberOfPlotSeriesNodes() == 0
    user.wait()
    assert "L1 lies below L2" in user.text("errorLabel")
    assert shows_no_number(user)
    drag(user, "L2", (0, 0, -45))
    user.wait()
    assert (user.text("errorLabel"), shows_no_number(user)) == ("", False)


def test_a_tick_overrules_a_finding_and_its_alert_stays(user, phantom, tmp_path):
    ct = save(with_collapse(phantom.image, phantom.centres_mm["L2"], 0.35), tmp_path / "ct.nrrd")
    open_and_run(user, ct)
    assert user.rows("resultsTable")[1][-1].startswith("left out: suspected fracture")
    user.click_cell("resultsTable", 1, 0)
    user.wait()
    included = command_line(user, ct, tmp_path / "included", "--include", "L2")
    assert_shows(user, included)
    assert included["spine"]["levels"] == ["L1", "L2", "L3", "L4"]
    assert included["needs_review"]
    assert user.text("headlineLabel").startswith("L2: suspected fracture")
    user.click_cell("resultsTable", 1, 0)
    user.wait()
    assert user.rows("resultsTable")[-1][-1] == "L1, L3, L4"


def test_an_oblique_left_handed_scan_keeps_its_numbers_and_edits_through_saving(user, phantom, tmp_path):
    thick, turn = with_slices(phantom.image, 3), np.eye(4)
    turn[:2, :2] = [[np.cos(0.2), -np.sin(0.2)], [np.sin(0.2), np.cos(0.2)]]
    image = reoriented(Image(thick.voxels, turn @ thick.affine), "LPI")
    ct = save(image, tmp_path / "ct.nrrd")
    user.select("volumeSelector", slicer.util.addVolumeFromArray(image.voxels, np.diag([-1, -1, 1, 1]) @ image.affine))
    user.wait()
    user.click("runButton")
    user.wait()
    erase(user, "L2")
    user.wait()
    expected = command_line(user, ct, tmp_path / "erased", masks=True)
    assert_shows(user, expected)
    user.save_scene(tmp_path / "scene.mrb")
    user.close_scene()
    user.open_scene(tmp_path / "scene.mrb")
    user.wait()
    assert_shows(user, expected)
    assert mask_states(user) == ["automatic", "edited by hand", "automatic", "automatic"]


def test_another_patient_never_shows_the_last_ones_results(measured, phantom_file):
    user = measured
    first, rows = case_of(user), user.rows("resultsTable")
    user.click("openFileButton", phantom_file)
    user.wait()
    second = user.panel.volume
    assert second is not first.volume
    assert shows_no_number(user)
    assert not any(node.GetDisplayVisibility() for node in first.outputs)
    user.type("ageBox", "80")

    user.select("volumeSelector", first.volume)
    user.wait()
    assert (user.rows("resultsTable"), user["ageBox"].value()) == (rows, 0)
    assert all(node.GetDisplayVisibility() for node in first.outputs)

    drag(user, "L1", (0, 3, 0))
    user.select("volumeSelector", second)
    assert shows_no_number(user)
    user.wait()
    assert shows_no_number(user)
    assert user.views["Red"].logic.GetBackgroundLayer().GetVolumeNode() is second

    user.select("volumeSelector", first.volume)
    user.wait()
    assert not shows_no_number(user)
    slicer.util.setSliceViewerLayers(background=second)  # As loading a scan does.
    user.wait()
    assert user["volumeSelector"].currentNode() is second
    assert shows_no_number(user)
    assert not any(node.GetDisplayVisibility() for node in first.outputs)


def test_changed_voxels_a_new_transform_and_a_warp(measured):
    user = measured
    volume, hu = user.panel.volume, int(user.rows("resultsTable")[0][1])
    slicer.util.arrayFromVolume(volume)[:] += 10
    slicer.util.arrayFromVolumeModified(volume)
    assert shows_no_number(user)
    user.wait()
    rows, before = user.rows("resultsTable"), points(user)
    assert int(rows[0][1]) == pytest.approx(hu + 10, abs=2)

    move, step = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode"), vtk.vtkTransform()
    step.Translate(10, 20, 30)
    move.SetMatrixTransformToParent(step.GetMatrix())
    volume.SetAndObserveTransformNodeID(move.GetID())
    user.wait()
    assert np.allclose(points(user)["L2"], before["L2"] + (10, 20, 30))
    assert user.rows("resultsTable") == rows

    warp = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    warp.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    move.SetAndObserveTransformNodeID(warp.GetID())
    user.wait()
    assert "warping transform" in user.text("errorLabel")
    assert shows_no_number(user)
    move.SetAndObserveTransformNodeID(None)

    volume.HardenTransform()
    user.wait()
    assert int(user.rows("resultsTable")[0][1]) == pytest.approx(hu + 10, abs=2)
    assert np.allclose(points(user)["L2"], before["L2"] + (10, 20, 30), atol=1.5)
    assert mask_states(user) == ["automatic"] * 4


@pytest.mark.parametrize("description", ["Abdomen", "Abdomen VNC"])
def test_a_volume_from_the_dicom_module_gives_its_header_or_is_refused(user, phantom, tmp_path, description):
    tags = {"PatientAge": "067Y", "PatientSex": "M", "KVP": 100, "SeriesDescription": description}
    two_slices = phantom.image.cropped((slice(0, 2), slice(0, None), slice(0, None)))
    user.host.dicom.files = {"1.2": next(write_dicom(tmp_path, two_slices, **tags).iterdir())}
    volume = slicer.util.addVolumeFromArray(phantom.image.voxels, np.diag([-1, -1, 1, 1]) @ phantom.image.affine)
    volume.SetAttribute("DICOM.instanceUIDs", "1.1 1.2 1.3")
    user.select("volumeSelector", volume)
    user.wait()
    if "VNC" in description:
        user.host.dicom.files = {}
        user.click("runButton")
        user.wait()
        assert "virtual non-contrast" in user.text("errorLabel")
        assert shows_no_number(user)
    else:
        assert (user["ageBox"].value(), user["sexCombo"].currentText(), user["kvpBox"].value()) == (67, "male", 100)
        assert "Quillfeather" not in case_of(user).node.GetParameter("Header")


def test_a_bad_model_and_a_later_scene_are_named_and_the_choice_is_remembered(measured, tmp_path):
    user = measured
    user.pick("modelCombo", 1, tmp_path)
    user.wait()
    assert "holds no bone model" in user.text("errorLabel")
    assert shows_no_number(user)
    assert user.panel.choice.remembered == (str(tmp_path), "auto")
    user.pick("modelCombo", 0)
    user.wait()
    choose(user, "L1")
    assert not shows_no_number(user)

    case_of(user).node.SetParameter("FormatVersion", "2")
    user.wait()
    assert "later release" in user.text("errorLabel")
    assert shows_no_number(user)
