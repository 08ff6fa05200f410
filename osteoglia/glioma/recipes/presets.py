"""The tumour networks' sizes and schedules."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from osteoglia.training.loop import Schedule
from osteoglia.training.losses import soft_dice


@dataclass(frozen=True)
class Recipe:
    architecture: dict[str, Any]
    voxel_mm: int
    patch: tuple[int, int, int]
    """Voxels along z, y and x."""
    tumour_share: float
    """Of the patches, how many are put on the tumour."""
    schedule: Schedule


def _network(outputs: int, widths: list[int], dropout: float, slim: bool) -> dict[str, Any]:
    return {"kind": "residual", "inputs": 4, "outputs": outputs, "widths": widths, "dropout": dropout, "slim": slim}


def _schedule(steps: int) -> Schedule:
    return Schedule(steps, 4, 4e-3, 0.1, optimizer="muon", settled_share=0.15)


PRESETS = {
    "shipped": {
        "coarse": Recipe(_network(3, [16, 16, 32, 48, 64], 0.1, True), 2, (64, 80, 64), 0.3, _schedule(2500)),
        "fine": Recipe(_network(3, [32, 32, 64, 80, 96], 0.1, True), 1, (80, 80, 80), 0.9, _schedule(6000)),
    },
    "paper": {
        "fine": Recipe(
            _network(1, [12, 24, 48, 96, 192], 0.3, False),
            1,
            (160, 192, 176),
            0,
            Schedule(20_000, 1, 0.005, 0, optimizer="adagrad", decays=False),
        )
    },
}


def region_loss(logits: Tensor, _: Tensor, regions: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy plus Dice, for each region that the network gives and that the example can show."""
    regions, known = regions[:, : logits.shape[1]].flatten(0, 1), known[:, : logits.shape[1]].flatten()
    logits = logits.contiguous().flatten(0, 1)
    entropy = functional.binary_cross_entropy_with_logits(logits, regions, reduction="none").mean((1, 2, 3))
    # Dice says nothing useful about a region that is not there.
    dice = soft_dice(torch.sigmoid(logits), regions) * (regions.sum((1, 2, 3)) > 20)
    return ((2 * entropy + dice) * known).sum() / known.sum().clamp(min=1)
