"""Holding the panel to the command line."""

import json
from dataclasses import asdict

import numpy as np
import slicer
import vtk

from osteoglia.cli.main import main

CASE = "ct/tcga-ay-4070a/dicom"
NUMBERS = ("trabecular_hu", "corrected_hu", "vbmd_mg_cm3", "bmd_g_cm2", "t_score", "z_score")
FORMS = (".0f", ".0f", ".0f", ".3f", "+.1f", "+.1f")


def case_of(user):
    from BoneDensityCTLib.case import Case

    return Case.of(user.panel.volume)


def points(user):
    """Where the views show them."""
    node = case_of(user).centres
    places = slicer.util.arrayFromMarkupsControlPoints(node, world=True)
    return {node.GetNthControlPointLabel(n): place for n, place in enumerate(places)}


def segment_names(user):
    segmentation = case_of(user).masks.GetSegmentation()
    return [segmentation.GetSegment(own).GetName() for own in segmentation.GetSegmentIDs()]


def open_and_run(user, path):
    user.click("openFolderButton" if path.is_dir() else "openFileButton", path)
    user.wait()
    user.click("runButton")
    user.wait()
    assert user.text("errorLabel") == ""


def choose(user, level):
    user.click_cell("levelsTable", int(level[1]) - 1, 0)
    user.wait()


def drag(user, level, by_mm, meanwhile=lambda: None):
    choose(user, level)
    start = points(user)[level]
    user.views["Yellow"].drag(start, start + by_mm, meanwhile)


def erase(user, level):
    """A stroke across the front of the body."""
    choose(user, level)
    user.click(user.editor.buttons["Erase"])
    front = points(user)[level] + np.array([0, 13, 0])
    user.views["Red"].drag(front - (8, 0, 0), front + np.array([8, 0, 0]))
    user.editor.setActiveEffect(None)


def shows_no_number(user):
    labels = " ".join(user.text(f"{name}Label") for name in ("headline", "screening", "spine", "warnings", "slices"))
    cells = [cell for row in user.rows("resultsTable") for cell in row[1:]]
    return not any(cells) and "Screening" not in labels and "HU" not in labels and not user["reportButton"].isEnabled()


def turn_and_move(volume):
    turn = vtk.vtkTransform()
    turn.Translate(40, -25, 130)
    turn.RotateWXYZ(12, 0.2, 0.1, 1)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    node.SetMatrixTransformToParent(turn.GetMatrix())
    volume.SetAndObserveTransformNodeID(node.GetID())


def write_node(node, path):
    """By Slicer's own writer, as a user would save it."""
    storage = node.CreateDefaultStorageNode()
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    storage.UnRegister(None)
    return path


def command_line(user, ct, folder, *options, centres=False, masks=False):
    """`result.json`, from the scan's files and the corrections that are in the scene."""
    folder.mkdir(parents=True)
    case, arguments = case_of(user), ["bone", "estimate", ct, "-o", folder / "out", *options]
    if centres:
        arguments += ["--centres", write_node(case.centres, folder / "points.mrk.json")]
    if masks:
        arguments += ["--masks", write_node(case.masks, folder / "masks.seg.nrrd")]
    assert main(list(map(str, arguments))) == 0
    user.wait()  # Saving a segmentation merges its layers, which the panel must look at again.
    return read_result(folder / "out")


def read_result(folder):
    return json.loads((folder / "result.json").read_text(encoding="utf-8"))


def assert_same(result, expected):
    result = json.loads(json.dumps(result if isinstance(result, dict) else asdict(result)))
    for ours, theirs in zip(result["vertebrae"], expected["vertebrae"], strict=True):
        np.testing.assert_allclose(ours["centre_lps_mm"], theirs["centre_lps_mm"], atol=1e-4)
        ours["centre_lps_mm"] = theirs["centre_lps_mm"]
    result.pop("generated_sha256", None)
    assert result == {key: expected[key] for key in result}


def assert_shows(user, expected):
    assert user.text("errorLabel") == ""
    assert_same(user.panel.results.findings.result, expected)
    rows = {row[0]: row[1:7] for row in user.rows("resultsTable")}
    for vertebra in expected["vertebrae"]:
        numbers = zip(map(vertebra.get, NUMBERS), FORMS, strict=True)
        assert rows[vertebra["level"]] == ["-" if value is None else format(value, form) for value, form in numbers]
        tick = user["resultsTable"].item(int(vertebra["level"][1]) - 1, 0).checkState()
        assert bool(tick.value) == vertebra["included"]
    assert rows["Total"][3] == f"{expected['spine']['bmd_g_cm2']:.3f}"
    assert f"Screening: {expected['screening']['category']}" in user.text("headlineLabel")
    assert f"{expected['screening']['trabecular_hu']} HU corrected" in user.text("screeningLabel")
