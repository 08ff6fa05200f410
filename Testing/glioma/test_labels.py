import numpy as np
import pytest
from scans import save, with_values

from osteoglia.errors import InputError
from osteoglia.glioma.cases import Case, read_cases
from osteoglia.glioma.comparison import Comparison, Pair
from osteoglia.glioma.labelled import depth_on, read_labelled
from osteoglia.glioma.labels import Evidence, meanings
from osteoglia.glioma.regions import CONVENTIONS
from osteoglia.imaging.frames import blank
from osteoglia.imaging.image import Image


def relabelled(case, folder, values):
    """With these values for oedema, necrosis and enhancing tumour."""
    folder.mkdir(parents=True)
    for name in ("t1c", "flair"):
        (folder / f"{name}.nii.gz").symlink_to(case.folder / f"{name}.nii.gz")
    mask, table = case.read_mask(), np.zeros(5, np.uint8)
    table[[2, 1, 4]] = values
    save(with_values(mask, table[mask.voxels.astype(int)]), folder / "seg.nii.gz")
    return Case(1, folder.name, folder)


@pytest.mark.parametrize("values", [*CONVENTIONS.values(), (255, 255, 255)])
def test_each_convention_is_told_from_the_images(unseen, glioma_models, tmp_path, values):
    (one,) = read_labelled([relabelled(unseen, tmp_path / "a", values)], glioma_models.head, None)
    true = unseen.read_mask().voxels
    expected = [np.sum(true > 0), 0, 0] if one.is_whole_only else [np.sum(true == value) for value in (2, 1, 4)]
    assert np.bincount(one.depth.voxels.ravel(), minlength=4)[1:].tolist() == expected
    assert one.is_whole_only == (values[0] == 255)


def test_a_mask_that_was_saved_without_its_position_lies_on_the_reference(unseen, glioma_models, tmp_path):
    case, mask = relabelled(unseen, tmp_path / "a", (1, 1, 1)), unseen.read_mask()
    save(Image(mask.voxels, np.eye(4)), case.folder / "seg.nii.gz")
    (one,) = read_labelled([case], glioma_models.head, None)
    assert np.array_equal(one.depth_on(one.grid) > 0, mask.voxels > 0)


def test_a_mask_keeps_its_volume_on_a_finer_grid():
    thick = Image(np.pad(np.full((3, 4, 4), 2, np.uint8), 2), np.diag([1.0, 1, 2, 1]))
    assert np.sum(depth_on(thick, blank(np.eye(4), np.array([8, 8, 14]))) == 2) == 3 * 4 * 4 * 2


def test_a_convention_that_the_images_contradict_is_refused(unseen, glioma_models, tmp_path):
    with pytest.raises(InputError, match="convention is wrong"):
        read_labelled([relabelled(unseen, tmp_path / "a", CONVENTIONS["brats2023"])], glioma_models.head, "msd")


def test_every_bad_case_is_named_at_once(unseen, glioma_models, tmp_path):
    relabelled(unseen, tmp_path / "empty", (0, 0, 0))
    relabelled(unseen, tmp_path / "permuted", (3, 2, 1))
    (relabelled(unseen, tmp_path / "unlabelled", (1, 1, 1)).folder / "seg.nii.gz").unlink()
    with pytest.raises(InputError, match=r"(?s)3 of 3.*empty: .*is empty.*permuted: .*unlabelled: It has 0 files"):
        read_labelled(read_cases(tmp_path), glioma_models.head, "brats2023")


def test_labels_that_the_images_leave_open_are_asked_about():
    unclear, clear = (Evidence(frozenset({1, 2, 3}), outermost, 3) for outermost in (None, 1))
    assert "--labels" in meanings([unclear], [None], None)[0]
    assert meanings([unclear, clear], [None, None], None) == [CONVENTIONS["msd"]] * 2
    assert meanings([unclear], [None], "brats2023") == [CONVENTIONS["brats2023"]]


def test_a_table_is_read_as_people_save_it(tmp_path):
    table = tmp_path / "list.csv"
    table.write_text("\ufeffOur cases;;\n\nCase; Patient ;FLAIR;Seg\na;P1;x\\f.nii;x\\s.nii\n;;;\nb;p1;g.nii;t.nii\n")
    assert [(case.name, case.patient) for case in read_cases(table)] == [("a", "p1"), ("b", "p1")]


@pytest.mark.parametrize(
    ("names", "patients"),
    [
        (["BraTS-GLI-00008-000", "BraTS-GLI-00008-001", "BraTS-GLI-00009-000"], 2),
        (["sub-01_ses-1", "sub-01_ses-2", "p2_2024-01-31", "p2_2024-06-01"], 2),
        (["BRATS_001", "BRATS_002", "TCGA-02-0006", "TCGA-02-0009", "site_20240001", "site_20240002"], 6),
    ],
)
def test_visits_of_one_patient_are_known_by_their_names(tmp_path, names, patients):
    assert len({Case(1, name, tmp_path).patient for name in names}) == patients


def test_splits_are_never_mixed_unasked(data):
    with pytest.raises(InputError, match="--split"):
        read_cases(data / "glioma")


def compared(gains, base=0.8, patients=range(99)):
    cases = enumerate(zip(gains, patients, strict=False))
    return Comparison.of([Pair(n, patient, {"whole": base}, {"whole": base + gain}) for n, (gain, patient) in cases])


def test_only_a_clear_gain_on_enough_patients_is_recommended():
    gains = [0.02, 0.03, 0.04, 0.05, 0.06]
    better = compared(gains)
    assert (better.verdict, better.interval) == ("better", [0.0204, 0.0596])
    others = [
        compared([-gain for gain in gains]),
        compared([0.1, -0.08, 0.05, -0.03, 0.02]),
        compared(gains, patients=[1, 1, 2, 2, 3]),
        compared(gains, base=0.1),
    ]
    assert [other.verdict for other in others] == ["worse", "inconclusive", "inconclusive", "inconclusive"]
    assert all("keep the base model" in other.recommendation for other in others)
