"""Needs Debian's dicom3tools and orthanc, which .ci/run installs."""

import io
import json
import shutil
import socket
import subprocess
import urllib.request

import highdicom as hd
import numpy as np
import pydicom
import pypdf
import pytest
from scans import upright, with_values, write_dicom, write_enhanced

from osteoglia.cli.main import main
from osteoglia.imaging.files import read_image
from osteoglia.imaging.image import Image
from osteoglia.pacs.findings import DOCUMENT, FILES, MEASUREMENTS, SEGMENTATION

TAGS = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Zoë", "PatientAge": "061Y", "PatientSex": "F"}


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


@pytest.fixture(scope="module")
def ct(phantom):
    return with_values(phantom.image, np.rint(phantom.image.voxels).astype(np.int16))


@pytest.fixture(scope="module")
def bone(ct, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bone")
    run("bone", "estimate", write_dicom(folder / "in", ct, **TAGS), "-o", folder, "--dicom")
    return folder


@pytest.fixture(scope="module")
def glioma(glioma_cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("glioma")
    for n, name in enumerate(("t1c", "flair"), 1):
        image = upright(read_image(glioma_cases["TCGA-02-0047"].folder / f"{name}.nii.gz"))
        thick = Image(image.voxels[::4], image.affine @ np.diag([1, 1, 4, 1]))
        tags = {"Modality": "MR", "SOPClassUID": pydicom.uid.MRImageStorage, "SeriesInstanceUID": f"1.2.3.{n}"}
        write_dicom(folder / "in" / name, thick, SeriesDescription=name, **tags, **TAGS)
    run("glioma", "segment", folder / "in", "-o", folder, "--dicom")
    return folder


def numbers(folder):
    report = hd.sr.srread(folder / MEASUREMENTS)
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    groups = [*report.content.get_volumetric_roi_measurement_groups(), *report.content.get_image_measurement_groups()]
    return {
        (group.tracking_identifier, item.name.meaning): item.value
        for group in groups
        for item in (*group.get_measurements(), *group.get_qualitative_evaluations())
    }


def labels_of(folder, grid):
    """The segmentation, placed by its own geometry alone."""
    dataset, labels = pydicom.dcmread(folder / SEGMENTATION), np.zeros(grid.voxels.shape, np.uint8)
    for frame, plane in zip(dataset.PerFrameFunctionalGroupsSequence, dataset.pixel_array, strict=True):
        i, j, k, _ = np.linalg.inv(grid.affine) @ [*frame.PlanePositionSequence[0].ImagePositionPatient, 1]
        assert abs(i) + abs(j) < 0.01
        labels[round(k)][plane > 0] = frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber
    return labels


def pdf_text(folder):
    return pypdf.PdfReader(io.BytesIO(pydicom.dcmread(folder / DOCUMENT).EncapsulatedDocument)).pages[0].extract_text()


def test_bone_objects_read_back(bone):
    result, found = json.loads((bone / "result.json").read_text()), numbers(bone)
    masks = read_image(bone / "vertebrae.seg.nrrd")
    np.testing.assert_array_equal(labels_of(bone, masks), masks.voxels)
    for vertebra in result["vertebrae"]:
        assert found[vertebra["level"], "Attenuation Coefficient"] == vertebra["trabecular_hu"]
        assert found[vertebra["level"], "Estimated DXA-equivalent BMD"] == vertebra["bmd_g_cm2"]
    assert found["Spine L1, L2, L3, L4", "Estimated T-score"] == result["spine"]["t_score"]
    assert found["Screening", "Screening category"].meaning == result["screening"]["category"]
    assert f"Screening: {result['screening']['category']}" in pdf_text(bone)


def test_glioma_objects_read_back(glioma):
    result, mask = json.loads((glioma / "result.json").read_text()), read_image(glioma / "tumour.nii.gz")
    np.testing.assert_array_equal(labels_of(glioma, mask), mask.voxels)
    assert numbers(glioma)["Tumour core", "Volume"] == result["volumes_ml"]["core"]


def test_frames_in_any_order_get_their_own_labels(ct, tmp_path):
    order = np.random.default_rng(0).permutation(len(ct.voxels))
    run("bone", "estimate", write_enhanced(tmp_path / "ct", ct, order), "-o", tmp_path / "out", "--dicom")
    masks = read_image(tmp_path / "out" / "vertebrae.seg.nrrd")
    np.testing.assert_array_equal(labels_of(tmp_path / "out", masks), masks.voxels)


def test_a_doubtful_case_has_no_category_until_it_is_reviewed(ct, tmp_path):
    source = write_dicom(tmp_path / "in", ct, SliceThickness=7, **TAGS)
    run("bone", "estimate", source, "-o", tmp_path, "--dicom")
    category = json.loads((tmp_path / "result.json").read_text())["screening"]["category"]
    assert not any("category" in name for _, name in numbers(tmp_path))
    assert f"Screening: {category}" not in pdf_text(tmp_path) + str(pydicom.dcmread(tmp_path / MEASUREMENTS))
    run("bone", "estimate", source, "-o", tmp_path, "--dicom", "--reviewed")
    assert numbers(tmp_path)["Screening", "Screening category"].meaning == category
    run("bone", "estimate", source, "-o", tmp_path)
    assert not any((tmp_path / name).exists() for name in FILES)


def test_only_dicom_gives_dicom(glioma_cases, tmp_path, capsys):
    flair = glioma_cases["TCGA-02-0047"].folder / "flair.nii.gz"
    assert main(["glioma", "segment", "--flair", str(flair), "-o", str(tmp_path / "out"), "--dicom"]) == 2
    assert "need a DICOM scan" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", FILES)
def test_objects_are_valid_and_filed_in_the_source_study(bone, glioma, name):
    for folder in (bone, glioma):
        dataset = pydicom.dcmread(folder / name)
        assert (dataset.StudyInstanceUID, dataset.PatientID, dataset.PatientName) == ("1.2.3", "P1", "Müller^Zoë")
        assert "research use, unverified" in dataset.SeriesDescription
        said = subprocess.run([program("dciodvfy"), folder / name], capture_output=True, errors="replace").stderr
        assert any(kind in said for kind in ("Segmentation", "Comprehensive3DSR", "EncapsulatedPDF"))
        assert [line for line in said.splitlines() if line.startswith("Error")] == []


def test_orthanc_files_them_with_the_scan(bone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"HttpPort": port, "DicomServerEnabled": False, "RemoteAccessAllowed": False}
    (tmp_path / "orthanc.json").write_text(json.dumps(settings | {"StorageDirectory": str(tmp_path / "db")}))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, content=None):
        with direct.open(f"http://127.0.0.1:{port}/{path}", content) as answer:
            return answer.read()

    with subprocess.Popen([program("Orthanc"), "orthanc.json"], cwd=tmp_path, stderr=subprocess.PIPE) as server:
        try:
            assert any(b"Orthanc has started" in line for line in server.stderr)
            files = [bone / "in" / "0001", *(bone / name for name in FILES)]
            stored = [json.loads(ask("instances", path.read_bytes())) for path in files]
            assert {answer["Status"] for answer in stored} == {"Success"}
            assert len({answer["ParentStudy"] for answer in stored}) == 1
            assert ask(f"instances/{stored[-1]['ID']}/pdf").startswith(b"%PDF")
            assert ask(f"instances/{stored[1]['ID']}/file") == files[1].read_bytes()
        finally:
            server.kill()
