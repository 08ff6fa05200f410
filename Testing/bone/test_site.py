import json
import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import openpyxl
import pypdf
import pytest
from scans import with_blob, with_values, write_dicom
from simulated_site import NOISE, OFFSET, SLOPE, write_site

from osteoglia.bone.estimate import Options
from osteoglia.bone.models import BoneModels
from osteoglia.bone.pipeline import analyse, estimate_bone_density
from osteoglia.bone.recipes.run import Choices
from osteoglia.bone.recipes.site import train_on_pairs
from osteoglia.bone.site.calibration import calibrate_on_pairs
from osteoglia.bone.site.dxa import read_dxa
from osteoglia.bone.site.validation import Validation
from osteoglia.cli.main import main
from osteoglia.cohort.pairing import find_pairs
from osteoglia.dates import dates_in
from osteoglia.errors import InputError
from osteoglia.imaging.markups import write_points
from osteoglia.imaging.scan import Scan
from osteoglia.models.card import SHIPPED, Card
from osteoglia.training.job import Job

CLEAN = "id,date,L1,L2,L3,L4\n7,2024-01-31,0.9,1,1.1,1.05\nab,2024-03-02,0.7,0.8,,0.85\n"
SAVED = {
    "a spreadsheet in Europe": "Export;;\n\nPatient ID;Exam Date;L1 BMD;L2 BMD;L3 BMD;L4 BMD;L1 T-score\n"
    "007;31.01.2024;0,900;1,000;1,100;1,050;-1,2\n;;;\nAB;02.03.2024;0,700;0,800;n/a;0,850;-2,9\n",
    "American dates and units": "MRN\tDate\tBMD L1 (g/cm2)\tBMD L2 (g/cm2)\tBMD L3 (g/cm2)\tBMD L4 (g/cm2)\n"
    "7.0\t1/31/24 10:15\t.9\t1\t1.1\t1.05\n ab \tMar 2, 2024\t.7\t.8\t0\t.85\n",
    "a row for each vertebra": "id,date,region,bmd\n7,20240131,L1,0.9\n7,20240131,L2,1\n7,20240131,L3,1.1\n"
    "7,20240131,L4,1.05\n7,20240131,Neck,0.6\nab,45353,l1,0.7\nab,45353,l2,0.8\nab,45353,l4,0.85\n",
}


def facts(path, maker="hologic"):
    exams, problems = read_dxa(path, maker)
    return [(exam.patient, exam.date, exam.bmd_g_cm2) for exam in exams], problems


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("form", SAVED)
def test_a_table_is_read_as_clinics_keep_it(tmp_path, form):
    assert facts(written(tmp_path / "a.csv", SAVED[form])) == facts(written(tmp_path / "b.csv", CLEAN))


