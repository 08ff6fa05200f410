"""Driving the glioma panel, and holding it to the command line."""

import numpy as np
import slicer
from bone_panel.checks import read_result
from vtk.util.numpy_support import vtk_to_numpy

from osteoglia.cli.main import main
from osteoglia.imaging.files import read_image

LABELS = {"Necrosis or non-enhancing core": 1, "Oedema": 2, "Whole tumour": 2, "Enhancing tumour": 3}


def load(path, name=None):
    """By Slicer's own reader, as Add Data would."""
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), name or path.name.split(".")[0], 0)


def case_of(user):
    from GliomaSegmentLib.case import Case

    return Case.of(user.panel.volume)


def do(user, button, *answers):
    user.click(f"{button}Button", *answers)
    user.wait()
    assert user.text("errorLabel") == ""


def open_and_segment(user, folder):
    do(user, "open", folder)
    do(user, "segment")


def labels_of(user):
    """As Slicer itself puts the segments on the reference's grid, through any transforms."""
    case = case_of(user)
    labels = np.zeros_like(slicer.util.arrayFromVolume(case.volume), np.uint8)
    segmentation = case.masks.GetSegmentation()
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    grid = logic.CreateOrientedImageDataFromVolumeNode(case.volume, None)
    grid.UnRegister(None)
    for key in segmentation.GetSegmentIDs():
        own, placed = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
        logic.GetSegmentBinaryLabelmapRepresentation(case.masks, key, own, True)
        if not own.IsEmpty():
            slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(own, grid, placed)
            values, segment = vtk_to_numpy(placed.GetPointData().GetScalars()), segmentation.GetSegment(key)
            labels[values.reshape(labels.shape) == segment.GetLabelValue()] = LABELS[segment.GetName()]
    return labels


def stroke(user, effect="Paint", by_mm=(0, 0, 0)):
    """With the first segment, in the axial view: from the middle of the tumour, 55 mm towards the other side."""
    from GliomaSegmentLib import steps
    from osteoglia.mrml.geometry import FLIP, moved, toWorld

    case = case_of(user)
    middle = moved(toWorld(case.volume) @ FLIP, steps.currentFindings(case).middle_mm) + by_mm
    case.volume.GetRASBounds(bounds := np.zeros(6))
    user.views["Red"].node.JumpSliceByOffsetting(*middle)
    user.editor.setCurrentSegmentID(case.masks.GetSegmentation().GetNthSegmentID(0))
    user.click(user.editor.buttons[effect])
    user.views["Red"].drag(middle, middle + np.array([55 * np.sign(bounds[:2].mean() - middle[0]), 0, 0]))
    user.editor.setActiveEffect(None)


def shows_no_number(user):
    cells = [cell for table in ("results", "changes") for row in user.rows(f"{table}Table") for cell in row[1:]]
    return not any(cells) and not user["collectButton"].isEnabled() and not user["exportButton"].isEnabled()


def command_line(study, folder, *options):
    """The result and the mask."""
    assert main(["glioma", "segment", *map(str, (study, "-o", folder, *options))]) == 0
    return read_result(folder), read_image(folder / "tumour.nii.gz")


def assert_shows(user, expected, mask):
    assert user.text("errorLabel") == ""
    assert np.array_equal(labels_of(user), mask.voxels)
    assert without_sources(user.panel.results.result) == without_sources(expected)
    volumes = ["-" if ml is None else f"{ml:.1f}" for ml in expected["volumes_ml"].values()]
    assert [row[1] for row in user.rows("resultsTable")] == volumes
    assert user.rows("resultsTable")[0][2].startswith(f"{expected['diameters']['whole']['longest_mm']:.0f} ")


def without_sources(result):
    """How the sequences were chosen, and the files' digests, are all that may differ."""
    sequences = {name: record | {"source": ""} for name, record in result["sequences"].items()}
    return result | {"sequences": sequences, "generated_sha256": None}
