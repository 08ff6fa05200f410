import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from osteoglia.bone.estimate import Options
from osteoglia.bone.models import STAGES, BoneModels
from osteoglia.bone.pipeline import analyse
from osteoglia.errors import InputError
from osteoglia.imaging.scan import Scan
from osteoglia.models.card import SHIPPED, Card
from osteoglia.models.model import Model
from osteoglia.models.networks import build
from osteoglia.models.torch_runner import torch_runner
from osteoglia.training.export import export_model


@pytest.mark.parametrize("stage", STAGES)
def test_one_weights_file_gives_the_same_in_both_runners(models, stage):
    model = getattr(models, stage)
    for name, architecture in model.card.networks.items():
        shape = (3, architecture["inputs"], *(48, 80, 32)[: architecture.get("dims", 2)])
        batch = np.random.default_rng(0).random(shape, np.float32) / 4
        in_torch = torch_runner([(architecture, model.weights(name))], "cpu")(batch)[0]
        np.testing.assert_allclose(model.run(name, batch), in_torch, atol=2e-3, rtol=1e-3)


def test_the_ensemble_in_one_pass_gives_each_members_values(models):
    model, batch = models.regressor, np.random.default_rng(0).random((3, 2, 80, 80), np.float32) / 4
    members = [(architecture, model.weights(name)) for name, architecture in model.card.networks.items()]
    each = model.run_each(tuple(model.card.networks), batch)
    assert each.shape == (5, 3, 1)
    np.testing.assert_allclose(torch_runner(members, "cpu")(batch), each, atol=1e-4)


def test_a_gpu_that_runs_out_of_memory_gives_way_to_the_cpu(phantom, phantom_analysis, monkeypatch):
    def exhausted(batch):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("osteoglia.models.torch_runner.has_cuda", lambda: True)
    monkeypatch.setattr("osteoglia.models.torch_runner.torch_runner", lambda members, device: exhausted)
    models = BoneModels(device="cuda")
    assert models.device == "cuda"
    result = analyse(Scan(phantom.image), models, Options(age=60, sex="F", kvp=120)).result
    assert (result.device, result.spine) == ("cpu", phantom_analysis.result.spine)
    assert "No GPU" in result.warnings[-1]


def test_auto_takes_a_gpu_only_for_work_that_repays_its_start(tmp_path, monkeypatch):
    paper = shutil.copytree(SHIPPED / "bone" / "regressor", tmp_path / "regressor")
    replace(Card.read(paper), training={"preset": "paper"}).write(paper)
    monkeypatch.setattr("osteoglia.models.torch_runner.has_cuda", lambda: True)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert [BoneModels(cases=cases).device for cases in (1, 5, 100)] == ["cpu", "cpu", "cuda"]
    assert (BoneModels(paper).device, BoneModels(paper, "cpu", 100).device) == ("cuda", "cpu")
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert (BoneModels(cases=100).device, BoneModels(cases=100).notes) == ("cpu", [])


def test_kernels_at_half_size_give_the_networks_values(tmp_path):
    sizes = {"kind": "residual", "inputs": 1, "outputs": 1, "widths": [8, 8, 16, 32, 64], "dropout": 0, "slim": True}
    torch.manual_seed(0)
    network, batch = build(sizes).eval(), torch.rand(1, 1, 32, 32, 48)
    export_model({"a": network, "b": network}, Card("test", {"a": sizes, "b": sizes}, {}), tmp_path)
    for name in "ab":
        assert (tmp_path / f"{name}.onnx").stat().st_size < 2.5 * sum(p.numel() for p in network.parameters())
        np.testing.assert_allclose(Model(tmp_path).run(name, batch.numpy()), network(batch).detach(), atol=1e-3)


def test_shipped_weights_fit_the_budget_and_name_no_path():
    files = list(SHIPPED.glob("*/*/*"))
    assert 0 < sum(path.stat().st_size for path in files) < 30e6
    assert not any(b"site-packages" in path.read_bytes() for path in files)


def test_a_site_folder_replaces_only_the_stages_that_it_holds(tmp_path):
    own = shutil.copytree(SHIPPED / "bone" / "regressor", tmp_path / "regressor")
    for given in (tmp_path, own):
        models = BoneModels(given)
        assert (models.regressor.folder, models.segmenter.folder) == (own, SHIPPED / "bone" / "segmenter")


def test_damaged_and_newer_models_are_refused(tmp_path):
    own = shutil.copytree(SHIPPED / "bone" / "regressor", tmp_path / "regressor")
    (own / "member1.onnx").write_bytes(b"not a model")
    with pytest.raises(InputError, match="damaged"):
        BoneModels(own).regressor.run("member1", np.zeros((1, 2, 80, 80)))
    (own / "card.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="format 2"):
        BoneModels(own)
    (own / "card.json").unlink()
    with pytest.raises(InputError, match="missing"):
        BoneModels(tmp_path)
