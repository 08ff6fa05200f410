import csv
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pypdf
import pytest
from scans import between, save, with_values, write_dicom

from osteoglia.bone.pipeline import estimate_bone_density
from osteoglia.cli.main import main
from osteoglia.cohort.item import CaseFolder
from osteoglia.cohort.run import run_batch
from osteoglia.errors import InputError
from osteoglia.models.card import SHIPPED

COMMAND = [sys.executable, "-m", "osteoglia", "bone", "batch"]


@pytest.fixture(scope="module")
def ct(phantom):
    return with_values(phantom.image, np.rint(phantom.image.voxels).astype(np.int16))


@pytest.fixture(scope="module")
def tree(ct, tmp_path_factory):
    """Two patients in one folder, a study in two folders, an MRI, a zip, a NIfTI file, and one that is damaged."""
    root = tmp_path_factory.mktemp("Zoë 患者")
    write_dicom(root / "mixed", ct, prefix="a", PatientID="Quillfeather1", StudyInstanceUID="1.77.1", KVP=120)
    write_dicom(root / "mixed", ct, prefix="b", PatientID="=1+1", StudyInstanceUID="1.77.2", SliceThickness=7)
    half = len(ct.voxels) // 2
    write_dicom(root / "<b>" / "upper", ct, skip=range(half), StudyInstanceUID="1.77.3")
    write_dicom(root / "<b>" / "lower", ct, skip=range(half, 2 * half + 1), StudyInstanceUID="1.77.3")
    write_dicom(root / "mri", between(ct, high_mm=ct.corners_mm[:, 2].min() + 9), Modality="MR")
    shutil.make_archive(root / "disc", "zip", root / "<b>")
    save(ct, root / "Quillfeather.nii")
    save(ct, root / "Quillfeather_seg.nii")
    (root / "cut.nii").write_bytes((root / "Quillfeather.nii").read_bytes()[:9000])
    (root / "notes.txt").write_text("hello")
    return root


@pytest.fixture(scope="module")
def clean(tree, tmp_path_factory):
    output = tmp_path_factory.mktemp("clean")
    assert main(["bone", "batch", str(tree), "-o", str(output)]) == 0
    return output


def table(output):
    return list(csv.DictReader((output / "results.csv").read_text("utf-8").splitlines()))


def with_salt_of(clean, output):
    (output / "private").mkdir(parents=True)
    shutil.copy(clean / "private" / "salt", output / "private")
    return output


def computed(kind, source, output, **options):
    told = []
    rows = run_batch(kind, source, output, watch=told.append, **options)
    return rows, sum(progress.seconds_left is not None for progress in told)


def test_each_study_has_a_row_with_the_single_commands_numbers(tree, clean, models):
    rows = table(clean)
    assert [(row["case"], row["status"], row["reason"]) for row in rows] == [
        ("<b>", "ok", ""),
        ("Quillfeather.nii", "ok", ""),
        ("cut.nii", "refused", "damaged"),
        ("disc.zip", "ok", ""),
        ("mixed", "needs_review", ""),
        ("mixed", "ok", ""),
        ("mri", "refused", "wrong_modality"),
    ]
    alone = estimate_bone_density(tree / "<b>", models=models)
    assert float(rows[0]["bmd_g_cm2"]) == alone.spine.bmd_g_cm2 == float(rows[3]["bmd_g_cm2"])
    last = rows[5]
    assert (last["patient"], last["study_uid"], last["series_uid"], last["date"], last["kvp"]) == (
        "Quillfeather1",
        "1.77.1",
        "1.2.3.2",
        "2024-03-01",
        "120.0",
    )
    assert not [path for path in clean.rglob("*") if "Quillfeather" in path.name]


def test_text_stays_text_and_doubtful_cases_come_first(clean):
    assert table(clean)[4]["patient"] == "'=1+1"
    page = (clean / "gallery" / "index.html").read_text("utf-8")
    assert "<h2>&lt;b&gt; ok" in page and "<h2><b>" not in page
    assert page.index("needs review") < page.index("refused damaged") < page.index("<h2>disc.zip")


def test_only_what_changed_is_computed_again(ct, tmp_path):
    for name in "ab":
        save(ct, tmp_path / f"{name}.nii")
    (tmp_path / "list.csv").write_text(
        "Cohort;;\n\nCase;CT;Age;Sex\n=1+1;a.nii;61,5;female\n;;;\nb;b.nii;;\nc;c.nii;;\n"
    )

    def again(**options):
        return computed("bone", tmp_path / "list.csv", tmp_path / "out", **options)

    first, count = again()
    assert (count, first[0]["age"], first[0]["sex"], first[2]["reason"]) == (3, 61.5, "F", "missing")
    assert again() == (first, 0)

    folder = CaseFolder(tmp_path / "out" / "cases" / first[0]["key"])
    points = json.loads((folder.path / "centres.mrk.json").read_text())
    del points["markups"][0]["controlPoints"][3]
    (folder.path / "centres.mrk.json").write_text(edited := json.dumps(points))
    folder.set_review({"exclude": "L1"}, reviewed=True)
    rows, count = again()
    assert (count, rows[0]["levels"], rows[0]["corrections"]) == (1, "L2 L3", "centres exclude:L1")
    assert (rows[0]["status"], again()[1]) == ("reviewed", 0)

    (folder.path / "centres.mrk.json").write_text(edited + " ")
    assert folder.review()["basis"] is None
    (folder.path / "centres.mrk.json").write_text(edited)

    (tmp_path / "b.nii").write_bytes(b"no image")
    rows, count = again()
    assert (count, rows[1]["reason"]) == (1, "damaged")
    assert not (tmp_path / "out" / "cases" / rows[1]["key"] / "report.pdf").exists()

    card = shutil.copytree(SHIPPED / "bone" / "regressor", tmp_path / "model") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"id": "other"}))
    rows, count = again(model=tmp_path / "model")
    assert (count, rows[0]["status"], rows[0]["levels"]) == (3, "ok", "L2 L3")
    assert (folder.path / "centres.mrk.json").read_text() == edited


