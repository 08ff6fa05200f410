"""The recipe of the network that tells which sequence a slice is."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from osteoglia.glioma.identity import middle_slices
from osteoglia.glioma.recipes.heads import Head
from osteoglia.glioma.regions import SEQUENCES
from osteoglia.training.schedule import Schedule

ARCHITECTURE = {"kind": "unet", "dims": 2, "inputs": 1, "outputs": len(SEQUENCES), "widths": [16, 32, 48]}
SCHEDULE = Schedule(2500, 32, 4e-3, 0.1, optimizer="muon", settled_share=0.1)
SIDE = 80


def volumes_of(heads: Sequence[Head]) -> list[tuple[Tensor, int]]:
    return [
        (torch.from_numpy(middle_slices(values.numpy(), head.brain)), SEQUENCES.index(name))
        for head in heads
        for name, values in head.images.items()
    ]


def draw_slice(random: np.random.Generator, volumes: Sequence[tuple[Tensor, int]]) -> tuple[Tensor, Tensor]:
    """Of any thickness, sharpness and contrast, so that none of those tells one site's sequences apart."""
    volume, sequence = volumes[int(random.integers(len(volumes)))]
    slab = volume[(first := random.integers(len(volume))) : first + random.integers(1, 5)]
    inside = (slab != 0).all(0)
    plane = (slab.mean(0) - 1) * float(np.exp(random.normal(0, 0.2))) + 1 + random.normal(0, 0.05)
    plane = plane + torch.randn_like(plane) * random.uniform(0, 0.4) ** 2
    angle, (across, down) = random.normal(0, 0.3), SIDE / np.array(plane.shape[::-1]) * random.uniform(0.85, 1.15)
    cos, sin, mirror = np.cos(angle), np.sin(angle), random.choice([-1, 1])
    matrix = [[cos * across * mirror, -sin * across, 0], [sin * down * mirror, cos * down, random.normal(0, 0.1)]]
    points = functional.affine_grid(torch.tensor([matrix], dtype=torch.float32), [1, 1, SIDE, SIDE], False)
    mode = str(random.choice(["nearest", "bilinear"]))
    plane, share = functional.grid_sample(torch.stack([plane * inside, inside])[None], points, mode, "zeros", False)[0]
    return (plane * (share > 0.99))[None], torch.tensor(sequence)


def naming_loss(logits: Tensor, image: Tensor, sequence: Tensor) -> Tensor:
    inside = image[..., ::2, ::2] != 0
    votes = (logits * inside).sum((2, 3)) / inside.sum((2, 3)).clamp(min=1)
    return functional.cross_entropy(votes, sequence, label_smoothing=0.01)
