import pytest
import torch
from torch import nn

from osteoglia.training.loop import CHECKPOINT_STEPS, fit
from osteoglia.training.losses import mumford_shah
from osteoglia.training.schedule import Schedule

SCHEDULE = Schedule(CHECKPOINT_STEPS + 60, 4, 0.1, weight_decay=0, bfloat16=False)


def trained(checkpoint, stop_after=None):
    draws = []

    def draw(random):
        draws.append(1)
        if len(draws) == stop_after:
            raise KeyboardInterrupt
        x = torch.tensor(random.normal(size=(1, 2, 2)), dtype=torch.float32)
        return x, 3 * x

    torch.manual_seed(0)
    network = nn.Conv2d(1, 1, 1)
    fit(network, draw, lambda output, _, target: ((output - target) ** 2).mean(), SCHEDULE, checkpoint, 0, "cpu")
    return network.weight.item(), len(draws)


def test_it_learns_and_a_stopped_run_ends_as_an_unbroken_one(tmp_path):
    weight, _ = trained(tmp_path / "whole.pt")
    assert weight == pytest.approx(3, abs=0.05)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "stopped.pt", stop_after=4 * (CHECKPOINT_STEPS + 20))
    assert trained(tmp_path / "stopped.pt") == (weight, 4 * 60)


def test_mumford_shah_on_a_worked_case():
    image = torch.tensor([[[0.0, 2.0, 10.0, 10.0]]])
    inside = torch.tensor([[[1.0, 1.0, 0.0, 0.0]]])
    # The class means are 1 and 10, which leaves squared errors of 1 + 1. Each class has one border.
    assert mumford_shah(image, torch.cat([inside, 1 - inside], 1), 0.5).item() == pytest.approx((2 + 0.5 * 2) / 4)
