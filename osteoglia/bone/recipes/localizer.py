"""Training the localizer: one network finds the spine on two projections, and one finds and names the bodies in it."""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from osteoglia.bone.inputs import LocalizerInputs
from osteoglia.bone.levels import CLASSES, SPINE, level_class
from osteoglia.bone.recipes import augment
from osteoglia.bone.recipes.run import Run
from osteoglia.bone.recipes.samples import Sample
from osteoglia.errors import InputError
from osteoglia.imaging.volume import OUTSIDE_HU, Grid, Volume
from osteoglia.models.card import Card
from osteoglia.training.schedule import Schedule
from osteoglia.training.warp import grid_points, random_matrix, read_at, transformed

ARCHITECTURES: dict[str, dict] = {
    "spine": {"kind": "unet", "dims": 2, "inputs": 2, "outputs": 3, "widths": [32, 48, 64, 96], "attention": True},
    "levels": {"kind": "unet", "dims": 3, "inputs": 1, "outputs": 1 + CLASSES, "widths": [32, 48, 64, 96]},
}
INPUTS = LocalizerInputs()
BODY_GRID = Grid.centred(0, (80, 80, 64), INPUTS.projection_mm)
COLUMN_GRID = Grid.centred(0, (64, 48, 80), INPUTS.column_mm)
BODY_POINTS, COLUMN_POINTS = grid_points(BODY_GRID), grid_points(COLUMN_GRID)
HEAT_SIGMA_MM = 5.5
IGNORED = -100


@dataclass(frozen=True, eq=False)
class Spine:
    body: Volume
    column: Volume
    levels: np.ndarray
    """Indices into SPINE, from the top down."""
    centres_mm: np.ndarray


def train(run: Run) -> tuple[dict[str, nn.Module], Card]:
    patients: dict[str, list[Spine]] = {}
    for sample in run.samples():
        if sample.scan and len(sample.centres) > 1:
            patients.setdefault(sample.case.patient, []).append(_spine(sample, sample.scan))
    if not patients:
        raise InputError("No training case has an image and two or more centres. The localizer needs at least one.")
    # The sacrum is in fewer scans than the ribs, and must be learnt as well.
    pool = [scans for scans in patients.values() for _ in range(1 + (scans[0].levels[-1] == len(SPINE) - 1))]
    networks = {name: run.network(name, architecture) for name, architecture in ARCHITECTURES.items()}
    run.job.fit("levels", networks["levels"], partial(draw_column, pool), levels_loss, Schedule(4000, 4, 3e-3, 0.1))
    run.job.fit("spine", networks["spine"], partial(draw_body, pool), spine_loss, Schedule(1200, 12, 4e-3))
    return networks, Card("bone localizer", ARCHITECTURES, asdict(INPUTS))


def _spine(sample: Sample, scan: Volume) -> Spine:
    centres = np.array(list(sample.centres.values()))
    low, high = scan.grid.origin_mm, scan.grid.end_mm
    reach = np.array([115, 100, 260])
    column = Grid.covering(
        np.maximum(centres.min(0) - reach, low), np.minimum(centres.max(0) + reach + (0, 25, 0), high), 2
    )
    body = scan.thinned(INPUTS.projection_mm / 2).sample(Grid.covering(low, high, 4))
    return Spine(body, scan.sample(column), np.array([SPINE.index(level) for level in sample.centres]), centres)


def _pick(pool: list[list[Spine]], random: np.random.Generator) -> Spine:
    scans = pool[random.integers(len(pool))]
    return scans[random.integers(len(scans))]


