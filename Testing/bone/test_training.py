"""Each recipe for a few steps on phantoms, through the commands."""

import json
import shutil

import numpy as np
import pytest

from osteoglia.bone.cases import read_cases
from osteoglia.bone.collect import collect
from osteoglia.bone.models import STAGES, BoneModels
from osteoglia.bone.specimen import GRID, Specimen
from osteoglia.bone.surrogate import surrogate, surrogate_total
from osteoglia.cli.main import main
from osteoglia.models.card import SHIPPED, Card


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_trains_on_the_train_split_alone_and_runs(dataset, models, tmp_path, stage):
    parent = [] if stage == "segmenter" else ["--from", "shipped"]
    command = ["bone", "train", stage, str(dataset), "-o", str(tmp_path), "--hold-out", "d", "--effort", "0.0005"]
    assert main([*command, *parent]) == 0
    assert [path.name for path in tmp_path.iterdir()] == [stage]
    model, shipped = getattr(BoneModels(tmp_path), stage), getattr(models, stage)
    assert [patient for patient in "abcde" if model.card.has_seen(patient)] == ["a", "b", "c"]
    assert model.card.has_seen("kits00000") == bool(parent)
    assert (model.card.parent or {}).get("id") == (shipped.card.id if parent else None)
    assert model.card.id != shipped.card.id
    assert (model.card.networks, model.card.preprocessing) == (shipped.card.networks, shipped.card.preprocessing)
    for name, architecture in model.card.networks.items():
        batch = np.zeros((1, architecture["inputs"], *[32] * architecture.get("dims", 2)))
        assert np.isfinite(model.run(name, batch)).all()
    assert main(command) == 2


@pytest.mark.parametrize("stage", STAGES[:2])
def test_a_case_from_the_panel_trains_a_stage(phantom_analysis, models, tmp_path, stage):
    collect(phantom_analysis, phantom_analysis.centres.others_mm, tmp_path / "data")
    command = ["bone", "train", stage, str(tmp_path / "data"), "-o", str(tmp_path), "--from=shipped", "--effort=0.0005"]
    assert main(command) == 0
    card = BoneModels(tmp_path).model(stage).card
    assert card.training["cases"] == 1 and card.id != card.parent["id"] == models.ids[stage]


def test_missing_files_are_named_before_training(dataset, tmp_path, capsys):
    assert main(["bone", "train", "localizer", str(dataset), "-o", str(tmp_path)]) == 2
    assert "lacks the files of held" in capsys.readouterr().err


def test_evaluate_scores_the_test_split(dataset, tmp_path):
    own = shutil.copytree(SHIPPED / "bone" / "segmenter", tmp_path / "segmenter")
    assert main(["bone", "evaluate", str(dataset), "-o", str(tmp_path), "--model", str(own), "--record"]) == 0
    assert Card.read(own).scores["right_level"] == "4/4"
    (score,) = json.loads((tmp_path / "evaluation.json").read_text())["scores"]
    assert (score["case"], score["right_level"], score["dice"]) == ("unseen", [True] * 4, [1] * 4)
    assert 0 < max(score["centre_error_mm"]) < 4


def test_tables_as_spreadsheets_save_them_are_read(dataset, tmp_path):
    (tmp_path / "ct").mkdir()
    for name in ("cases.csv", "centres.csv"):
        header, *rows = (dataset / "ct" / name).read_text().replace(",", ";").splitlines()
        rows = [row.replace(".", ",") for row in rows] if name == "centres.csv" else rows
        (tmp_path / "ct" / name).write_text("\r\n".join(["Our cases;;", header.upper(), ";;", *rows, ""]), "utf-8-sig")

    def facts(folder):
        return [
            (c.name, c.split, {k: v.centre_mm.tolist() for k, v in c.landmarks.items()}) for c in read_cases(folder)
        ]

    assert facts(tmp_path) == facts(dataset)


def test_the_surrogate_is_the_published_line_shared_by_mineral_per_area():
    def block(depth):
        mask = np.zeros(GRID.size[::-1])
        mask[:20, :depth, :20] = 1
        return Specimen(np.full(mask.shape, 300.0), mask, mask > -1)

    specimens = {"L1": block(15), "L2": block(20), "L3": block(20), "L4": block(25)}
    total = 0.0025338 * 300 + 0.2298
    assert surrogate_total(specimens) == pytest.approx(total)
    assert list(surrogate(specimens).values()) == pytest.approx([0.75 * total, total, total, 1.25 * total])
