import numpy as np
import pytest
import SimpleITK as sitk
from scans import save, with_values, write_dicom

from osteoglia.errors import InputError
from osteoglia.imaging.header import TAGS, Header
from osteoglia.imaging.image import Image
from osteoglia.imaging.source import scans_at
from osteoglia.imaging.volume import OUTSIDE_HU, Grid

IMAGE = Image(
    np.random.default_rng(0).integers(-1000, 1000, (20, 32, 48)).astype(np.int16),
    Grid.centred((5, -7, 100), (48, 32, 20), (0.8, 0.7, 2.5)).affine,
)
OTHER = with_values(IMAGE, IMAGE.voxels + 7)


def read(path, series=None, acquisition=None):
    return next(scans_at(path, "CT", series, acquisition))


def assert_same(scan, image):
    np.testing.assert_array_equal(scan.image.voxels, image.voxels)
    np.testing.assert_allclose(scan.image.affine, image.affine, atol=1e-3)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "A.NII.GZ", "a.nrrd", "sp ace \u00e4\u9aa8.nrrd"])
def test_a_file_is_read(tmp_path, name):
    save(IMAGE, tmp_path / name.lower()).rename(tmp_path / name)
    assert_same(read(tmp_path / name), IMAGE)


def test_dicom_is_ordered_by_position_among_stray_files(tmp_path):
    folder = write_dicom(tmp_path / "nested" / "deep", IMAGE, PatientAge="061Y", PatientSex="F", KVP=100)
    (folder / "notes.txt").write_text("hello")
    (folder / "copy").write_bytes((folder / "0003").read_bytes())
    write_dicom(folder, OTHER, prefix="scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    scan = read(tmp_path)
    assert_same(scan, IMAGE)
    assert (scan.header.age_years, scan.header.sex, scan.header.kvp, scan.notes) == (61, "F", 100, ())
    assert_same(read(folder / "0005"), IMAGE)


def test_a_tilted_gantry_gives_a_sheared_grid(tmp_path):
    affine = IMAGE.affine.copy()
    affine[1, 2] = 0.6
    assert_same(read(write_dicom(tmp_path, Image(IMAGE.voxels, affine))), Image(IMAGE.voxels, affine))


def test_acquisitions_over_one_region_are_told_apart(tmp_path):
    write_dicom(tmp_path, OTHER, prefix="a", AcquisitionNumber=1)
    write_dicom(tmp_path, IMAGE, prefix="b", AcquisitionNumber=2)
    assert_same(read(tmp_path), IMAGE)
    assert read(tmp_path).notes[0].startswith("Used series 2 acquisition 2")
    assert_same(read(tmp_path, acquisition=1), OTHER)


def test_acquisitions_that_follow_one_another_are_one_scan(tmp_path):
    write_dicom(tmp_path, IMAGE, skip=range(10), AcquisitionNumber=1)
    write_dicom(tmp_path, IMAGE, skip=range(10, 20), AcquisitionNumber=2)
    assert_same(read(tmp_path), IMAGE)


def test_phases_that_nothing_tells_apart_are_refused(tmp_path):
    write_dicom(tmp_path, OTHER, prefix="a")
    with pytest.raises(InputError, match="share one position"):
        read(write_dicom(tmp_path, IMAGE))


def test_the_latest_study_is_used_unless_another_is_asked_for(tmp_path):
    write_dicom(tmp_path / "new", IMAGE)
    write_dicom(
        tmp_path / "old", OTHER, StudyInstanceUID="1.9", SeriesInstanceUID="1.9.1", StudyDate="20200101", SeriesNumber=7
    )
    assert_same(read(tmp_path), IMAGE)
    assert_same(read(tmp_path, "1.9.1"), OTHER)
    assert_same(read(tmp_path, "7"), OTHER)
    with pytest.raises(InputError, match=r"No CT series fits.*1\.9\.1"):
        read(tmp_path, "8")


def test_two_patients_are_refused_without_naming_them(tmp_path):
    write_dicom(tmp_path / "a", IMAGE)
    write_dicom(tmp_path / "b", OTHER, PatientID="P2", SeriesInstanceUID="1.9.1")
    with pytest.raises(InputError, match="more than one patient") as refusal:
        read(tmp_path)
    assert "Quillfeather" not in str(refusal.value)


def test_a_narrow_gap_is_bridged_and_a_wide_one_is_air(tmp_path):
    scan = read(write_dicom(tmp_path, IMAGE, skip=[3, 10, 11, 12]))
    np.testing.assert_allclose(scan.image.voxels[3], IMAGE.voxels[[2, 4]].mean(0), atol=0.51)
    assert np.all(scan.image.voxels[10:13] == OUTSIDE_HU)
    np.testing.assert_array_equal(scan.image.voxels[13:], IMAGE.voxels[13:])
    assert len(scan.notes) == 2


@pytest.mark.parametrize("lost", [2, 1500, 3300])
def test_a_truncated_slice_is_never_read_as_data(tmp_path, lost):
    path = write_dicom(tmp_path, IMAGE) / "0007"
    path.write_bytes(path.read_bytes()[:-lost])
    scan = read(tmp_path)
    np.testing.assert_allclose(scan.image.voxels[13], IMAGE.voxels[[12, 14]].mean(0), atol=0.51)
    assert "damaged" in scan.notes[0]


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
def test_a_truncated_file_is_refused(tmp_path, name):
    path = save(IMAGE, tmp_path / name)
    path.write_bytes(path.read_bytes()[:-9000])
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        ({"ImageType": ["DERIVED", "SECONDARY", "MIP"]}, "intensity projection"),
        ({"SeriesDescription": "Abdomen vnc 3.0"}, "virtual non-contrast"),
        ({"SeriesDescription": "GSI 70keV"}, "monoenergetic"),
        ({"FilterType": "SN_DE"}, "tin-filtered"),
    ],
)
def test_series_with_altered_hu_are_passed_over_or_refused(tmp_path, tags, kind):
    write_dicom(tmp_path, OTHER, prefix="x", SeriesInstanceUID="1.9", **tags)
    with pytest.raises(InputError, match=kind):
        read(tmp_path)
    write_dicom(tmp_path, IMAGE, SeriesDescription="Routine abdomen", ImageType=["DERIVED", "SECONDARY"])
    assert_same(read(tmp_path), IMAGE)