def test_pseudonyms_leave_no_identifier_in_the_output(tree, clean, tmp_path):
    rows = run_batch("bone", tree, tmp_path, pseudonymize=True)
    assert [row["trabecular_hu"] or "" for row in rows] == [int(r["trabecular_hu"] or 0) or "" for r in table(clean)]
    assert rows[0]["patient"] == rows[3]["patient"] != rows[5]["patient"]
    for path in tmp_path.rglob("*.*"):
        if path.suffix not in (".png", ".nrrd"):
            text = pypdf.PdfReader(path).pages[0].extract_text() if path.suffix == ".pdf" else path.read_text("utf-8")
            assert not [word for word in ("Quillfeather", "1.77.", "1.2.3.2", "2024-03-01", "Zoë") if word in text]
    assert CaseFolder(tmp_path / "cases" / rows[1]["key"]).source()[1].name == "Quillfeather.nii"
    for output, pseudonymize in ((tmp_path, False), (clean, True)):
        with pytest.raises(InputError, match="another kind"):
            run_batch("bone", tree, output, pseudonymize=pseudonymize)


def test_a_batch_killed_at_random_moments_ends_as_a_clean_one(tree, clean, tmp_path):
    output, moments = with_salt_of(clean, tmp_path / "out"), random.Random(0)
    for written in (0, 1, 3):
        with subprocess.Popen([*COMMAND, tree, "-o", output], stderr=subprocess.DEVNULL) as batch:
            while len(list(output.glob("cases/*"))) <= written and batch.poll() is None:
                time.sleep(0.005)
            time.sleep(moments.uniform(0, 0.2))
            lanes = psutil.Process(batch.pid).children() if batch.poll() is None else []
            batch.kill()
        alive = psutil.wait_procs(lanes, timeout=3)[1]
        assert all(lane.status() == psutil.STATUS_ZOMBIE for lane in alive)
    run_batch("bone", tree, output)
    assert table(output) == table(clean)
    assert {p.relative_to(output) for p in output.rglob("*")} == {p.relative_to(clean) for p in clean.rglob("*")}


@pytest.mark.parametrize(("harm", "failures"), [(signal.SIGKILL, []), (signal.SIGSTOP, ["timed_out"])])
def test_a_dead_or_hung_worker_does_not_stop_the_rest(ct, tmp_path, harm, failures):
    for name in "abc":
        save(ct, tmp_path / f"{name}.nii")

    def strike(progress):
        if progress.done == 1:
            for lane in psutil.Process().children():
                if lane.status() != psutil.STATUS_ZOMBIE and "osteoglia.cohort.lanes" in lane.cmdline():
                    lane.send_signal(harm)

    rows = run_batch("bone", tmp_path, tmp_path / "out", workers=1, timeout_seconds=12, watch=strike)
    assert [row["reason"] for row in rows if row["status"] != "ok"] == failures
    rows, count = computed("bone", tmp_path, tmp_path / "out")
    assert (count, {row["status"] for row in rows}) == (len(failures), {"ok"})


def test_a_cluster_gives_the_same_table_when_a_worker_is_killed(tree, clean, tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        killed = []

        def strike(progress):
            if progress.stage == "Cases" and progress.done == 1:
                killed.append(cluster.workers[0].pid)
                os.kill(killed[0], signal.SIGKILL)

        output = with_salt_of(clean, tmp_path / "out")
        run_batch("bone", tree, output, scheduler=cluster.scheduler_address, watch=strike)
    assert killed and table(output) == table(clean)


def test_every_ct_folder_gives_a_result_or_a_right_refusal(data, tmp_path):
    rows = run_batch("bone", data / "ct", tmp_path)
    refused = {(row["case"].split("/")[0], row["date"]): row["reason"] for row in rows if row["reason"]}
    # The first patient's folder also holds a chest and a neck, and the others were clipped to a window.
    expected = {("acrin-flt-001", date): "no_spine" for date in ("1960-01-01", "1960-03-05")}
    expected |= {(f"ts-{name}-windowed", None): "not_hu" for name in ("s0011", "s0327")}
    assert len(rows) >= 3 and refused.items() <= expected.items()
    assert not [row for row in rows if "windowed" in row["case"] and not row["reason"]]


def test_glioma_cases_are_found_by_folder_and_by_name(glioma_cases, tmp_path):
    source = glioma_cases["TCGA-02-0047"].folder
    names = ["a/flair", "a/t1c", "a/seg", "flat/p1_flair", "flat/p1_t1c", "flat/p2_flair", "flat/p3_t1"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Path(f"{tmp_path / name}.nii.gz").symlink_to(source / f"{name.split('/')[1].split('_')[-1]}.nii.gz")
    rows = run_batch("glioma", tmp_path, tmp_path / "out")
    assert [(row["case"], row["sequences"], row["reason"]) for row in rows] == [
        ("a", "t1c flair", ""),
        ("flat/p1", "t1c flair", ""),
        ("flat/p2", "flair", ""),
        ("flat/p3", None, "sequence_missing"),
    ]
    assert rows[0]["core_ml"] == rows[1]["core_ml"] > 10 and rows[2]["core_ml"] is None
    assert computed("glioma", tmp_path, tmp_path / "out") == (rows, 0)
