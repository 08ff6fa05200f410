"""Random training examples for the tumour networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from osteoglia.glioma.regions import REGIONS, SEQUENCES, judged
from osteoglia.imaging.boxes import box_of
from osteoglia.training.warp import random_matrix, smooth_noise

SUBSETS = {
    ("t1", "t1c", "t2", "flair"): 0.64,
    ("flair",): 0.13,
    ("t1c", "flair"): 0.05,
    ("t1c", "t2", "flair"): 0.03,
    ("t1", "t2", "flair"): 0.03,
    ("t1", "t1c", "flair"): 0.02,
    ("t1", "t1c", "t2"): 0.02,
    ("t2", "flair"): 0.015,
    ("t1", "flair"): 0.015,
    ("t1c", "t2"): 0.01,
    ("t1", "t2"): 0.01,
    ("t1", "t1c"): 0.01,
    ("t2",): 0.01,
    ("t1c",): 0.01,
}
"""How often an example shows each set of sequences."""
THICK_SHARE = 0.22
FADED_SHARE, QUENCHED_SHARE = 0.15, 0.12
FLOODED_SHARE = 0.25
NO_SIGNAL = -1.5
"""About where a value of zero lies on the normalised scale."""


@dataclass(frozen=True, eq=False)
class Sample:
    channels: Tensor
    """[sequence, z, y, x], normalised. An absent sequence is all zeros."""
    depth: Tensor
    """[z, y, x]: how many regions hold each voxel."""
    sequences: tuple[str, ...]
    voxel_mm: float

    @cached_property
    def places(self) -> list[np.ndarray]:
        """Some voxels of the brain, and of each region that the tumour has."""
        masks = [(self.channels != 0).any(0), *(self.depth > depth for depth in range(len(REGIONS)))]
        found = [np.argwhere(mask.numpy()) for mask in masks]
        return [places[:: len(places) // 2000 + 1].copy() for places in found if len(places)]

    @cached_property
    def fluid(self) -> Tensor:
        """Each sequence's value in the ventricles, which are the brightest on T2 and the darkest on the others."""
        channels, depth = self.channels[:, ::3, ::3, ::3].float(), self.depth[::3, ::3, ::3]
        values = channels[:, (channels != 0).any(0) & (depth == 0)]
        likeness = torch.tensor([1.0 if name == "t2" else -1.0 for name in SEQUENCES]) @ values
        return values[:, likeness >= likeness.quantile(0.97)].median(1).values

    def coarser(self, factor: int) -> "Sample":
        if factor == 1:
            return self
        channels = functional.avg_pool3d(self.channels.float(), factor).half()
        shares = functional.avg_pool3d(regions_of(self.depth), factor)
        return Sample(channels, (shares >= 0.5).sum(0, dtype=torch.uint8), self.sequences, self.voxel_mm * factor)


def regions_of(depth: Tensor) -> Tensor:
    return torch.stack([depth > level for level in range(len(REGIONS))]).float()


