"""Each form of one real scan must give that scan back, or a message that names the cause."""

import gzip
import shutil
import struct
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.fileset import FileSet
from scans import reoriented, save, upright, with_values, write_dicom, write_enhanced

from osteoglia.errors import InputError
from osteoglia.imaging.files import read_image, write_nifti
from osteoglia.imaging.image import Image
from osteoglia.imaging.source import scans_at


@pytest.fixture(scope="module")
def clean(real_scan):
    image = upright(real_scan("crlm-1006")[0].image)
    k, j, i = (side // 2 for side in image.voxels.shape)
    part = image.cropped((slice(k, k + 12), slice(j, j + 64), slice(i - 40, i + 40)))
    return with_values(part, part.voxels.clip(-1024).astype(np.int16))


def read(path):
    return next(scans_at(path, "CT"))


def assert_is(path, clean):
    volume = read(path).image.volume
    np.testing.assert_array_equal(volume.values, clean.voxels)
    np.testing.assert_allclose(volume.grid.affine, clean.affine, atol=0.02)


def rewritten(folder, change):
    for number, path in enumerate(sorted(folder.iterdir())):
        dataset = pydicom.dcmread(path)
        change(dataset, number)
        dataset.save_as(path)
    return folder


def test_a_zip_is_read_and_leaves_nothing_behind(clean, tmp_path):
    shutil.make_archive(tmp_path / "Zoë 患者", "zip", write_dicom(tmp_path / "a" / "b", clean).parent)
    assert_is(tmp_path / "Zoë 患者.zip", clean)
    folder = read(tmp_path / "Zoë 患者.zip").series.files[0].path.parent
    assert not folder.exists()
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as archive:
        archive.write(save(clean, tmp_path / "ct.nii.gz"), "export/ct.nii.gz")
    assert_is(tmp_path / "one.zip", clean)
    (tmp_path / "cut.zip").write_bytes((tmp_path / "one.zip").read_bytes()[:-40])
    with pytest.raises(InputError, match="zip file is damaged"):
        read(tmp_path / "cut.zip")


def test_a_dicomdir_stands_for_its_disc(clean, tmp_path):
    disc = FileSet()
    for path in write_dicom(tmp_path / "plain", clean, StudyTime="1200", StudyID="1", AccessionNumber="").iterdir():
        disc.add(path)
    disc.write(tmp_path / "disc")
    assert_is(tmp_path / "disc" / "DICOMDIR", clean)


@pytest.mark.parametrize(
    ("kind", "modality"), [(uid.RTStructureSetStorage, "RTSTRUCT"), (uid.XRayRadiationDoseSRStorage, "SR")]
)
def test_objects_without_slices_are_passed_over(clean, tmp_path, kind, modality):
    other = pydicom.dcmread(write_dicom(tmp_path, clean) / "0001")
    screen = pydicom.dcmread(tmp_path / "0002")
    del other.PixelData, screen.ImagePositionPatient, screen.ImageOrientationPatient
    other.SOPClassUID, other.Modality, screen.SOPClassUID = kind, modality, uid.SecondaryCaptureImageStorage
    other.save_as(tmp_path / "other")
    screen.save_as(tmp_path / "dose screen")
    assert_is(tmp_path, clean)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless])
def test_compressed_slices(clean, tmp_path, syntax):
    assert_is(rewritten(write_dicom(tmp_path, clean), lambda dataset, _: dataset.compress(syntax)), clean)


@pytest.mark.parametrize(("name", "syntax"), [("JPEG", uid.JPEGLosslessSV1), ("JPEG2000", uid.JPEG2000Lossless)])
def test_slices_that_gdcm_compressed(clean, tmp_path, name, syntax):
    def compress(dataset, _):
        sitk.WriteImage(sitk.GetImageFromArray(dataset.pixel_array), str(tmp_path / "a.dcm"), True, compressor=name)
        packed = pydicom.dcmread(tmp_path / "a.dcm")
        assert packed.file_meta.TransferSyntaxUID == syntax
        dataset.file_meta.TransferSyntaxUID, dataset["PixelData"] = syntax, packed["PixelData"]

    assert_is(rewritten(write_dicom(tmp_path / "ct", clean), compress), clean)


@pytest.mark.parametrize("signed", [0, 1])
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("trailer", [False, True])
def test_twelve_bits_beside_an_overlay(clean, tmp_path, signed, syntax, trailer):
    def pack(dataset, _):
        stored = (dataset.pixel_array.astype(int) - 1024 * signed) % 2**12 + 2**14
        dataset.PixelData, dataset.file_meta.TransferSyntaxUID = stored.astype(np.uint16).tobytes(), syntax
        dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 12, 11, signed
        dataset.RescaleIntercept = -1024 * (1 - signed)
        if trailer:
            dataset.DataSetTrailingPadding = bytes(8)

    assert_is(rewritten(write_dicom(tmp_path, clean), pack), clean)


def test_rescale_values_that_vary_by_slice(clean, tmp_path):
    def rescale(dataset, number):
        stored = (dataset.pixel_array.astype(int) + 10 * number) * (1 + number % 2)
        dataset.PixelData = stored.astype(np.uint16).tobytes()
        dataset.RescaleSlope, dataset.RescaleIntercept = 1 / (1 + number % 2), -1024 - 10 * number

    assert_is(rewritten(write_dicom(tmp_path, clean), rescale), clean)


