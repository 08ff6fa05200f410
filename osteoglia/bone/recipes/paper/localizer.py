"""Two VGG19 networks: one finds the top of L1 on the projections, and one the four centre slices."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from osteoglia.bone.levels import MEASURED
from osteoglia.bone.published import BELOW_TOP_MM, UNIT_MM, Projections
from osteoglia.bone.recipes.run import Choices, Run
from osteoglia.errors import InputError
from osteoglia.models.card import Card
from osteoglia.training.schedule import Schedule

INPUTS = Projections()
SHIFT_MM = {"top": 120, "centres": 24}
OURS = [
    "picture sizes and pixel sizes",
    "the two projections as two channels",
    "how far pictures are shifted",
    "the top of L1 as 14 mm above its centre",
    "each centre's place within its slice, which the shipped localizer gives",
]


@dataclass(frozen=True, eq=False)
class Example:
    """A picture with rows to spare for shifting, and the network's answers for its middle."""

    picture: Tensor
    target: np.ndarray
    """NaN for a level that is out of view."""


def architectures(choices: Choices) -> dict[str, dict[str, Any]]:
    vgg19 = {"kind": "vgg", "inputs": 2, "widths": choices.widths([64, 128, 256, 512, 512]), "depths": [2, 2, 4, 4, 4]}
    return {
        name: vgg19
        | {"outputs": outputs, "attention": choices.attention, "size": list(getattr(INPUTS, f"{name}_size"))}
        for name, outputs in (("top", 1), ("centres", len(MEASURED)))
    }


def schedule(examples: int) -> Schedule:
    return Schedule.by_epochs(1000, examples, batch=4, learning_rate=1e-4, halving_epochs=200)


def train(run: Run) -> tuple[dict[str, nn.Module], Card]:
    sizes = architectures(run.choices)
    examples: dict[str, list[Example]] = {name: [] for name in sizes}
    for sample in run.samples():
        if sample.scan and "L1" in sample.centres:
            heights = np.array([sample.centres[v][2] if v in sample.centres else np.nan for v in MEASURED])
            top, middle = heights[0] + BELOW_TOP_MM[0], (sample.scan.grid.origin_mm[2] + sample.scan.grid.end_mm[2]) / 2
            places = {
                "top": (middle, [top - middle]),
                "centres": (top - BELOW_TOP_MM.mean(), heights - top + BELOW_TOP_MM),
            }
            for name, (height, target) in places.items():
                rows = sizes[name]["size"][0] + 2 * _spare_rows(name)
                picture = torch.from_numpy(INPUTS.of(sample.scan, name, height, rows))
                examples[name].append(Example(picture, np.array(target)))
    if not examples["top"]:
        raise InputError("No training case has an image and the centre of L1. The localizer needs at least one.")
    networks = {name: run.network(name, architecture) for name, architecture in sizes.items()}
    for name, network in networks.items():
        run.job.fit(name, network, partial(draw, name, examples[name]), loss, schedule(len(examples[name])))
    return networks, Card("bone localizer", sizes, asdict(INPUTS), training={"preset": "paper", "ours": OURS})


def _spare_rows(network: str) -> int:
    return round(SHIFT_MM[network] / getattr(INPUTS, f"{network}_mm"))


def draw(network: str, examples: list[Example], random: np.random.Generator) -> tuple[Tensor, Tensor]:
    example, spare = examples[random.integers(len(examples))], _spare_rows(network)
    rise, side = int(random.integers(-spare, spare + 1)), int(random.integers(-8, 9))
    picture = functional.pad(example.picture, (side, -side, -spare - rise, rise - spare))
    if random.random() < 0.5:
        picture = torch.stack([picture[0].flip(-1), picture[1]])
    target = (example.target - rise * getattr(INPUTS, f"{network}_mm")) / UNIT_MM
    return picture, torch.tensor(target, dtype=torch.float32)


def loss(estimate: Tensor, _: Tensor, target: Tensor) -> Tensor:
    return functional.l1_loss(estimate[target.isfinite()], target[target.isfinite()])
