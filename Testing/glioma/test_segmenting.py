import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from raw_studies import write_study
from scans import reoriented, save, with_values, write_dicom

from osteoglia.cli.main import main
from osteoglia.errors import InputError
from osteoglia.glioma.pipeline import analyse, segment_glioma
from osteoglia.glioma.prepare import prepare
from osteoglia.glioma.regions import SEQUENCES
from osteoglia.glioma.study import Study, read_study
from osteoglia.imaging.files import read_image
from osteoglia.imaging.frames import on_grid, same_grid
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan


def study_of(images, names=SEQUENCES):
    return Study({name: Scan(images[name]) for name in names if name in images})


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def shifted(image, mm):
    matrix = np.eye(4)
    matrix[:3, 3] = mm
    return image.moved(matrix)


def test_an_unseen_case_matches_the_experts(analysis, unseen):
    ours, theirs = analysis.tumour.labels.voxels, unseen.read_mask().voxels
    assert dice(ours > 0, theirs > 0) > 0.85
    assert dice(np.isin(ours, (1, 3)), np.isin(theirs, (1, 4))) > 0.8
    assert dice(ours == 3, theirs == 4) > 0.75
    assert not analysis.result.needs_review
    assert not any(record.had_skull or record.moved_mm for record in analysis.result.sequences.values())


def test_the_command_writes_its_files_without_torch_or_the_patients_name(unseen, images, analysis, tmp_path):
    folder = tmp_path / "Quillfeather 名前"
    folder.mkdir()
    for name, suffix in zip(SEQUENCES, ("t1n", "t1c", "t2w", "t2f"), strict=True):
        (folder / f"Quillfeather-{suffix}.nii.gz").symlink_to(unseen.folder / f"{name}.nii.gz")
    code = "import sys; sys.modules['torch'] = None; from osteoglia.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "glioma", "segment", folder, "-o", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    text = (tmp_path / "out" / "result.json").read_text()
    mask = read_image(tmp_path / "out" / "tumour.nii.gz")
    assert same_grid(mask, images["flair"])
    assert np.array_equal(mask.voxels, analysis.tumour.labels.voxels)
    assert json.loads(text)["volumes_ml"]["enhancing"] == pytest.approx(np.sum(mask.voxels == 3) / 1000, abs=0.01)
    assert "before surgery" in text and "15 mL" in done.stdout
    assert "Quillfeather" not in text + done.stdout + done.stderr
    assert (tmp_path / "out" / "overview.png").stat().st_size > 10_000


def test_axes_and_units_do_not_matter(images, analysis, glioma_models):
    changed = {
        name: reoriented(with_values(image, image.voxels * np.float32(0.001 * 30**n)), axes)
        for n, ((name, image), axes) in enumerate(zip(images.items(), ("RAS", "LPS", "SPL", "RAI"), strict=True))
    }
    labels = analyse(study_of(changed), glioma_models).tumour.labels
    assert same_grid(labels, changed["flair"])
    assert dice(reoriented(labels, "LPS").voxels > 0, analysis.tumour.labels.voxels > 0) > 0.995


def test_images_that_another_tool_normalised_give_the_same_tumour(images, analysis, glioma_models):
    def scored(image):
        brain = image.voxels[image.voxels != 0]
        return with_values(image, np.where(image.voxels != 0, (image.voxels - brain.mean()) / brain.std(), 0))

    result = analyse(study_of({n: scored(i) for n, i in images.items()}), glioma_models, trust_names=True).result
    assert result.volumes_ml == pytest.approx(analysis.result.volumes_ml, rel=0.06)


@pytest.mark.parametrize(
    ("names", "unjudged"), [(["flair"], {"core", "enhancing"}), (["t2"], {"core", "enhancing"}), (["t1c"], {"whole"})]
)
def test_missing_sequences_leave_their_regions_null(images, analysis, glioma_models, names, unjudged):
    result = analyse(study_of(images, names), glioma_models).result
    assert {region for region, ml in result.volumes_ml.items() if ml is None} == unjudged
    for region in set(result.volumes_ml) - unjudged:
        assert result.volumes_ml[region] == pytest.approx(analysis.result.volumes_ml[region], rel=0.25)
    assert sum("cannot be judged" in warning for warning in result.warnings) == len(unjudged)


