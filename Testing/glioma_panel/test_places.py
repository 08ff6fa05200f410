"""Which volumes are taken together, and where the outline lands."""

import numpy as np
import slicer
from bone_panel.checks import turn_and_move
from glioma_panel.checks import assert_shows, case_of, command_line, do, labels_of, load, shows_no_number, stroke
from scans import reoriented, save

from osteoglia.imaging.frames import grid_around, on_grid
from osteoglia.imaging.image import Image


def world_middle(volume):
    from osteoglia.mrml.geometry import FLIP, affineOf, toWorld

    middle = np.argwhere(slicer.util.arrayFromVolume(volume)).mean(0)[::-1]
    return (toWorld(volume) @ FLIP @ affineOf(volume) @ [*middle, 1])[:3]


def test_other_grids_and_transforms(user, studies, tmp_path):
    flair, t1c = studies[0]["flair"], studies[0]["t1c"]
    grid, shift = grid_around(t1c.corners_mm, t1c, 1.7), np.eye(4)
    shift[:3, 3] = 9, -6, 4
    (folder := tmp_path / "study").mkdir()
    save(reoriented(Image(on_grid(t1c, grid), shift @ grid.affine), "ASR"), folder / "t1c.nrrd")
    save(reoriented(flair, "RAS"), folder / "flair.nrrd")
    flair, t1c = load(folder / "flair.nrrd"), load(folder / "t1c.nrrd")
    turn_and_move(flair)
    t1c.SetAndObserveTransformNodeID(flair.GetTransformNodeID())
    camera = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLCameraNode")
    user.wait()
    do(user, "segment")
    assert np.linalg.norm(camera.GetFocalPoint() - world_middle(flair)) < 80
    expected = command_line(folder, tmp_path / "out")
    assert_shows(user, *expected)

    user.pick("showCombo", 1)
    user.click("blendCheck")
    user.click("brainCheck")
    user.wait()
    layers = user.views["Red"].logic.GetBackgroundLayer(), user.views["Red"].logic.GetForegroundLayer()
    aligned, over = (layer.GetVolumeNode() for layer in layers)
    apart_mm = [np.linalg.norm(world_middle(volume) - world_middle(flair)) for volume in (aligned, t1c)]
    assert (over, apart_mm[0] < 1.5, apart_mm[1] > 10) == (flair, True, True)
    bounds = np.zeros(6)
    slicer.util.getNode("Brain").GetRASBounds(bounds)
    assert np.linalg.norm(bounds.reshape(3, 2).mean(1) - world_middle(flair)) < 15

    for volume in (flair, t1c):
        volume.SetAndObserveTransformNodeID(None)
    user.wait()
    assert_shows(user, *expected)

    stroke(user)
    user.wait()
    edited, labels = user.panel.results.result, labels_of(user)
    slicer.mrmlScene.RemoveNode(t1c)
    user.wait()
    assert shows_no_number(user) and user["t1cSelector"].currentNode() is None
    again = load(folder / "t1c.nrrd", "again")
    user.wait()
    user.select("t1cSelector", again)
    user.wait()
    assert shows_no_number(user)
    do(user, "segment", False)
    assert (user.panel.results.result, case_of(user).volumes["t1c"]) == (edited, again)
    assert np.array_equal(labels_of(user), labels)


def test_the_next_patient_never_inherits_a_sequence(user, tmp_path):
    def chosen_after(folder, *names):
        (tmp_path / folder).mkdir(exist_ok=True)
        for name in names:
            load(save(Image(np.ones((3, 3, 3), np.int16), np.eye(4)), tmp_path / folder / f"{name}.nrrd"))
        user.wait()
        nodes = (user[f"{name}Selector"].currentNode() for name in ("t1", "t1c", "t2", "flair"))
        return [node and node.GetName() for node in nodes]

    assert chosen_after("a", "p1_t1", "p1_t1ce", "p1_t2", "p1_flair", "p1_seg") == [
        "p1_t1",
        "p1_t1ce",
        "p1_t2",
        "p1_flair",
    ]
    assert chosen_after("a", "p2_flair") == [None, None, None, "p2_flair"]
    assert chosen_after("a", "p2_t1ce", "abdomen") == [None, "p2_t1ce", None, "p2_flair"]
    assert chosen_after("b", "AX T2 FLAIR", "SAG T1 post") == [None, "SAG T1 post", None, "AX T2 FLAIR"]
    assert chosen_after("c", "t2") == [None, None, "t2", None]
    user.click("segmentButton")
    user.wait()
    assert "The T2 is empty" in user.text("errorLabel") and shows_no_number(user)
