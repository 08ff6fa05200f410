"""Thirty DenseNet169 regressors, of which the five with the lowest validation loss are kept."""

import copy
import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from osteoglia.bone import surrogate
from osteoglia.bone.inputs import PAPER_MOSAIC
from osteoglia.bone.recipes.regressor import Taught, spines_of
from osteoglia.bone.recipes.run import Choices, Run
from osteoglia.errors import InputError
from osteoglia.models.card import Card
from osteoglia.training.schedule import Plateau, Schedule

BLOCKS = [6, 12, 32, 32]
KEPT = 5
WINDOWS = range(-3, 4)
VALIDATION_SHARE = 15 / (158 + 15)
OURS = [
    "0.7 mm pixels and 3 mm slices",
    "seven windows of each vertebra, one slice apart",
    "one input channel",
    "PyTorch's momentum and epsilon in batch normalisation",
]
Example = tuple[Tensor, Tensor]


def architecture(choices: Choices) -> dict[str, Any]:
    stem, growth = choices.widths([64, 32])
    sizes = {"stem_width": stem, "growth": growth, "blocks": BLOCKS, "head": [1024, 512, 128, 8]}
    return {"kind": "densenet", "inputs": 1, **sizes, "glorot": True, "size": [98, 98]}


def schedule(examples: int) -> Schedule:
    plain = Schedule.by_epochs(200, examples, batch=32, learning_rate=0.01)
    return replace(plain, optimizer="keras adam", plateau=Plateau(0.33, patience=5, least_rate=1e-4, stop_after=15))


def train(run: Run) -> tuple[dict[str, nn.Module], Card]:
    """Without DXA values, on the surrogate."""
    taught = [Taught(patient, spine, surrogate.surrogate(spine)) for patient, spine in spines_of(run)]
    networks, card = train_on(taught, run)
    return networks, replace(
        card, training=card.training | {"basis": surrogate.BASIS, "t_score_95": surrogate.T_SCORE_95}
    )


def train_on(taught: Sequence[Taught], run: Run) -> tuple[dict[str, nn.Module], Card]:
    patients = np.random.default_rng(run.job.seed).permutation(sorted({one.patient for one in taught}))
    if len(patients) < 2 or run.parent:
        raise InputError("The paper's regressor needs two or more patients, and starts from nothing: drop --from.")
    held = set(patients[: max(round(len(patients) * VALIDATION_SHARE), 1)])
    training, validation = (_windows([t for t in taught if (t.patient in held) == side]) for side in (False, True))
    sizes = architecture(run.choices)
    devices: queue.SimpleQueue[str] = queue.SimpleQueue()
    for device in [f"cuda:{n}" for n in range(torch.cuda.device_count())] if run.job.device == "cuda" else ["cpu"]:
        devices.put(device)

    def candidate(number: int) -> tuple[float, nn.Module]:
        job, name = copy.copy(run.job), f"candidate{number}"
        job.device = devices.get()
        try:
            network = job.network(name, sizes)
            validate = partial(_validation_loss, validation, job.device)
            lowest = job.fit(name, network, partial(draw, training), loss, schedule(len(training)), validate=validate)
            return float(np.nan_to_num(lowest or 0, nan=np.inf)), network
        finally:
            devices.put(job.device)

    with ThreadPoolExecutor(devices.qsize()) as pool:
        ranked = sorted(pool.map(candidate, range(run.choices.candidates)), key=lambda one: one[0])
    networks = {f"member{n}": network for n, (_, network) in enumerate(ranked[:KEPT], 1)}
    record = {"preset": "paper", "validation_losses": [round(min(value, 99), 4) for value, _ in ranked], "ours": OURS}
    return networks, Card("bone regressor", dict.fromkeys(networks, sizes), asdict(PAPER_MOSAIC), training=record)


def _windows(taught: Sequence[Taught]) -> list[Example]:
    return [
        (torch.from_numpy(PAPER_MOSAIC.mosaic(one.spine[level], window)), torch.tensor([target]))
        for one in taught
        for level, target in one.targets.items()
        for window in WINDOWS
    ]


def draw(examples: list[Example], random: np.random.Generator) -> Example:
    mosaic, target = examples[random.integers(len(examples))]
    angle, zoom, mirror = np.radians(random.uniform(-10, 10)), random.uniform(0.95, 1.05), random.choice([-1, 1])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * [mirror, 1] * zoom
    # The picture is two units wide.
    matrix = torch.tensor(np.column_stack([turn, 2 * random.uniform(-0.05, 0.05, 2)]), dtype=torch.float32)
    points = functional.affine_grid(matrix[None], [1, *mosaic.shape], False)
    return functional.grid_sample(mosaic[None], points, align_corners=False)[0], target


def loss(estimate: Tensor, _: Tensor, target: Tensor) -> Tensor:
    return functional.l1_loss(estimate, target)


def _validation_loss(examples: list[Example], device: str, network: nn.Module) -> float:
    mosaics, targets = map(torch.stack, zip(*examples, strict=True))
    return float(loss(torch.cat([network(batch.to(device)).cpu() for batch in mosaics.split(64)]), mosaics, targets))