def test_a_raw_study_is_aligned_stripped_and_answered_on_the_flairs_grid(raw, glioma_models):
    images, motions = raw
    found = analyse(study_of(images), glioma_models)
    assert same_grid(found.tumour.labels, images["flair"])
    assert dice(found.tumour.labels.voxels > 0, images["seg"].voxels > 0) > 0.85
    corners = np.c_[found.prepared.brain.corners_mm, np.ones(8)]
    for name, motion in motions.items():
        error = found.prepared.motions[name] @ motion @ np.linalg.inv(motions["flair"]) - np.eye(4)
        assert np.linalg.norm(corners @ error.T, axis=1).mean() < 1.5, name
    kept = on_grid(found.prepared.brain, images["seg"])[images["seg"].voxels > 0]
    assert np.mean(kept > 0.5) > 0.99


def test_a_real_head_without_a_tumour_gives_no_confident_one(data, glioma_models):
    result = segment_glioma(data / "head" / "patient01-study1", models=glioma_models)
    assert result.volumes_ml["whole"] < 5 or result.needs_review
    assert 1100 < result.brain_ml < 1700
    assert all(record.had_skull and record.moved_mm < 4 for record in result.sequences.values())


def test_a_tumour_that_leaves_the_scan_needs_review(images, unseen, glioma_models):
    top = int(np.median(np.nonzero(unseen.read_mask().voxels)[0])) + 10
    cut = images["flair"].cropped((slice(0, top), slice(0, None), slice(0, None)))
    result = analyse(study_of({"flair": cut}), glioma_models).result
    assert result.needs_review
    assert any("reaches the edge" in warning for warning in result.warnings)


@pytest.mark.parametrize("pair", [("t1", "t1c"), ("t2", "flair"), ("t1", "flair"), ("t1c", "t2")])
def test_swapped_sequences_are_caught(images, glioma_models, pair):
    swapped = study_of(images | {pair[0]: images[pair[1]], pair[1]: images[pair[0]]})
    with pytest.raises(InputError, match="swapped"):
        prepare(swapped, glioma_models.head)
    if pair == ("t2", "flair"):
        assert "swapped" in prepare(swapped, glioma_models.head, trust_names=True).doubts[0]


def test_what_is_no_study_is_refused(images, raw, real_scan, glioma_models):
    flair, ct = raw[0]["flair"], real_scan("crlm-1006")[0].image
    noise = np.random.default_rng(0).uniform(0, 100, flair.voxels.shape)
    for given, cause in [
        ({"flair": with_values(flair, flair.voxels * 0)}, "empty"),
        ({"flair": ct}, "is a CT"),
        ({"flair": with_values(ct, ct.voxels.clip(-1024) + 1024)}, "No brain|as a CT|no head"),
        ({"flair": with_values(flair, noise)}, "No brain"),
        ({"flair": Image(flair.voxels, np.eye(4) * [0.1, 0.1, 1, 1])}, "No brain"),
        ({"flair": flair, "t2": shifted(raw[0]["t2"], (0, 0, 300))}, "do not overlap"),
        ({"flair": flair, "t1": raw[0]["t1"], "t1c": raw[0]["t1"]}, "same image"),
        ({"t1": images["t1"]}, "Add a FLAIR"),
    ]:
        with pytest.raises(InputError, match=cause):
            prepare(study_of(given), glioma_models.head)