def test_excel_is_read(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet()
    for row in (["Our DXA"], ["ID", "Date", "L1", "L2", "L3", "L4"], [7, date(2024, 1, 31), 0.9, 1, 1.1, 1.05]):
        sheet.append(row)
    sheet.append(["ab", date(2024, 3, 2), 0.7, 0.8, None, 0.85])
    book.save(tmp_path / "a.xlsx")
    assert facts(tmp_path / "a.xlsx") == facts(written(tmp_path / "b.csv", CLEAN))


def test_lunar_is_brought_to_hologics_scale_and_never_guessed(tmp_path):
    table = written(tmp_path / "a.csv", "id,L1-L4\n1,1.1305\n")
    assert facts(table, "lunar")[0][0][2] == pytest.approx({"total": 1})
    with pytest.raises(InputError, match="Hologic or Lunar"):
        read_dxa(table)


def test_bad_rows_are_listed(tmp_path):
    table = "id,L1,L2,L3,L4,total\n1,912,1,1,1,1\n2,-2.5,,,,\n3,x,,,,\n,1,1,1,1,1\n5,1,1,1,1,0.6\n6,1,,,,\n6,0.9,,,,\n"
    exams, problems = facts(written(tmp_path / "a.csv", table))
    assert exams == []
    assert [problem.split()[1] for problem in problems] == ["1", "2", "3", "4", "5", "6"]


def test_dates_that_can_be_read_two_ways_are_asked_about():
    with pytest.raises(InputError, match="--dates"):
        dates_in(["01/02/2024", "03/04/2024"])
    assert dates_in(["01/02/2024", ""], "mdy") == [date(2024, 1, 2), None]
    with pytest.raises(InputError, match="Row 2"):
        dates_in(["13/02/2024", "02/13/2024"])


@pytest.fixture(scope="module")
def site(real_scan, models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_site([real_scan(name)[0] for name in ("kits00000-noncontrast", "tcga-ay-4070a")], folder, models, 24)
    with (folder / "dxa.csv").open("a") as table:
        table.write("99,Hologic,1,1,1,1\n")
    return folder


@pytest.fixture(scope="module")
def pairs(site):
    found, problems = find_pairs(site / "scans", site / "dxa.csv", with_images=True)
    assert "Row 25 matches no scan by its id." in problems
    assert len(found) >= 20
    return found


def test_calibration_recovers_a_simulated_site(site, pairs, models, tmp_path):
    validation = calibrate_on_pairs(pairs, tmp_path, models)
    new = BoneModels(tmp_path)
    line, scores = new.regressor.card.training["line"], json.loads((tmp_path / "regressor/validation.json").read_text())
    for value in (0.8, 1.2):
        assert line["slope"] * value + line["offset"] == pytest.approx(SLOPE * value + OFFSET, abs=NOISE)
    assert validation.verdict == "better than before"
    assert scores["new"]["subject"]["mae_g_cm2"]["value"] < 1.2 * NOISE < scores["old"]["subject"]["mae_g_cm2"]["value"]
    assert "sensitivity" in pypdf.PdfReader(tmp_path / "regressor/validation.pdf").pages[0].extract_text()

    scan = site / "scans" / "0001.nrrd"
    before, after = (estimate_bone_density(scan, None, Options(age=70), models=own) for own in (models, new))
    assert after.spine.bmd_g_cm2 == pytest.approx(line["slope"] * before.spine.bmd_g_cm2 + line["offset"], abs=0.002)
    assert "held-out patients" in after.spine.basis and after.screening == before.screening
    assert np.ptp(after.spine.t_score_interval) < np.ptp(before.spine.t_score_interval) / 2


def test_a_calibration_keeps_the_sites_other_models(pairs, tmp_path):
    shutil.copytree(SHIPPED / "bone" / "segmenter", tmp_path / "old" / "segmenter")
    calibrate_on_pairs(pairs, tmp_path / "new", BoneModels(tmp_path / "old"))
    assert sorted(BoneModels(tmp_path / "new").own_folders) == ["bone regressor", "bone segmenter"]


def test_a_model_that_gives_an_implausible_density_gets_no_category(phantom, tmp_path):
    own = shutil.copytree(SHIPPED / "bone" / "regressor", tmp_path / "regressor")
    card = Card.read(own)
    replace(card, training=card.training | {"line": {"slope": 3, "offset": 0}}).write(own)
    result = analyse(Scan(phantom.image), BoneModels(own), Options(age=70)).result
    assert result.needs_review and result.spine.category is None


def test_totals_alone_calibrate_too(pairs, models, tmp_path):
    totals = [replace(pair, dxa={"total": pair.dxa_total}) for pair in pairs if len(pair.old) == 4]
    validation = calibrate_on_pairs(totals, tmp_path, models)
    assert (validation.verdict, list(validation.points)) == ("better than before", ["subject"])


def test_fine_tuning_recovers_a_simulated_site(pairs, models, tmp_path):
    validation = train_on_pairs(pairs, Job(tmp_path / "regressor", effort=0.05), models, Choices())
    assert validation.verdict == "better than before"
    assert validation.scores["new"]["subject"]["mae_g_cm2"]["value"] < 1.3 * NOISE
    card = BoneModels(tmp_path).regressor.card
    assert not any(card.has_seen(patient) for patient in validation.points["subject"].patient)
    assert sum(card.has_seen(pair.patient) for pair in pairs) == len(pairs) - validation.scores["held_out_patients"]


def test_shuffled_values_are_no_better_and_their_results_say_so(site, pairs, models, tmp_path):
    order = np.random.default_rng(0).permutation(len(pairs))
    shuffled = [replace(pair, dxa={"total": pairs[n].dxa_total}) for pair, n in zip(pairs, order, strict=True)]
    assert calibrate_on_pairs(shuffled, tmp_path / "a", models).verdict == "no better than before"
    tuned = train_on_pairs(shuffled, Job(tmp_path / "b", effort=0.02), models, Choices())
    assert tuned.verdict == "no better than before"
    result = estimate_bone_density(site / "scans" / "0001.nrrd", models=BoneModels(tmp_path / "a"))
    assert result.needs_review and any("no better" in warning for warning in result.warnings)


def test_the_figures_on_a_worked_case(pairs):
    dxa, new = [0.7, 0.75, 0.9, 1.0], [0.72, 0.85, 0.78, 1.0]
    levels = ("L1", "L2", "L3", "L4")
    pair = replace(pairs[0], old=dict.fromkeys(levels, 1.0), area_cm2=dict.fromkeys(levels, 12))
    made = [replace(pair, patient=str(n), dxa={"total": value}) for n, value in enumerate(dxa)]
    scores = Validation.of(made, [dict.fromkeys(levels, value) for value in new], [0.8] * 4).scores["new"]
    assert {name: figure["value"] for name, figure in (scores["subject"] | scores["osteoporosis"]).items()} == {
        "mae_g_cm2": 0.06,
        "r": round(np.corrcoef(dxa, new)[0, 1], 3),
        "r2": round(1 - 0.0248 / 0.056875, 3),
        "sensitivity": 0.5,
        "specificity": 0.5,
        "auc": 0.75,
    }
    assert scores["osteoporosis"]["sensitivity"]["interval"] == [0.095, 0.905]


def test_exams_too_far_from_their_scan_are_listed_before_anything_is_fitted(phantom, tmp_path, capsys):
    write_dicom(tmp_path / "scans", with_values(phantom.image, phantom.image.voxels.astype(np.int16)))
    table = written(tmp_path / "dxa.csv", "id,date,total\np1,2023-03-01,1\n")
    command = ["bone", "calibrate", str(tmp_path / "scans"), "--dxa", str(table), "--maker", "lunar"]
    assert main([*command, "-o", str(tmp_path / "model")]) == 2
    said = capsys.readouterr().err
    assert "Row 1 lies 366 days" in said and "Only 0 patients" in said
    assert len(find_pairs(tmp_path / "scans", table, maker="lunar", max_days=400)[0]) == 1


@pytest.mark.parametrize("description", ["Abdomen", "Abdomen 70 keV"])
def test_a_phantom_gives_mg_per_cm3_for_its_own_protocol(phantom, tmp_path, description):
    image, points = phantom.image, {}
    for n, mg in enumerate((0, 100, 200)):
        points[f"{mg} mg/cc"] = phantom.centres_mm["L2"] + np.array([25.0 * n - 25, -60, 0])
        image = with_blob(image, points[f"{mg} mg/cc"], (9, 9, 20), 5 + mg / 0.8)
    write_points(tmp_path / "inserts.mrk.json", points)
    tags = {"KVP": 120, "Manufacturer": "Acme", "SeriesDescription": description}
    rods = write_dicom(tmp_path / "rods", image, **tags)
    assert (
        main(["bone", "calibrate", str(rods), "--inserts", str(tmp_path / "inserts.mrk.json"), "-o", str(tmp_path)])
        == 0
    )

    own, patient = BoneModels(tmp_path), write_dicom(tmp_path / "patient", phantom.image, **tags)
    result = estimate_bone_density(patient, models=own)
    assert result.screening.vbmd_mg_cm3 == pytest.approx((result.screening.measured_hu - 5) * 0.8, abs=1.5)
    assert not any("calibrat" in warning and "differs" in warning for warning in result.warnings)
    other = write_dicom(tmp_path / "other", phantom.image, KVP=100, Manufacturer="Other")
    assert sum("differs" in warning for warning in estimate_bone_density(other, models=own).warnings) == 2 - (
        "keV" in description
    )
    with pytest.raises(InputError, match="not ordinary HU"):
        estimate_bone_density(write_dicom(tmp_path / "vmi", phantom.image, SeriesDescription="40keV"), models=own)
