import pytest

from osteoglia.glioma.names import sequence_named, sequences_named

NAMES = {
    "t1": [
        "t1.nii.gz",
        "BraTS-GLI-00001-000-t1n.nii.gz",
        "Brats18_2013_2_1_t1.nii",
        "sub-01_T1w.nii.gz",
        "Ax T1 FLAIR",
        "t1_mprage_sag_p2_iso",
        "AX T1 PRE GD",
        "T1 w/o contrast",
        "patient_C_t1.nii",
        "post_op_t1.nii",
    ],
    "t1c": [
        "T1C.NII.GZ",
        "BraTS20_Training_001_t1ce.nii",
        "TCGA-02-0006_1996.08.23_t1Gd.nii.gz",
        "sub-01_ce-gd_T1w.nii.gz",
        "Ax T1 +C",
        "C+ AX FSPGR",
        "t1_se_tra_KM",
        "AX T1 POST",
        "T1W_SE gado",
        "preop_t1c.nii",
        "pre_op_t1ce.nii",
    ],
    "t2": ["t2.nrrd", "BraTS-SSA-00002-000-t2w.nii.gz", "t2_tse_tra", "AxT2 PROPELLER", "case_t1_t2.nii"],
    "flair": [
        "flair.nii.gz",
        "BraTS-GLI-00001-000-t2f.nii.gz",
        "Ax T2 FLAIR",
        "t2_tirm_tra_dark-fluid",
        "T2W_FLAIR",
        "sub-01_FLAIR.nii.gz",
        "FLAIR +C",
        "AxFLAIR",
    ],
    None: ["seg.nii.gz", "flair_mask.nii", "tumour.nii.gz", "Ax T2* GRE", "ep2d_diff ADC", "T1 SUB", "t10.nii", ""],
}


@pytest.mark.parametrize(("name", "sequence"), [(name, key) for key, names in NAMES.items() for name in names])
def test_a_name_gives_its_sequence(name, sequence):
    assert sequence_named(name) == sequence


def test_a_contrast_agent_in_the_header_marks_only_a_t1_that_is_not_called_plain():
    assert [sequence_named(name, True) for name in ("AX T1", "AX T1 PRE", "AX T2")] == ["t1c", "t1", "t2"]


def test_a_cases_own_name_is_not_read_as_a_sequences():
    assert sequences_named(["Post_Swan_t1.nii", "Post_Swan_flair.nii", "Post_Swan_seg.nii"]) == ["t1", "flair", None]
    assert sequences_named(["t1_pre.nii", "t1_post.nii"]) == ["t1", "t1c"]
