"""A U-Net on axial slices: on the labelled ones first, then on all with the Mumford-Shah loss."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from osteoglia.bone.cases import VERSE_VALUES
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.published import Slices
from osteoglia.bone.recipes.run import Choices, Run
from osteoglia.errors import InputError
from osteoglia.models.card import Card
from osteoglia.training.losses import mumford_shah
from osteoglia.training.schedule import Schedule

INPUTS = Slices()
BETA = 0.01
SLICES_EACH = 10
UNLABELLED = -100
OURS = [
    "64 channels in the first block",
    "the window and the pixel size",
    "ten slices of each vertebra",
    "lambda of 1 in the Mumford-Shah loss, and its mean over pixels",
    "the first training: 100 epochs from a rate of 0.001",
]
Example = tuple[Tensor, Tensor]


def architecture(choices: Choices) -> dict[str, Any]:
    widths = choices.widths([64, 128, 256, 512, 1024])
    return {"kind": "unet", "dims": 2, "inputs": 1, "outputs": 2, "widths": widths, "plain": True}


def schedule(examples: int, learning_rate: float = 1e-5) -> Schedule:
    return Schedule.by_epochs(100, examples, 4, learning_rate, halving_epochs=20)


def train(run: Run) -> tuple[dict[str, nn.Module], Card]:
    labelled, unlabelled = _slices(run)
    if not labelled:
        raise InputError("No training case has both an image and labels. The segmenter needs at least one.")
    sizes = architecture(run.choices)
    network = run.network("vertebra", sizes)
    if not run.parent:
        run.job.fit("labelled", network, partial(draw, labelled), partial(loss, 0), schedule(len(labelled), 1e-3))
    if run.choices.mumford_shah:
        both = labelled + unlabelled
        run.job.fit("all", network, partial(draw, both), partial(loss, BETA), schedule(len(both)))
    record = {"preset": "paper", "mumford_shah": run.choices.mumford_shah, "ours": OURS}
    return {"vertebra": network}, Card("bone segmenter", {"vertebra": sizes}, asdict(INPUTS), training=record)


def _slices(run: Run) -> tuple[list[Example], list[Example]]:
    labelled: list[Example] = []
    unlabelled: list[Example] = []
    for sample in run.samples():
        for level in filter(sample.centres.__contains__, MEASURED if sample.scan else ()):
            assert sample.scan
            grid = INPUTS.grid(sample.centres[level], SLICES_EACH)
            pictures = torch.from_numpy(INPUTS.pictures(sample.scan, grid))
            if sample.labels and VERSE_VALUES[level] in sample.labels.near(grid).values:
                bone = sample.labels.share(grid, lambda values: np.isin(values, list(VERSE_VALUES.values())))
                labelled += zip(pictures, torch.from_numpy(bone.values > 0.5).to(torch.int8), strict=True)
            else:
                unlabelled += ((picture, torch.tensor(UNLABELLED).expand(picture.shape[1:])) for picture in pictures)
    return labelled, unlabelled


def draw(examples: list[Example], random: np.random.Generator) -> tuple[Tensor, ...]:
    mirrored, turns = [axis for axis in (-1, -2) if random.random() < 0.5], int(random.integers(4))
    picture, mask = examples[random.integers(len(examples))]
    return tuple(part.flip(mirrored).rot90(turns, (-2, -1)) for part in (picture, mask.long()))


def loss(beta: float, logits: Tensor, picture: Tensor, mask: Tensor) -> Tensor:
    """An unlabelled slice adds nothing to the cross-entropy."""
    entropy = functional.cross_entropy(logits, mask, ignore_index=UNLABELLED, reduction="none").mean()
    return entropy + beta * mumford_shah(picture, logits.softmax(1)) if beta else entropy