def draw_example(
    random: np.random.Generator, samples: Sequence[Sample], size: tuple[int, int, int], tumour_share: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The channels, the regions, and whether each region can be judged from the sequences that were kept."""
    sample = samples[int(random.integers(len(samples)))]
    on_tumour = len(sample.places) > 1 and random.random() < tumour_share
    places = sample.places[random.integers(1, len(sample.places)) if on_tumour else 0]
    centre = places[random.integers(len(places))] + random.uniform(-0.2, 0.2, 3) * size
    # Keeps most of the patch on the brain.
    shape, half = np.array(sample.depth.shape), 0.4 * np.array(size)
    centre = np.clip(centre, np.minimum(half, shape / 2), np.maximum(shape - half, shape / 2))
    channels, depth = (_warped if random.random() < 0.5 else _cropped)(random, sample, centre, np.array(size))
    if {"t1", "t1c"} <= set(sample.sequences):
        lessen_enhancement(random, channels, depth)
    if random.random() < FLOODED_SHARE:
        flood(random, channels, depth, sample.fluid)

    subset = list(SUBSETS)[random.choice(len(SUBSETS), p=list(SUBSETS.values()))]
    kept = set(subset) & set(sample.sequences)
    kept = kept if judged(kept) else set(sample.sequences)
    slice_mm = random.uniform(3, 7.5) if random.random() < THICK_SHARE else 0
    for index, name in enumerate(SEQUENCES):
        channels[index] = _rescanned(random, channels[index], slice_mm, sample.voxel_mm) if name in kept else 0
    mirrored = [axis for axis in (-3, -2, -1) if random.random() < 0.5]
    known = torch.tensor([region in judged(kept) for region in REGIONS], dtype=torch.float32)
    return channels.flip(mirrored), regions_of(depth.flip(mirrored)), known


def _cropped(_: np.random.Generator, sample: Sample, centre: np.ndarray, size: np.ndarray) -> tuple[Tensor, Tensor]:
    first = np.rint(centre - size / 2).astype(int)
    last = first + size - sample.depth.shape
    padding = [int(side) for pair in zip(-first[::-1], last[::-1], strict=True) for side in pair]
    return functional.pad(sample.channels, padding).float(), functional.pad(sample.depth, padding)


def _warped(random: np.random.Generator, sample: Sample, centre: np.ndarray, size: np.ndarray) -> tuple[Tensor, Tensor]:
    around = np.minimum(size * 1.5, 2 * np.array(sample.depth.shape)).astype(int)
    channels, depth = _cropped(random, sample, centre, around)
    knots = torch.stack(torch.meshgrid(*(torch.linspace(-n / 2, n / 2, 5) for n in size), indexing="ij"), -1)
    knots += smooth_noise(random, (5, 5, 5), 5, 3).movedim(0, -1) * 1.5 / sample.voxel_mm
    knots = knots @ torch.tensor(random_matrix(random, (15, 15, 15), 0.22).T / (around / 2), dtype=torch.float32)
    points = functional.interpolate(
        knots.flip(-1).movedim(-1, 0)[None], size.tolist(), mode="trilinear", align_corners=True
    ).movedim(1, -1)
    channels = functional.grid_sample(channels[None], points, align_corners=False)[0]
    return channels, functional.grid_sample(depth[None, None].float(), points, "nearest", align_corners=False)[0, 0]


def lessen_enhancement(random: np.random.Generator, channels: Tensor, depth: Tensor) -> None:
    """In place. Few labelled tumours enhance faintly, in a spot or not at all, so some of the others are made to."""
    kind, enhancing = random.random(), (depth == len(REGIONS)).numpy()
    if kind > FADED_SHARE + QUENCHED_SHARE or not enhancing.any():
        return
    box = box_of(enhancing, 4)
    plain, contrast = (channels[SEQUENCES.index(name)][box] for name in ("t1", "t1c"))
    # The mask reaches past the label, whose edge leaves a bright rim outside.
    near = functional.max_pool3d((depth[box] > 1).float()[None], 5, 1, 2)
    lost = functional.avg_pool3d(functional.pad(near, (1,) * 6), 3, 1)[0]
    if kind < FADED_SHARE:
        lost *= random.uniform(0.1, 0.45)
    else:
        if random.random() < 0.6:
            field = smooth_noise(random, tuple(lost.shape), 6)[0]
            level = np.quantile(field.numpy()[enhancing[box]], random.uniform(0.6, 0.98))
            lost *= torch.sigmoid((float(level) - field) * 25)
        depth[box][(lost > 0.5) & (depth[box] == len(REGIONS))] = len(REGIONS) - 1
    contrast -= lost * (contrast - plain).clamp(min=0) * (contrast != 0)


def flood(random: np.random.Generator, channels: Tensor, depth: Tensor, fluid: Tensor) -> None:
    """In place. Without pools of fluid beside the tumour, wide ventricles are taken for a core with no enhancement."""
    field = smooth_noise(random, tuple(depth.shape), int(random.integers(4, 8)))[0]
    level = field[::4, ::4, ::4].quantile(random.uniform(0.7, 0.93))
    share = torch.sigmoid((field - level) * 25) * (depth == 0)
    values = fluid + torch.tensor(random.normal(0, 0.25, len(fluid)), dtype=torch.float32)
    channels += share * (values[:, None, None, None] + 0.08 * torch.randn_like(share) - channels) * (channels != 0)


def _rescanned(random: np.random.Generator, values: Tensor, slice_mm: float, voxel_mm: float) -> Tensor:
    """As another scanner might have shown it."""
    inside = values != 0
    if random.random() < 0.3:
        shading = smooth_noise(random, tuple(values.shape), 3)[0] * 0.04
        values = values + (values - NO_SIGNAL) * shading
    if random.random() < 0.5:
        # How far tumour and fluid stand out from the brain differs by protocol, and each by itself.
        values = values + (values - 1.3).clamp(min=0) * random.uniform(-0.4, 0.4)
        values = values + (values - 0.7).clamp(max=0) * random.uniform(-0.3, 0.3)
    values = (values - 1) * float(np.exp(random.normal(0, 0.14))) + 1 + random.normal(0, 0.07)
    if random.random() < 0.15:
        values = values + torch.randn_like(values) * random.uniform(0, 0.2) / voxel_mm
    if slice_mm:
        axis = 0 if random.random() < 0.8 else int(random.integers(3))
        values = thickened(random, values, axis, slice_mm / voxel_mm, 0.6 / voxel_mm)
    elif random.random() < 0.15:
        for axis in range(3):
            values = thickened(random, values, axis, max(random.uniform(1, 2.5) / voxel_mm, 1), 0)
    return values * inside


def thickened(random: np.random.Generator, values: Tensor, axis: int, thickness: float, slip: float) -> Tensor:
    """Averaged into slices of that many voxels and interpolated back, out of place by about `slip`."""
    voxels = np.arange(values.shape[axis])
    slices = np.arange(-random.uniform(0, thickness), len(voxels) + thickness, thickness)
    centres = np.clip(slices + random.normal(0, slip), 0, len(voxels) - 1)
    average = np.clip((thickness + 1) / 2 - np.abs(centres[:, None] - voxels), 0, 1)
    linear = np.maximum(1 - np.abs(voxels[:, None] - slices) / thickness, 0)
    matrix = torch.tensor(linear @ (average / average.sum(1, keepdims=True)), dtype=torch.float32)
    return (values.movedim(axis, -1) @ matrix.T).movedim(-1, axis)
