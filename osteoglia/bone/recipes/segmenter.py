"""Training the vertebra U-Net: on labelled scans first, then with the unlabelled ones too."""

from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from osteoglia.bone.inputs import SegmenterInputs
from osteoglia.bone.levels import SPINE
from osteoglia.bone.recipes import augment
from osteoglia.bone.recipes.run import Run
from osteoglia.bone.recipes.synthesis import painted
from osteoglia.bone.segment import main_part
from osteoglia.errors import InputError
from osteoglia.imaging.volume import OUTSIDE_HU, Grid, Volume
from osteoglia.models.card import Card
from osteoglia.training.losses import mumford_shah, soft_dice
from osteoglia.training.schedule import Schedule
from osteoglia.training.warp import grid_points, random_matrix, read_at, smooth_noise, transformed

ARCHITECTURE = {"kind": "unet", "dims": 3, "inputs": 2, "outputs": 1, "widths": [32, 64, 128], "fine_width": 8}
INPUTS = SegmenterInputs()
LEVELS = SPINE[SPINE.index("T11") : SPINE.index("S1")]
MARGIN = np.array([12, 12, 20])
MUMFORD_SHAH_WEIGHT = 0.01
POINTS = grid_points(INPUTS.grid(np.zeros(3)))


@dataclass(frozen=True, eq=False)
class Vertebra:
    """One vertebra, with a margin for augmentation to draw on."""

    centre_mm: np.ndarray
    image: Volume
    mask: Volume | None


def train(run: Run) -> tuple[dict[str, nn.Module], Card]:
    real, synthetic, unlabelled = _vertebrae(run)
    if not real:
        raise InputError("No training case has both an image and labels. The segmenter needs at least one.")
    network = run.network("vertebra", ARCHITECTURE)
    if not run.parent:
        run.job.fit("labelled", network, partial(draw, [(3, real), (1, synthetic)]), loss, Schedule(1500, 4, 4e-3))
    guessed = [replace(vertebra, mask=_guess(network, vertebra)) for vertebra in unlabelled]
    pools = [(4, real), (1, synthetic), (4, guessed)]
    run.job.fit("all", network, partial(draw, pools), loss, Schedule(3000, 4, 2.5e-3))
    return {"vertebra": network}, Card("bone segmenter", {"vertebra": ARCHITECTURE}, asdict(INPUTS))


def _vertebrae(run: Run) -> tuple[list[Vertebra], list[Vertebra], list[Vertebra]]:
    real, synthetic, unlabelled = [], [], []
    random = np.random.default_rng(run.job.seed)
    for sample in run.samples():
        for level in filter(sample.centres.__contains__, LEVELS):
            centre = sample.centres[level]
            grid = Grid.centred(centre + INPUTS.offset_mm, INPUTS.size + MARGIN, INPUTS.voxel_mm)
            mask = sample.mask(level, grid)
            if sample.scan and mask:
                real.append(Vertebra(centre, sample.scan.sample(grid), mask))
            elif sample.scan:
                unlabelled.append(Vertebra(centre, sample.scan.sample(grid), None))
            elif sample.labels:
                synthetic += [Vertebra(centre, painted(sample.labels, grid, random), mask) for _ in range(2)]
    return real, synthetic, unlabelled


@torch.inference_mode()
def _guess(network: nn.Module, vertebra: Vertebra) -> Volume:
    """The network's own mask, averaged over mirrors and one-voxel shifts, which makes it better than the network."""
    votes = np.zeros_like(vertebra.image.values)
    for shift in (-INPUTS.voxel_mm, 0, INPUTS.voxel_mm):
        grid = INPUTS.grid(vertebra.centre_mm + shift)
        patch = torch.from_numpy(INPUTS.patch(vertebra.image.sample(grid).values))
        plain, mirrored = network.eval()(torch.stack([patch, patch.flip(-1)])).sigmoid()[:, 0]
        votes += Volume((plain + mirrored.flip(-1)).numpy() / 6, grid).sample(vertebra.image.grid, outside=0).values
    return main_part(Volume(np.clip(0.5 + 1.3 * (votes - 0.5), 0, 1), vertebra.image.grid))


def draw(pools: list[tuple[int, list[Vertebra]]], random: np.random.Generator) -> tuple[Tensor, Tensor]:
    shares = np.array([share if pool else 0 for share, pool in pools])
    pool = pools[random.choice(len(pools), p=shares / shares.sum())][1]
    vertebra = pool[random.integers(len(pool))]
    assert vertebra.mask is not None
    points = POINTS + smooth_noise(random, POINTS.shape[:3], 5, 3).permute(1, 2, 3, 0) * random.uniform(0, 2.5)
    if random.random() < 0.15:
        points = augment.collapsed(points, np.zeros(3), random)
    miss = random.normal(0, 1.8, 3)
    points = transformed(points, random_matrix(random, (9, 5, 7), 0.13), vertebra.centre_mm + miss)
    hu, mask = read_at(vertebra.image, points, OUTSIDE_HU), read_at(vertebra.mask, points, 0)
    grid = INPUTS.grid(np.zeros(3))
    hu = augment.with_density(hu, random)
    if random.random() < 0.3:
        hu = hu + mask * random.uniform(-70, 90)
    if random.random() < 0.15:
        hu = augment.with_lesion(hu, grid, np.array([0, 0, random.choice([0, 0, 0, -33, 33])]), random)
    seen = augment.random_view(grid, random, 0.08, 0.05)
    image = augment.as_seen(augment.with_protocol(hu, INPUTS.voxel_mm, random), seen, random)
    return torch.from_numpy(INPUTS.patch(image)), (mask * torch.from_numpy(seen))[None]


def loss(logits: Tensor, patch: Tensor, mask: Tensor) -> Tensor:
    inside = logits.sigmoid()
    supervised = 5 * functional.binary_cross_entropy_with_logits(logits, mask) + soft_dice(inside, mask).mean()
    return supervised + MUMFORD_SHAH_WEIGHT * mumford_shah(patch[:, :1], torch.cat([inside, 1 - inside], 1))
