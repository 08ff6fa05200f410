import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from scans import by_level, reasons, reoriented, save

from osteoglia.bone.pipeline import CENTRES, MASKS, RESULT, estimate_bone_density
from osteoglia.errors import InputError


@pytest.fixture(scope="module")
def first_run(phantom, models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    ct = save(reoriented(phantom.image, "RAS"), folder / "ct.nrrd")
    return ct, folder / "out", estimate_bone_density(ct, folder / "out", models=models)


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run[1], tmp_path / "out")


@pytest.fixture
def rerun(first_run, models):
    return lambda output=None, **files: estimate_bone_density(first_run[0], output, models=models, **files)


def edit_points(path, change):
    content = json.loads(path.read_text())
    change(content["markups"][0]["controlPoints"], content["markups"][0])
    path.write_text(json.dumps(content))
    return path


def label_map(out, values):
    """The masks as a plain label map, with L1-L4 given these values."""
    stored = sitk.ReadImage(out / MASKS)
    image = sitk.GetImageFromArray(np.array([0, *values], np.uint8)[sitk.GetArrayFromImage(stored)])
    image.CopyInformation(stored)
    sitk.WriteImage(image, out / "plain.nii.gz")
    return out / "plain.nii.gz"


def numbers(result):
    return [(v.level, v.centre_lps_mm, v.trabecular_hu, v.bmd_g_cm2) for v in result.vertebrae]


def test_masks_are_on_the_scans_grid_and_hold_the_centres(first_run):
    ct, masks = sitk.ReadImage(first_run[0]), sitk.ReadImage(first_run[1] / MASKS)
    assert masks.GetSize() == ct.GetSize()
    assert masks.IsCongruentImageGeometry(ct, 1e-5, 1e-5)
    assert [masks[masks.TransformPhysicalPointToIndex(v.centre_lps_mm)] for v in first_run[2].vertebrae] == [1, 2, 3, 4]


@pytest.mark.parametrize("given", [["centres"], ["masks"], ["centres", "masks"]])
def test_files_read_back_unchanged_give_the_same_numbers(first_run, out, rerun, given):
    files = {"centres": out / CENTRES, "masks": out / MASKS}
    assert numbers(rerun(**{name: files[name] for name in given})) == numbers(first_run[2])


def test_points_in_ras_with_other_spellings_give_the_same_numbers(first_run, out, rerun):
    def respell(points, markup):
        markup["coordinateSystem"] = "RAS"
        for point in points:
            point["position"] = np.multiply(point["position"], (-1, -1, 1)).tolist()
            point["label"] = f" {point['label'].lower()} vertebra"
        points.reverse()
        points.append({"label": "F-1", "positionStatus": "undefined", "position": ""})

    assert numbers(rerun(centres=edit_points(out / CENTRES, respell))) == numbers(first_run[2])


def shift_up(points, _):
    for point, label in zip(points, ["T12", "L1", "L2", "L3"], strict=True):
        point["label"] = label


def test_relabelled_points_move_the_levels(first_run, out, rerun):
    result = rerun(centres=edit_points(out / CENTRES, shift_up))
    assert list(by_level(result)) == ["L1", "L2", "L3"]
    assert by_level(result)["L1"].centre_lps_mm == by_level(first_run[2])["L2"].centre_lps_mm
    with pytest.raises(InputError, match="not in the body of its mask"):
        rerun(centres=out / CENTRES, masks=out / MASKS)


def test_relabelled_masks_move_the_levels(first_run, out, rerun):
    result = rerun(masks=label_map(out, [0, 1, 2, 3]))
    assert list(by_level(result)) == ["L1", "L2", "L3"]
    assert by_level(result)["L1"].centre_lps_mm == pytest.approx(by_level(first_run[2])["L2"].centre_lps_mm, abs=4)


def test_a_cropped_layered_segmentation_is_read_by_name(first_run, out, rerun):
    stored = sitk.ReadImage(out / MASKS)[60:170, 5:120, 50:190]
    layers = sitk.Compose((stored == 1) * 7 + (stored == 3), (stored == 2) + (stored == 4) * 2)
    for n, (name, layer, value) in enumerate([("L4", 1, 2), ("L3", 0, 1), ("L2", 1, 1), ("L1", 0, 7)]):
        for key, text in (("Name", name), ("Layer", layer), ("LabelValue", value)):
            layers.SetMetaData(f"Segment{n}_{key}", str(text))
    sitk.WriteImage(layers, out / "edited.seg.nrrd")
    assert numbers(rerun(masks=out / "edited.seg.nrrd")) == numbers(first_run[2])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda points, _: points[0].update(label="F-1"), "not named for a vertebra"),
        (lambda points, _: points[0].update(label="L2"), "two points for L2"),
        (lambda points, _: points[0].update(position=[0, 0, 900]), "outside the scan"),
        (lambda points, _: points[0].update(position=[0, 20, -70]), "L1 lies below L2"),
        (lambda points, _: points[0].update(position=[0, 45, 150]), "mm apart"),
        (lambda points, _: points[0].update(position="here"), "not a list of labelled points"),
        (lambda points, _: points[0].update(positionStatus="placed"), "not a list of labelled points"),
        (lambda points, _: points.clear(), "no point named"),
    ],
)
def test_bad_points_are_refused_with_the_cause(out, rerun, change, cause):
    with pytest.raises(InputError, match=cause):
        rerun(centres=edit_points(out / CENTRES, change))


@pytest.mark.parametrize(
    ("values", "cause"), [([20, 21, 22, 23], "values 1 to 4"), ([4, 3, 2, 1], "L1 lies below L2"), ([0] * 4, "no mask")]
)
def test_bad_masks_are_refused_with_the_cause(out, rerun, values, cause):
    with pytest.raises(InputError, match=cause):
        rerun(masks=label_map(out, values))


def test_a_point_in_soft_tissue_gets_no_density(out, rerun):
    result = rerun(centres=edit_points(out / CENTRES, lambda points, _: points[0].update(position=[20, -12, 55])))
    assert reasons(result) == {"L1": "mask"}
    assert by_level(result)["L1"].bmd_g_cm2 is None


def test_an_edit_in_the_output_folder_is_never_replaced(out, rerun):
    rerun(out)
    edited = edit_points(out / CENTRES, shift_up).read_bytes()
    for _ in range(2):
        before = (out / RESULT).read_bytes()
        with pytest.raises(InputError, match="holds corrections"):
            rerun(out)
        assert (out / RESULT).read_bytes() == before
        assert len(rerun(out, centres=out / CENTRES).vertebrae) == 3
        assert (out / CENTRES).read_bytes() == edited
    assert sitk.GetArrayFromImage(sitk.ReadImage(out / MASKS)).max() == 3
