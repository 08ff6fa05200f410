"""DICOM in and out, and a cohort's flagged case, by clicks."""

import numpy as np
import pydicom
import slicer
from bone_panel.checks import read_result
from glioma_panel.checks import assert_shows, command_line, do, stroke
from scans import write_dicom

from osteoglia.cohort.run import run_batch
from osteoglia.imaging.files import read_image


def write_study(folder, study):
    for number, (name, image) in enumerate(study.items(), 2):
        tags = {"SeriesDescription": name, "SeriesNumber": number, "SeriesInstanceUID": f"1.2.3.{number}"}
        write_dicom(
            folder / name, image, Modality="MR", SOPClassUID=pydicom.uid.MRImageStorage, PatientAge="015Y", **tags
        )
    return folder


def test_volumes_from_the_dicom_module_give_dicom_results(user, studies, tmp_path):
    folder = write_study(tmp_path / "Quillfeather", studies[0])
    for name, title in (("flair", "3: AX FLAIR"), ("t1c", "2: SAG T1 post")):
        files, image = {f"{name}{path.name}": path for path in sorted((folder / name).iterdir())}, studies[0][name]
        user.host.dicom.files |= files
        volume = slicer.util.addVolumeFromArray(image.voxels, np.diag([-1, -1, 1, 1]) @ image.affine, title)
        volume.SetAttribute("DICOM.instanceUIDs", " ".join(files))
    user.wait()
    do(user, "segment")
    assert_shows(user, *command_line(folder, tmp_path / "out", "--dicom"))
    do(user, "dicom", tmp_path)
    ours, theirs = (pydicom.dcmread(tmp_path / name / "osteoglia-seg.dcm") for name in ("glioma-1", "out"))
    assert (ours.PixelData, ours.StudyInstanceUID) == (theirs.PixelData, "1.2.3")


def test_a_flagged_case_reaches_the_table(user, studies, tmp_path):
    tree, out = write_study(tmp_path / "tree", studies[0]), tmp_path / "out"
    (row,) = run_batch("glioma", tree, out, workers=1)
    case = out / "cases" / row["key"]
    assert row["status"] == "needs_review"
    do(user, "cohort", case)
    assert_shows(user, read_result(case), read_image(case / "tumour.nii.gz"))

    user.click("reviewedCheck")
    stroke(user)
    user.wait()
    assert not user["reviewedCheck"].isChecked()
    user.click("reviewedCheck")
    do(user, "saveBack")
    (after,) = run_batch("glioma", tree, out, workers=1)
    assert (after["status"], after["corrections"]) == ("reviewed", "mask")
    assert after["whole_ml"] == user.panel.results.result["volumes_ml"]["whole"] > row["whole_ml"]

    user.close_scene()
    do(user, "cohort", case)
    assert_shows(user, read_result(case), read_image(case / "tumour.nii.gz"))
    origin = user.panel.volume.GetOrigin()
    for volume in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        volume.SetOrigin(origin[0] + 2, *origin[1:])
    user.wait()
    user.click("saveBackButton")
    user.wait()
    assert "moved or resampled" in user.text("errorLabel")
    for volume in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        volume.SetOrigin(origin)
    user.wait()
    (case / "tumour.nii.gz").write_bytes(b"another reviewer's")
    user.click("saveBackButton")
    user.wait()
    assert "corrected elsewhere" in user.text("errorLabel")