@pytest.mark.parametrize(("signed", "padding"), [(1, -2000), (0, 63536)])
def test_padding_is_air(clean, tmp_path, signed, padding):
    def pad(dataset, _):
        stored = dataset.pixel_array.astype(np.int16 if signed else np.uint16)
        stored[:8, :8] = padding
        dataset.PixelData, dataset.PixelRepresentation = stored.tobytes(), signed
        dataset.add_new("PixelPaddingValue", "SS" if signed else "US", padding)

    voxels = read(rewritten(write_dicom(tmp_path, clean), pad)).image.voxels
    assert voxels[:, :8, :8].max() <= -1024
    np.testing.assert_array_equal(voxels[:, 8:], clean.voxels[:, 8:])


@pytest.mark.parametrize("axes", ["PIR", "LIP", "RPI", "RAS"], ids=["sagittal", "coronal", "feet first", "prone"])
def test_any_plane_or_position(clean, tmp_path, axes):
    assert_is(write_dicom(tmp_path, reoriented(clean, axes)), clean)


def test_an_oblique_unsigned_scan_has_air_around_it(clean, tmp_path):
    turn = np.eye(4)
    turn[1:3, 1:3] = [[0.96, -0.28], [0.28, 0.96]]
    oblique = clean.moved(turn)
    np.testing.assert_allclose(read(write_dicom(tmp_path, oblique)).image.affine, oblique.affine, atol=1e-3)
    unsigned = with_values(oblique, clean.voxels.clip(0).astype(np.uint16))
    assert unsigned.volume.values.max() <= clean.voxels.max()


def test_positions_that_were_rounded(clean, tmp_path):
    affine = clean.affine.copy()
    affine[2, 2] = 0.625

    def round_off(dataset, _):
        dataset.ImagePositionPatient = [*dataset.ImagePositionPatient[:2], round(dataset.ImagePositionPatient[2], 2)]

    scan = read(rewritten(write_dicom(tmp_path, Image(clean.voxels, affine)), round_off))
    assert scan.notes == ()
    np.testing.assert_array_equal(scan.image.voxels, clean.voxels)


def test_steps_that_really_vary(clean, tmp_path):
    affine = clean.affine.copy()
    affine[2, 2] = 2
    scan = read(write_dicom(tmp_path, Image(clean.voxels, affine), skip=(7, 9)))
    np.testing.assert_allclose(scan.image.affine, affine, atol=1e-3)
    np.testing.assert_array_equal(scan.image.voxels[[6, 8, 10, 11]], clean.voxels[[6, 8, 10, 11]])
    assert "unevenly spaced" in scan.notes[0]


@pytest.mark.parametrize("varies", [False, True])
def test_enhanced_frames_are_placed_and_rescaled_one_by_one(clean, tmp_path, varies):
    order = np.random.default_rng(0).permutation(len(clean.voxels))
    path = write_enhanced(tmp_path / "all", clean, order, varies)
    assert_is(path, clean)
    assert read(path).header.kvp == 100


def with_sform(image, path, affine, qform_code):
    content = bytearray(save(image, path).read_bytes())
    struct.pack_into("<2h", content, 252, qform_code, 1)
    struct.pack_into("<12f", content, 280, *(np.diag([-1, -1, 1, 1]) @ affine)[:3].ravel())
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("qform_code", [0, 1])
@pytest.mark.parametrize("shear", [0.002, 0.3])
def test_a_sheared_nifti_keeps_its_grid_in_and_out(clean, tmp_path, shear, qform_code):
    affine = clean.affine.copy()
    affine[1, 2] = shear * affine[2, 2]
    image = read(with_sform(clean, tmp_path / "a.nii", affine, qform_code)).image
    write_nifti(tmp_path / "b.nii.gz", image)
    for found in (image, read_image(tmp_path / "b.nii.gz")):
        np.testing.assert_allclose(found.affine, affine, atol=2e-3)
        np.testing.assert_array_equal(found.voxels, clean.voxels)


def test_nifti_scaling_and_a_fourth_axis_of_one(clean, tmp_path):
    stored = with_values(clean, ((clean.voxels + 1024) * 2).astype(np.uint16))
    content = bytearray(save(stored, tmp_path / "a.nii").read_bytes())
    struct.pack_into("<2f", content, 112, 0.5, -1024)
    struct.pack_into("<5h", content, 40, 4, *clean.size, 1)
    (tmp_path / "a.nii").unlink()
    (tmp_path / "b.nii.gz").write_bytes(gzip.compress(content))
    assert_is(tmp_path / "b.nii.gz", clean)
    assert_is(tmp_path, clean)


def test_dicom_that_claims_too_great_a_size_is_refused(clean, tmp_path):
    def inflate(dataset: Dataset, _):
        dataset.Rows = dataset.Columns = 30_000

    with pytest.raises(InputError, match="the limit is"):
        read(rewritten(write_dicom(tmp_path, clean), inflate))