@pytest.mark.parametrize("order", [SEQUENCES, ("flair", "t1", "t1c", "t2")])
def test_numbered_files_are_bound_by_their_listing_or_their_looks(unseen, images, glioma_models, tmp_path, order):
    for number, name in enumerate(order):
        (tmp_path / f"case_{number:04}.nii.gz").symlink_to(unseen.folder / f"{name}.nii.gz")
    by_looks = prepare(read_study(tmp_path), glioma_models.head).study
    titles = {"t1": "T1w", "t1c": "t1gd", "t2": "T2w", "flair": "FLAIR"}
    (tmp_path / "dataset.json").write_text(json.dumps({"channel_names": dict(enumerate(map(titles.get, order)))}))
    for study in (by_looks, read_study(tmp_path)):
        assert all(np.array_equal(study.scans[name].image.voxels, images[name].voxels) for name in SEQUENCES)


@pytest.mark.parametrize(("join", "file"), [(sitk.JoinSeries, "all.nii"), (sitk.Compose, "all.nrrd")])
def test_a_4d_file_needs_its_order(images, tmp_path, join, file):
    sitk.WriteImage(join([images[name].to_sitk() for name in ("flair", "t1c")]), str(tmp_path / file))
    with pytest.raises(InputError, match="--order"):
        read_study(tmp_path / file)
    study = read_study(tmp_path / file, order=["FLAIR", "T1ce"])
    assert same_grid(study.scans["t1c"].image, images["t1c"])
    assert np.array_equal(study.scans["t1c"].image.voxels, images["t1c"].voxels)


def test_a_dicom_study_is_bound_by_its_descriptions(raw, tmp_path):
    images = raw[0]
    series = [
        ("t2", "ep2d_diff_ADC", {}),
        ("t1", "t1_se_tra", {}),
        ("t1c", "t1_se_tra", {"ContrastBolusAgent": "Gadovist"}),
        ("t2", "t2_tse_tra", {}),
        ("flair", "t2_tirm_tra_dark-fluid", {}),
        ("t2", "t2_tirm_tra_dark-fluid", {"StudyDate": "20200101", "StudyInstanceUID": "1.2.4"}),
    ]
    for n, (name, description, tags) in enumerate(series, 1):
        uids = {"SeriesInstanceUID": f"1.2.3.{n}", "SeriesNumber": n, "SeriesDescription": description}
        write_dicom(tmp_path / str(n), images[name], Modality="MR", **uids, **tags)
    study = read_study(tmp_path)
    assert {name: scan.header.series_number for name, scan in study.scans.items()} == dict(
        zip(SEQUENCES, (2, 3, 4, 5), strict=True)
    )
    assert np.array_equal(study.scans["flair"].image.voxels, images["flair"].voxels)
    assert read_study(tmp_path, {"t2": "1"}).scans["t2"].header.series_number == 1
    write_dicom(tmp_path / "other", images["t2"], Modality="MR", PatientID="P2")
    with pytest.raises(InputError, match="more than one patient"):
        read_study(tmp_path)


def test_two_files_for_one_sequence_are_not_chosen_between(raw, tmp_path):
    folder = write_study({"a_flair": raw[0]["flair"], "b_FLAIR": raw[0]["t2"]}, tmp_path / "study")
    with pytest.raises(InputError, match="Several files"):
        read_study(folder)
    assert list(read_study(folder, {"flair": folder / "a_flair.nii.gz"}).scans) == ["flair"]


def test_a_corrected_mask_is_measured_and_never_replaced(unseen, tmp_path, capsys):
    command = ["glioma", "segment", "--flair", str(unseen.folder / "flair.nii.gz"), "-o", str(tmp_path)]
    assert main(command) == 0
    mask = read_image(tmp_path / "tumour.nii.gz")
    mask.voxels[:80] = 0
    edited = save(mask, tmp_path / "tumour.nii.gz").read_bytes()
    assert main(command) == 2
    assert "holds corrections" in capsys.readouterr().err
    assert main([*command, "--mask", str(tmp_path / "tumour.nii.gz")]) == 0
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["volumes_ml"]["whole"] == pytest.approx(np.count_nonzero(mask.voxels) / 1000, abs=0.01)
    assert result["corrected"]
    assert main(command) == 2
    assert (tmp_path / "tumour.nii.gz").read_bytes() == edited