def test_mri_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="No DICOM series"):
        read(tmp_path)
    with pytest.raises(InputError, match="MR images and no CT"):
        read(write_dicom(tmp_path, IMAGE, Modality="MR"))


def test_a_time_series_is_refused_and_one_time_point_is_read(tmp_path):
    sitk.WriteImage(sitk.JoinSeries([IMAGE.to_sitk()]), str(tmp_path / "one.nrrd"))
    sitk.WriteImage(sitk.JoinSeries([IMAGE.to_sitk()] * 2), str(tmp_path / "two.nii"))
    assert_same(read(tmp_path / "one.nrrd"), IMAGE)
    with pytest.raises(InputError, match="not one 3D volume"):
        read(tmp_path / "two.nii")


def test_a_header_past_the_size_limit_is_refused_unread(tmp_path):
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 2000 2000 2000\nendian: little\nencoding: raw\n\n"
    )
    with pytest.raises(InputError, match="the limit is"):
        read(tmp_path / "a.nrrd")


@pytest.mark.parametrize(
    ("tags", "age"),
    [
        ({"age": "049Y"}, 49),
        ({"age": "49"}, 49),
        ({"age": "018M"}, 1.5),
        ({"age": "000Y"}, None),
        ({"birth_date": "19600302", "date": "20240301"}, 63),
        ({"birth_date": "1960.03.01", "date": "2024-03-01"}, 64),
        ({"birth_date": "19000101", "date": "20000301"}, None),
        ({}, None),
    ],
)
def test_age_is_read_and_never_invented(tags, age):
    assert Header.from_tags(dict.fromkeys(TAGS, "") | tags).age_years == age
