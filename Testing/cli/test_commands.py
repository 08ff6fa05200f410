import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from pypdf import PdfReader
from scans import between, save, with_blob, write_dicom

from osteoglia.bone import pipeline
from osteoglia.cli.main import main

FILES = {"result.json", "report.pdf", "overview.png", "centres.mrk.json", "vertebrae.seg.nrrd"}
WITHOUT_TRAINING_PACKAGES = """
import runpy, sys
sys.modules.update(dict.fromkeys(["torch", "monai", "onnx", "scipy", "tqdm"]))
runpy.run_module("osteoglia", run_name="__main__")
"""


@pytest.fixture(scope="module")
def dicom(phantom, tmp_path_factory):
    """A later study of the pelvis alone, and one with the lumbar spine."""
    folder = tmp_path_factory.mktemp("study") / "Quillfeather"
    tags = {
        "PatientAge": "072Y",
        "PatientSex": "M",
        "KVP": 100,
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientID": "\xc4-<b>7",
    }
    write_dicom(
        folder / "a",
        between(phantom.image, high_mm=-112),
        StudyDate="20240302",
        SeriesInstanceUID="1.5",
        SeriesNumber=5,
        StudyInstanceUID="1.4",
        **tags,
    )
    return write_dicom(folder, phantom.image, **tags)


def estimate(ct, out, *more):
    assert main(["bone", "estimate", str(ct), "-o", str(out), *more]) == 0
    return json.loads((out / "result.json").read_text())


def report_text(out):
    (page,) = PdfReader(out / "report.pdf").pages
    return " ".join(page.extract_text().split())


def test_the_demo_runs_without_pytorch_and_says_that_it_is_synthetic(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_TRAINING_PACKAGES, "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
    out = tmp_path / "osteoglia-demo"
    result = json.loads((out / "result.json").read_text())
    assert result["screening"]["trabecular_hu"] == pytest.approx(135, abs=4)
    assert not result["needs_review"]
    assert all("synthetic" in text for text in (run.stdout, report_text(out), result["warnings"][0]))


def test_the_manuals_python_example_runs(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "bone-density.md").read_text()
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    exec(manual.split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out.splitlines()[-1].startswith("low bone density ")
    assert {path.name for path in (tmp_path / "out").iterdir()} == FILES


def test_a_dicom_study_gives_every_file_and_no_name(dicom, tmp_path, capsys):
    result = estimate(dicom, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == FILES
    assert result["format_version"] == 1
    assert result["patient"] == {"age_years": 72, "sex": "M", "postmenopausal": False}
    assert (result["scan"]["kvp"], result["scan"]["series_number"]) == (100, 2)
    text, printed = report_text(tmp_path), capsys.readouterr().out
    assert printed.startswith("Screening: ")
    assert text.index("Screening: ") < text.index(f"{result['spine']['bmd_g_cm2']:.3f}")
    for output in (text, printed, json.dumps(result)):
        assert "Research use only" in output
        assert "surrogate" in output
        assert "Quillfeather" not in output
    with Image.open(tmp_path / "overview.png") as overview:
        assert overview.width == 1000


def test_options_as_people_type_them_override_the_header(dicom, tmp_path):
    result = estimate(
        dicom, tmp_path, "--age", "45,5", "--sex", "female", "--postmenopausal", "--kvp", "120", "--exclude", "l1,L4"
    )
    assert result["patient"] == {"age_years": 45.5, "sex": "F", "postmenopausal": True}
    assert (result["scan"]["kvp_factor"], result["spine"]["levels"]) == (1, ["L2", "L3"])


def test_corrections_find_the_series_that_they_were_made_on(dicom, tmp_path):
    first = estimate(dicom, tmp_path)
    assert estimate(dicom, tmp_path, "--centres", str(tmp_path / "centres.mrk.json"))["spine"] == first["spine"]


def test_cement_heads_the_report(phantom, tmp_path):
    ct = save(with_blob(phantom.image, phantom.centres_mm["L3"], (10, 9, 8), 1600), tmp_path / "ct.nrrd")
    estimate(ct, tmp_path)
    text = report_text(tmp_path)
    assert text.index("suspected cement") < text.index("Screening: not assessable")


def test_a_missing_gpu_falls_back_and_says_so(dicom, tmp_path, monkeypatch):
    monkeypatch.setattr("osteoglia.models.torch_runner.has_cuda", lambda: False)
    result = estimate(dicom, tmp_path, "--device", "cuda")
    assert result["device"] == "cpu"
    assert any("No GPU" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--age", "200"], "age of 200"),
        (["--age", "nan"], "not a number"),
        (["--sex", "x"], "--sex"),
        (["--kvp", "12"], "12 kVp"),
        (["--exclude", "L5"], "not a measured level"),
        (["--postmenopausal"], "male"),
        (["--series", "5"], "No lumbar spine"),
        (["--centres", "nowhere.json"], "does not exist"),
        (["--model", "nowhere"], "no bone model"),
    ],
)
def test_a_refusal_is_one_line_with_status_2_and_no_files(dicom, tmp_path, capsys, more, cause):
    assert main(["bone", "estimate", str(dicom), "-o", str(tmp_path / "out"), *more]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_a_failure_while_writing_leaves_the_earlier_result_whole(dicom, tmp_path, monkeypatch):
    estimate(dicom, tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pipeline, "write_report", disk_full)
    assert main(["bone", "estimate", str(dicom), "-o", str(tmp_path), "--age", "30"]) == 2
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_input_is_never_replaced(phantom, tmp_path, capsys):
    ct = save(phantom.image, tmp_path / "vertebrae.seg.nrrd")
    assert main(["bone", "estimate", str(ct), "-o", str(tmp_path)]) == 2
    assert "input would be replaced" in capsys.readouterr().err
