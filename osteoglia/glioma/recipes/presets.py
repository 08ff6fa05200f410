"""The tumour networks' sizes and schedules."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from osteoglia.glioma.labelled import Labelled
from osteoglia.glioma.recipes.augment import Sample
from osteoglia.training.losses import soft_dice
from osteoglia.training.schedule import Schedule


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


SLIM = _network(3, [32, 32, 64, 80, 96], 0.1, True)
PRESETS = {
    "shipped": {
        "fine": Recipe(SLIM, 1, (80, 80, 80), 0.9, _schedule(10_950)),
        "coarse": Recipe(SLIM, 2, (64, 80, 64), 0.3, _schedule(2900)),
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
TUNING = {
    "coarse": (Schedule(80, 4, 2e-3, 0, optimizer="muon", settled_share=1), 2),
    "fine": (Schedule(150, 4, 2e-3, 0, optimizer="muon", settled_share=1), 3),
}
"""For each run of fine-tuning, the schedule and what a step costs beside the other network's."""


def sample_of(one: Labelled) -> Sample:
    return Sample(torch.from_numpy(one.channels), torch.from_numpy(one.depth_on(one.place)), one.sequences, 1)


def region_loss(logits: Tensor, _: Tensor, regions: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy plus Dice, for each region that the network gives and that the example can show."""
    known = known[:, : logits.shape[1]].flatten()
    # Every third voxel gives nearly the same gradient, and meets each place of the network's 2 x 2 x 2 output cell.
    logits, regions = (part[:, : logits.shape[1]].flatten(2)[..., ::3].flatten(0, 1) for part in (logits, regions))
    entropy = functional.binary_cross_entropy_with_logits(logits, regions, reduction="none").mean(1)
    # Dice says nothing about a region that is not there, and cross-entropy hardly minds a few invented millilitres.
    chances = torch.sigmoid(logits)
    invented = 0.5 * chances.sum(1) / (chances.sum(1) + 300)
    overlap = torch.where(regions.sum(1) > 6, soft_dice(chances, regions), invented)
    return ((2 * entropy + overlap) * known).sum() / known.sum().clamp(min=1)
