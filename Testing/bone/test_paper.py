"""The `paper` presets against the published numbers, and Keras regressors."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from osteoglia.bone.inputs import PAPER_MOSAIC
from osteoglia.bone.models import BoneModels
from osteoglia.bone.published import Slices
from osteoglia.bone.recipes.paper import localizer, regressor, segmenter
from osteoglia.bone.recipes.run import Choices
from osteoglia.bone.specimen import Specimen
from osteoglia.cli.main import main
from osteoglia.models.networks import ChannelAttention, build
from osteoglia.models.torch_runner import torch_runner

PAPER = Choices("paper")


def layers(architecture, kind):
    with torch.device("meta"):
        return [module for module in build(architecture).modules() if type(module) is kind]


def rates(schedule, epochs):
    return [schedule.rate(epoch * schedule.epoch_steps) for epoch in epochs]


def test_the_localizer_is_two_vgg19_with_attention():
    sizes = localizer.architectures(PAPER)
    assert [architecture["outputs"] for architecture in sizes.values()] == [1, 4]
    for architecture in sizes.values():
        widths = [conv.out_channels for conv in layers(architecture, nn.Conv2d) if conv.kernel_size == (3, 3)]
        assert widths == [64] * 2 + [128] * 2 + [256] * 4 + [512] * 8
        assert [len(layers(architecture, kind)) for kind in (nn.BatchNorm2d, ChannelAttention, nn.Linear)] == [16, 5, 1]
    assert not layers(localizer.architectures(replace(PAPER, attention=False))["top"], ChannelAttention)
    schedule = localizer.schedule(40)
    assert (schedule.steps, schedule.batch, schedule.optimizer, schedule.weight_decay) == (10_000, 4, "adam", 0)
    assert rates(schedule, (0, 199, 200, 999)) == [1e-4, 1e-4, 5e-5, 1e-4 / 16]
    assert localizer.INPUTS.window_hu == (-100, 1000)
    assert localizer.loss(torch.tensor([[1.0, 5, 9]]), None, torch.tensor([[2.0, 2, np.nan]])) == 2


def test_the_segmenter_is_a_four_level_u_net():
    architecture = segmenter.architecture(PAPER)
    assert [layer.out_channels for layer in layers(architecture, nn.ConvTranspose2d)] == [512, 256, 128, 64]
    assert [conv.kernel_size[0] for conv in layers(architecture, nn.Conv2d)] == [3] * 18 + [1]
    schedule = segmenter.schedule(40)
    assert (segmenter.INPUTS.side, schedule.steps, schedule.batch, segmenter.BETA) == (256, 1000, 4, 0.01)
    assert rates(schedule, (0, 19, 20, 99)) == [1e-5, 1e-5, 5e-6, 1e-5 / 16]


def test_an_unlabelled_slice_adds_only_its_mumford_shah_loss():
    # Even odds everywhere: both classes have the mean 1, so the squared error is 1, and there is no border.
    picture, logits = torch.tensor([[[[0.0, 2], [0, 2]]]]), torch.zeros(1, 2, 2, 2)
    unlabelled, labelled = (torch.full((1, 2, 2), value) for value in (segmenter.UNLABELLED, 1))
    assert segmenter.loss(0.01, logits, picture, unlabelled) == pytest.approx(0.01)
    assert segmenter.loss(0.01, logits, picture, labelled) == pytest.approx(np.log(2) + 0.01)


def test_the_regressor_is_a_densenet169():
    architecture = regressor.architecture(PAPER)
    dense = [(layer.in_features, layer.out_features) for layer in layers(architecture, nn.Linear)]
    assert dense == [(1664, 1024), (1024, 512), (512, 128), (128, 8), (8, 1)]
    assert (len(layers(architecture, nn.Conv2d)), len(layers(architecture, nn.BatchNorm1d))) == (168, 4)
    weights = build(regressor.architecture(replace(PAPER, width=0.1))).head[1][0].weight
    assert weights.abs().max().item() == pytest.approx(np.sqrt(6 / (1024 + 512)), rel=1e-3)
    assert (PAPER.candidates, regressor.KEPT) == (30, 5)

    schedule = regressor.schedule(4727)
    assert (schedule.steps, schedule.batch, schedule.optimizer) == (200 * 148, 32, "keras adam")
    flat = [[1.0] + [2.0] * epochs for epochs in (4, 5, 10, 14, 15)]
    assert [schedule.rate(0, history) for history in flat[:3]] == pytest.approx([0.01, 0.0033, 0.001089])
    assert [schedule.has_stalled(history) for history in flat[3:]] == [False, True]
    assert schedule.rate(0, [loss for best in range(9, 0, -1) for loss in (best, 99, 99, 99, 99, 99)]) == 1e-4


def test_the_mosaic_is_98_pixels_scaled_by_itself(phantom_analysis):
    found = phantom_analysis
    specimen = Specimen.cut(found.scan.image.volume, found.masks.volume, "L2", found.centres.points_mm["L2"])
    thin = replace(specimen, hu=specimen.hu.clip(0, 1000) / 2)
    mosaic = PAPER_MOSAIC.mosaic(specimen)
    assert (2 * PAPER_MOSAIC.tile, mosaic.shape, mosaic.min(), mosaic.max()) == (392, (1, 98, 98), 0, 1)
    np.testing.assert_allclose(PAPER_MOSAIC.mosaic(thin), mosaic, atol=1e-4)
    np.testing.assert_allclose(PAPER_MOSAIC.mosaic(specimen, -1)[0, :49, :49] > 0, mosaic[0, :49, 49:] > 0)


@pytest.mark.parametrize(
    ("stage", "options"),
    [
        ("localizer", ["--width=0.06", "--effort=0.01"]),
        ("segmenter", ["--width=0.125", "--effort=0.3"]),
        ("regressor", ["--width=0.1", "--effort=0.005", "--candidates=2"]),
    ],
)
def test_each_stage_trains_exports_and_estimates(dataset, tmp_path, monkeypatch, stage, options):
    monkeypatch.setattr(segmenter, "INPUTS", Slices(side=48, pixel_mm=2.5))
    monkeypatch.setattr(regressor, "BLOCKS", [2, 2, 2, 2])
    command = ["bone", "train", stage, str(dataset), "-o", str(tmp_path), "--hold-out=d", "--preset=paper"]
    assert main([*command, *options]) == 0
    assert main(["bone", "estimate", str(dataset / "ct/ct.nrrd"), "-o", str(tmp_path), "--model", str(tmp_path)]) == 0
    result, card = json.loads((tmp_path / "result.json").read_text()), BoneModels(tmp_path).model(stage).card
    assert result["models"][stage] == card.id and card.training["ours"]
    assert any(vertebra["trabecular_hu"] for vertebra in result["vertebrae"])
    if stage == "regressor":
        assert card.training["validation_losses"] == sorted(set(card.training["validation_losses"]))


def test_a_keras_densenet169_gives_the_same_values_on_both_runners(dataset, tmp_path, capsys):
    subprocess.run([sys.executable, Path(__file__).with_name("keras_regressor.py"), tmp_path], check=True)
    pictures, theirs = (np.load(tmp_path / f"{name}.npy") for name in ("pictures", "outputs"))
    assert np.abs(theirs - 1).max() < 0.6 and theirs.std() > 0.01
    assert main(["bone", "import-keras", str(tmp_path / "paper.keras"), "-o", str(tmp_path), "--maker=hologic"]) == 0
    model = BoneModels(tmp_path).regressor
    in_torch = torch_runner([(model.card.networks["member1"], model.weights("member1"))], "cpu")
    for ours in (model.run("member1", pictures), in_torch(pictures)[0]):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
    assert main(["bone", "estimate", str(dataset / "ct/ct.nrrd"), "-o", str(tmp_path), "--model", str(tmp_path)]) == 0
    assert "trained elsewhere" in capsys.readouterr().out
    assert (
        main(["bone", "import-keras", str(tmp_path / "other.keras"), "-o", str(tmp_path / "b"), "--maker=lunar"]) == 2
    )
