"""The recipe of the network that finds the brain in one sequence."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from osteoglia.glioma.head import VOXEL_MM, head_input
from osteoglia.glioma.recipes.augment import thickened
from osteoglia.glioma.recipes.heads import Head
from osteoglia.imaging.volume import Grid
from osteoglia.training.losses import soft_dice
from osteoglia.training.schedule import Schedule
from osteoglia.training.warp import grid_points, random_matrix, smooth_noise, transformed

ARCHITECTURE = {
    "kind": "residual",
    "inputs": 1,
    "outputs": 1,
    "widths": [16, 16, 24, 32, 48],
    "dropout": 0,
    "slim": True,
}
SCHEDULE = Schedule(3000, 4, 4e-3, 0.1, optimizer="muon", settled_share=0.15)
EXAMPLES = 1600
"""Making one takes longer than learning from it, so each is used several times."""
PATCH = Grid.centred(0, (80, 80, 48), VOXEL_MM)


def draw_head(random: np.random.Generator, examples: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    values, brain = examples[int(random.integers(len(examples)))]
    values = values.float() ** random.uniform(0.8, 1.25)
    image = torch.from_numpy(head_input(values.numpy(), float(np.exp(random.normal(0, 0.25)))))
    mirrored = [-1] * int(random.integers(2))
    return image.flip(mirrored)[None], brain.flip(mirrored) / 255


def made_head(random: np.random.Generator, brains: Sequence[Head], heads: Sequence[Head]) -> tuple[Tensor, Tensor]:
    """An image and its brain: of a bare brain, one with a real or a made-up skull, or a real head."""
    kind = random.choice(["bare", "made up", "fitted", "real"], p=[0.14, 0.3, 0.4, 0.16])
    pool = heads if kind == "real" and heads else brains
    head = pool[int(random.integers(len(pool)))]
    # On FLAIR a tumour can be as bright as the scalp, so that is shown most often.
    name = "flair" if "flair" in head.images and random.random() < 0.25 else str(random.choice(sorted(head.images)))
    matrix = random_matrix(random, (12, 6, 8), 0.1)
    points = transformed(grid_points(PATCH), matrix, random.uniform(-1, 1, 3) * (25, 45, 55))
    values, brain = head.read(head.images[name], points), head.read(head.mask, points)
    if pool is brains and kind != "bare":
        if kind == "fitted" and heads:
            gap = random.choice([0, random.uniform(-2, 5)])
            skull = heads[int(random.integers(len(heads)))].skull_around(head, name, points, gap)
            skull = skull * float(np.exp(random.normal(0, 0.3)))
        else:
            skull = _made_up_skull(random, head, points)
        values = values + (1 - brain) * skull
    elif pool is heads and random.random() < 0.1:
        values = values * brain

    shape = tuple(values.shape)
    values = values.clamp(min=0) * torch.exp(smooth_noise(random, shape, 3)[0] * 0.15)
    if random.random() < 0.5:
        axis = 0 if random.random() < 0.8 else int(random.integers(3))
        values = thickened(random, values, axis, random.uniform(1, 4), 0)
    if kind != "bare" and random.random() < 0.6:
        values = (values + torch.randn(shape) * random.uniform(0, 0.06)).abs()
    if random.random() < 0.3:
        axis, edge = int(random.choice(3, p=[0.7, 0.2, 0.1])), int(random.integers(1, 20))
        for part in (values, brain):
            part.narrow(axis, 0 if edge % 2 else -edge, edge).zero_()
    return values.half(), (brain * 255).round().byte()


def _made_up_skull(random: np.random.Generator, head: Head, points: Tensor) -> Tensor:
    """Fluid, bone, marrow, bone, muscle and fat, each of any thickness and brightness, and blotches for a face."""
    shape = tuple(points.shape[:3])
    distance = 60 - head.read(60 - head.distance_mm.clamp(max=60), points)
    low = torch.sigmoid((-points[..., 2] - 0.3 * points[..., 1] - 15) / 8)
    distance = distance * torch.exp(smooth_noise(random, shape, 6)[0] * 0.25) * (1 - 0.65 * low)
    ends = np.cumsum(random.uniform((1, 1.5, 0.5, 1, 1, 2), (4, 4, 4, 3, 6, 7)))
    levels = random.uniform((0, 0, 0, 0, 0.3, 0.3), (2 if random.random() < 0.5 else 0.4, 0.25, 1.5, 0.25, 1.2, 3))
    steps = np.arange(0, 61, 0.5)
    profile = np.convolve(np.append(levels, 0)[np.searchsorted(ends, steps)], np.ones(4) / 4, "same")
    layers = torch.tensor(profile, dtype=torch.float32)[(distance.clamp(0, 60) * 2).long()]
    blotches = smooth_noise(random, shape, int(random.integers(8, 24)))[0]
    face = (blotches.clamp(-0.5, 1) + 0.5) * random.uniform(0.4, 1.4) * (distance < ends[-1])
    return torch.lerp(layers * (1 + 0.2 * blotches), face, low * (distance / 4).clamp(max=1) * random.random())


def head_loss(logits: Tensor, _: Tensor, brain: Tensor) -> Tensor:
    logits, brain = logits.flatten(1)[:, ::3], brain.flatten(1)[:, ::3]
    entropy = functional.binary_cross_entropy_with_logits(logits, brain)
    return 3 * entropy + soft_dice(torch.sigmoid(logits), brain).mean()
