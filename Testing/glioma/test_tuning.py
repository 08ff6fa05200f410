import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from scans import save, with_values

from osteoglia.cli.main import main
from osteoglia.errors import InputError
from osteoglia.glioma.models import GliomaModels
from osteoglia.glioma.pipeline import segment_glioma
from osteoglia.glioma.recipes import presets
from osteoglia.glioma.recipes.augment import Sample, flood, lessen_enhancement
from osteoglia.glioma.recipes.finetune import finetune
from osteoglia.glioma.regions import SEQUENCES
from osteoglia.glioma.schemes import SCHEMES
from osteoglia.models.networks import build
from osteoglia.models.residual import BLOCKS
from osteoglia.models.torch_runner import load_network, torch_runner
from osteoglia.training import loop


def site(cases, folder, change=lambda voxels: voxels):
    for n, case in enumerate(cases):
        own = folder / f"Quillfeather{n}"
        own.mkdir(parents=True)
        for name in ("t1c", "flair"):
            (own / f"{name}.nii.gz").symlink_to(case.folder / f"{name}.nii.gz")
        mask = case.read_mask()
        save(with_values(mask, change(mask.voxels)), own / "seg.nii.gz")
    return folder


@pytest.fixture(scope="module")
def two_cases(glioma_cases, tmp_path_factory):
    return site([glioma_cases[name] for name in ("TCGA-02-0006", "TCGA-CS-4942")], tmp_path_factory.mktemp("site"))


@pytest.fixture
def small_patches(monkeypatch):
    for preset in presets.PRESETS.values():
        for name, recipe in preset.items():
            monkeypatch.setitem(preset, name, replace(recipe, patch=(32, 32, 32)))


def weights(model, name):
    return load_network(model.card.networks[name], model.weights(name)).state_dict()


def test_the_paper_preset_has_the_shapes_of_table_s1():
    recipe = presets.PRESETS["paper"]["fine"]
    with torch.device("meta"):
        network, shapes = build(recipe.architecture), []
        for block in network.blocks.values():
            block.register_forward_hook(lambda _, x, y: shapes.append((x[0].shape[1:], y.shape[1:])))
        network(torch.zeros(2, 4, *recipe.patch[::-1]))
    sizes = [(176, 192, 160), (88, 96, 80), (44, 48, 40), (22, 24, 20), (11, 12, 10)]
    table = [(4, 0, 12, 0), (12, 0, 24, 1), (24, 1, 48, 2), (48, 2, 96, 3), (96, 3, 192, 4)]
    table += [(192, 4, 96, 3), (192, 3, 48, 2), (96, 2, 24, 1), (48, 1, 12, 0), (24, 0, 1, 0)]
    assert shapes == [((a, *sizes[i]), (b, *sizes[j])) for a, i, b, j in table]
    assert tuple(network.blocks) == BLOCKS
    assert (recipe.schedule.optimizer, {recipe.schedule.rate(step) for step in (0, 999)}) == ("adagrad", {0.005})


def test_the_paper_preset_trains_and_gives_the_whole_tumour_only(two_cases, small_patches, tmp_path):
    assert (
        main(["glioma", "train", str(two_cases), "-o", str(tmp_path), "--preset", "paper", "--effort", "0.0001"]) == 0
    )
    result = segment_glioma(two_cases / "Quillfeather0", models=GliomaModels(tmp_path))
    assert [ml is None for ml in result.volumes_ml.values()] == [False, True, True]


def test_the_shipped_preset_trains(two_cases, small_patches, tmp_path):
    assert main(["glioma", "train", str(two_cases), "-o", str(tmp_path), "--effort", "0.0002"]) == 0
    fine, coarse = (weights(GliomaModels(tmp_path).tumour, name) for name in ("fine", "coarse"))
    assert all(fine[key].allclose(coarse[key], atol=0.02) for key in fine if fine[key].ndim == 5)


def test_enhancement_is_lessened_in_the_image_and_the_labels_alike():
    depth = torch.zeros(40, 40, 40, dtype=torch.uint8)
    depth[4:36, 4:36, 4:36], depth[10:30, 10:30, 10:30] = 1, 3
    channels, left = torch.ones(4, 40, 40, 40), set()
    channels[1, depth == 3] = 3
    for seed in range(60):
        image, labels = channels.clone(), depth.clone()
        lessen_enhancement(np.random.default_rng(seed), image, labels)
        assert (labels == 3).equal(image[1] >= 2) and (labels > 1).equal(depth > 1)
        assert image[[0, 2, 3]].eq(1).all()
        left.add(np.digitize(int((labels == 3).sum()), [1, 8000]))
    assert left == {0, 1, 2}


def test_pools_look_like_the_ventricles_and_spare_the_tumour():
    channels, depth = torch.ones(4, 40, 40, 40), torch.zeros(40, 40, 40, dtype=torch.uint8)
    ventricle = torch.tensor([-1.0, -1, 4, -1.5])
    channels[:, :4], channels[:, 36:], depth[10:30, 10:30, 10:30] = ventricle[:, None, None, None], 0, 1
    image = channels.clone()
    flood(np.random.default_rng(0), image, depth, Sample(channels, depth, SEQUENCES, 1).fluid)
    assert image[:, depth > 0].eq(1).all() and image[:, 36:].eq(0).all()
    pools = image[:, 4:][:, image[2, 4:] > 3]
    assert pools.shape[1] > 1000 and pools.median(1).values.allclose(ventricle, atol=0.7)