def _line_at(centres_mm: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    """The spine's x and y at heights z."""
    x, y, heights = centres_mm[np.argsort(centres_mm[:, 2])].T
    return np.array([np.interp(z, heights, x), np.interp(z, heights, y)])


def draw_body(pool: list[list[Spine]], random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """One projection; targets for the spine's line, for facing backward and for being upside down; their weights."""
    spine = _pick(pool, random)
    z = random.uniform(spine.body.grid.origin_mm[2] + 40, spine.body.grid.end_mm[2] - 40)
    z = z if random.random() < 0.5 else random.choice(spine.centres_mm[:, 2])
    middle = np.array([*_line_at(spine.centres_mm, z), z]) + random.normal((0, -30, 0), (25, 25, 30))
    matrix = random_matrix(random, (5, 6, 8), 0.15)
    centres = (spine.centres_mm - middle) @ np.linalg.inv(matrix).T
    hu = augment.with_density(read_at(spine.body, transformed(BODY_POINTS, matrix, middle), OUTSIDE_HU), random)
    for _ in range(random.poisson(0.6)):
        place = random.choice(centres) if random.random() < 0.5 else random.normal(0, 70, 3)
        hu = augment.with_lesion(hu, BODY_GRID, place, random)
    seen = augment.random_view(BODY_GRID, random, 0.35, 0.2)
    image = np.where(seen, hu.numpy(), np.float32(OUTSIDE_HU))
    view = int(random.integers(2))
    projection = INPUTS.projections(image)[view]

    across, heights = (BODY_GRID.coordinates(axis).reshape(-1, 2).mean(1) for axis in (view, 2))
    line = np.exp(-0.5 * ((across - _line_at(centres, heights)[view][:, None]) / 10) ** 2)
    above, below = (heights - centres[0, 2])[:, None], (centres[-1, 2] - heights)[:, None]
    is_body = image.max(view + 1)[::2, ::2] > -300
    line = line * (above < 20) * (below < 20) * is_body
    # The line runs from the middle of the chest to S1. Where it has no labels, nothing is asked.
    unlabelled = ((above > 20) & (above < 150)) | (
        (below > 20) & (below < 50 + 35 * (len(SPINE) - 1 - spine.levels[-1]))
    )
    backward, upside_down = view == 1 and random.random() < 0.3, random.random() < 0.3
    target = np.stack([line, np.full_like(line, backward), np.full_like(line, upside_down)])
    weight = np.stack([~(unlabelled & is_body) * (1 + 4 * line), line * view * 2, line * 2])
    flips = [axis for axis, is_flipped in ((-1, backward), (-2, upside_down)) if is_flipped]
    a, b, c = (torch.tensor(part, dtype=torch.float32).flip(flips) for part in (projection, target, weight))
    return a, b, c


def spine_loss(logits: Tensor, _: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    return 30 * functional.binary_cross_entropy_with_logits(logits, target, weight)


def draw_column(pool: list[list[Spine]], random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """A stretch of spine; a heatmap of body centres, and its weights; the level class around each centre."""
    spine = _pick(pool, random)
    low, high = spine.column.grid.origin_mm[2], spine.column.grid.end_mm[2]
    if random.random() < 0.88:
        low, high = (
            max(low, spine.centres_mm[-1, 2] - 20),
            min(high, spine.centres_mm[-1, 2] + 280, spine.centres_mm[0, 2] + 10),
        )
    z = random.uniform(low + 10, high - 10)
    middle = np.array([*_line_at(spine.centres_mm, z), z]) + random.normal((0, 12, 0), (9, 8, 0))
    matrix = random_matrix(random, (7, 6, 8), 0.16)
    centres = (spine.centres_mm - middle) @ np.linalg.inv(matrix).T

    # Scoliosis and lordosis: each slice slides in its plane.
    sway, phase, wave = random.normal(0, 4, 2), random.uniform(0, 7, 2), random.uniform(30, 60, 2)
    heights = COLUMN_GRID.coordinates(2)
    slide = np.pad(sway * np.sin(heights[:, None] / wave + phase), ((0, 0), (0, 1)))
    points = COLUMN_POINTS + torch.tensor(slide, dtype=torch.float32)[:, None, None]
    nearest = centres[np.argsort(np.abs(centres[:, 2]))[:4]]
    if random.random() < 0.2:
        points = augment.collapsed(points, random.choice(nearest), random)
    hu = augment.with_density(read_at(spine.column, transformed(points, matrix, middle), OUTSIDE_HU), random)
    for _ in range(random.poisson(0.3)):
        hu = augment.with_lesion(
            hu, COLUMN_GRID, (place := random.choice(nearest)) - slide[np.abs(heights - place[2]).argmin()], random
        )
    seen = augment.random_view(COLUMN_GRID, random, 0.25, 0.2)
    if random.random() < 0.06:
        seen[(start := random.integers(70)) : start + random.integers(3, 26)] = False
    image = augment.as_seen(augment.with_protocol(hu, INPUTS.column_mm, random), seen, random)

    half = (points[::2, ::2, ::2] + points[1::2, 1::2, 1::2]) / 2
    source = torch.tensor(centres, dtype=torch.float32)
    distance, closest = torch.cdist(half.reshape(-1, 3), source).reshape(*half.shape[:3], -1).min(-1)
    is_body = torch.from_numpy(image[::2, ::2, ::2] > -600)
    heat = torch.exp(-0.5 * (distance / HEAT_SIGMA_MM) ** 2) * is_body
    above, below = half[..., 2] - source[0, 2], source[-1, 2] - half[..., 2]
    has_sacrum = spine.levels[-1] == len(SPINE) - 1
    weight = (1 + 6 * heat) * ~(((above > 11) | ((below > 14) & (not has_sacrum))) & is_body)
    classes = torch.tensor([level_class(level) for level in spine.levels])[closest]
    classes[distance > 11] = IGNORED
    if level_class(spine.levels[0]) == 0:
        is_sparse = torch.rand(above.shape) < 0.04
        classes[(above > 11) & is_sparse & torch.from_numpy(image[::2, ::2, ::2] > 60)] = 0
    classes[~is_body] = IGNORED
    return torch.from_numpy(INPUTS.column(image)), heat, weight, classes


def levels_loss(logits: Tensor, _: Tensor, heat: Tensor, weight: Tensor, classes: Tensor) -> Tensor:
    found = functional.binary_cross_entropy_with_logits(logits[:, 0], heat, weight)
    named = functional.cross_entropy(
        logits[:, 1:], classes, ignore_index=IGNORED, reduction="sum", label_smoothing=0.02
    )
    return 60 * found + named / (classes != IGNORED).sum().clamp(min=1)