def test_an_invented_region_costs_a_good_part_of_a_missed_one():
    nothing, spot = torch.zeros(2, 1, 1, 64, 64, 64)
    spot[..., :16, :16, :16] = 1
    invented, missed = (
        presets.region_loss(12 * a - 10, a, b, torch.ones(1, 3)) for a, b in ((spot, nothing), (nothing, spot))
    )
    assert missed / 3 < invented < missed


def test_brain_extraction_trains(data, glioma_cases, tmp_path):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "a").symlink_to(glioma_cases["TCGA-02-0006"].folder)
    heads = ["--heads", str(data / "head" / "patient01-study1")]
    assert main(["glioma", "train", str(tmp_path / "cases"), "-o", str(tmp_path / "m"), *heads, "--effort=0.002"]) == 0
    logits = GliomaModels(tmp_path / "m").head.run("brain", np.ones((1, 1, 32, 48, 32)))
    assert logits.shape == (1, 1, 32, 48, 32) and np.isfinite(logits).all()


def test_both_runners_agree(glioma_models):
    model, batch = glioma_models.tumour, np.random.default_rng(0).normal(1, 0.5, (1, 4, 32, 48, 32)).astype(np.float32)
    for name, architecture in model.card.networks.items():
        in_torch = torch_runner([(architecture, model.weights(name))], "cpu")(batch)[0]
        assert np.allclose(model.run(name, batch), in_torch, atol=2e-3)


def test_the_schemes_are_the_papers():
    assert set(SCHEMES["fine_all"]) == set(BLOCKS) == {*SCHEMES["down"], *SCHEMES["up"]}
    assert SCHEMES["down2_up2"] == ("down1", "down2", "up1", "up2")
    assert SCHEMES["down1_up1"] == ("down1", "up1")


def test_a_stopped_run_resumes_and_frozen_blocks_stay(two_cases, glioma_models, small_patches, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 1)
    base = glioma_models.tumour
    before = {path: path.read_bytes() for path in base.folder.iterdir()}

    def stop(progress):
        if progress.loss is not None:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        finetune(two_cases, tmp_path / "stopped", effort=0.015, watch=stop)
    with pytest.raises(InputError, match="holds no glioma model"):
        GliomaModels(tmp_path / "stopped")
    told, told_unbroken = [], []
    comparison = finetune(two_cases, tmp_path / "stopped", effort=0.015, watch=told.append)
    finetune(two_cases, tmp_path / "unbroken", effort=0.015, watch=told_unbroken.append)
    tuned = GliomaModels(tmp_path / "stopped").tumour
    assert tuned.card.id == GliomaModels(tmp_path / "unbroken").tumour.card.id
    assert len(told) < len(told_unbroken) and told[-1].done == told[-1].total

    for name in base.card.networks:
        old, new = weights(base, name), weights(tuned, name)
        assert {key.split(".")[1] for key in old if not old[key].equal(new[key])} == set(SCHEMES["down2_up2"])
    assert {path: path.read_bytes() for path in base.folder.iterdir()} == before
    assert [pair.case for pair in comparison.pairs] == [1, 2]
    assert tuned.card.parent["id"] == base.card.id
    assert sorted(path.name for path in tuned.folder.iterdir()) == [
        "card.json",
        "coarse.onnx",
        "comparison.png",
        "fine.onnx",
    ]
    assert "quillfeather" not in json.dumps(tuned.card.__dict__).lower()
    with pytest.raises(InputError, match="already holds a model"):
        finetune(two_cases, tuned.folder)


def test_wrong_labels_end_in_keeping_the_base_model(glioma_cases, small_patches, tmp_path, capsys):
    cases = site(glioma_cases.values(), tmp_path / "cases", lambda voxels: (voxels[:, :, ::-1] > 0).astype(np.uint8))
    assert main(["glioma", "finetune", str(cases), "-o", str(tmp_path / "model"), "--effort", "0.04"]) == 0
    printed = capsys.readouterr().out
    assert "keep the base model" in printed
    assert "Check those masks" in printed or "worse" in printed


def test_one_patient_under_two_names_is_not_held_out_from_itself(glioma_cases, tmp_path):
    with pytest.raises(InputError, match="two or more patients"):
        finetune(site([glioma_cases["TCGA-02-0006"]] * 2, tmp_path / "cases"), tmp_path / "model")


def test_evaluation_writes_tables_in_which_text_stays_text(glioma_cases, tmp_path, capsys):
    with (tmp_path / "list.csv").open("w") as file:
        rows = csv.writer(file)
        rows.writerow(["case", "patient", "site", "flair", "seg"])
        for name, key, where in (("=1+1", "TCGA-02-0047", "A"), ("b", "TCGA-02-0006", "B")):
            rows.writerow([name, key, where, *(glioma_cases[key].folder / f"{n}.nii.gz" for n in ("flair", "seg"))])
    assert main(["glioma", "evaluate", str(tmp_path / "list.csv"), "-o", str(tmp_path / "out")]) == 0
    first, second = csv.DictReader((tmp_path / "out" / "evaluation.csv").read_text("utf-8-sig").splitlines())
    assert (first["case"], first["region"], first["trained_on"], second["trained_on"]) == (
        "'=1+1",
        "whole",
        "False",
        "True",
    )
    assert float(first["dice"]) > 0.8 and float(first["hd95_mm"]) < 15
    assert "site A" in capsys.readouterr().out
    assert (tmp_path / "out" / "evaluation.png").exists()
