"""Finding the tumour: a coarse pass over the brain, then a fine one around what it finds."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.prepare import Prepared
from osteoglia.glioma.regions import LABEL_OF_DEPTH, REGIONS, judged
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.frames import on_grid
from osteoglia.imaging.image import Image
from osteoglia.imaging.masks import parts_of
from osteoglia.models.model import Model, sigmoid

MULTIPLE = 16
SUSPECT = 0.2
MARGIN_MM, LEAST_SIDE_MM = 6, 64
MIRRORS = ((), (-1, -2, -3), (-1,), (-2, -3))
FINE_VOXELS = 2_400_000
"""The fine network is given as many mirror images as fit in this, and at least one."""
SPECK_ML, ENHANCING_SPECK_ML = 0.25, 0.1
COARSE_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Tumour:
    labels: Image
    """On the reference's whole grid."""
    regions: tuple[str, ...]
    """Those that could be judged."""
    certainty: float | None = None
    """The Dice that the network expects of its own outline."""
    doubts: tuple[str, ...] = ()


def regions_for(sequences: Collection[str], model: Model) -> tuple[str, ...]:
    given = REGIONS[: model.card.networks["fine"]["outputs"]]
    if not (regions := tuple(region for region in judged(sequences) if region in given)):
        raise InputError(
            "This model gives the whole tumour only, which needs a FLAIR or a T2. Add one.", "sequence_missing"
        )
    return regions


def segment(prepared: Prepared, model: Model) -> Tumour:
    regions = regions_for(prepared.images, model)
    chances, box = chances_of(prepared.channels, regions, model)
    return outline(chances, prepared.brain.cropped(box), prepared.grid, regions, model)


def chances_of(channels: np.ndarray, regions: tuple[str, ...], model: Model) -> tuple[np.ndarray, tuple[slice, ...]]:
    """Each region's chance, in a box of the channels' grid outside which there is none."""
    shape = channels.shape[1:]
    box, coarse = tuple(slice(0, side) for side in shape), None
    if "coarse" in model.card.networks:
        even = np.pad(channels, [(0, 0), *((0, side % 2) for side in shape)])
        for axis in (1, 2, 3):
            even = np.add(*(even[(slice(None),) * axis + (slice(first, None, 2),)] for first in (0, 1)))
        coarse = _run(model, "coarse", even / 8, MIRRORS[:2])[REGIONS.index(regions[0])]
        parts, _ = parts_of(coarse > SUSPECT)
        found = np.isin(parts, np.unique(parts[coarse > 0.5]))
        if found.any():
            box = tuple(_widened(part, side) for part, side in zip(box_of(found), shape, strict=True))
    inputs = channels[:, *box]
    chances = _run(model, "fine", inputs, MIRRORS[: max(FINE_VOXELS // inputs[0].size, 1)])
    if coarse is not None and regions[0] == "whole":
        # The coarse network sees the whole brain, and so is less often misled by something bright.
        grid = np.eye(4)
        grid[:3, 3] = [part.start for part in box[::-1]]
        halved = np.diag([2.0, 2, 2, 1])
        halved[:3, 3] = 0.5
        chances[0] += COARSE_SHARE * (on_grid(Image(coarse, halved), Image(chances[0], grid)) - chances[0])
    chances *= (inputs != 0).any(0)
    return chances, box


def _widened(part: slice, side: int) -> slice:
    """From coarse voxels to fine ones, with a margin, and with more brain in place of padding."""
    length = max(2 * (part.stop - part.start + MARGIN_MM), LEAST_SIDE_MM)
    length = min(-(-length // MULTIPLE) * MULTIPLE, side)
    start = int(np.clip(part.start + part.stop - length // 2, 0, side - length))
    return slice(start, start + length)


def _run(model: Model, network: str, channels: np.ndarray, mirrors: tuple[tuple[int, ...], ...]) -> np.ndarray:
    shape = channels.shape[1:]
    lacking = [-side % MULTIPLE for side in shape]
    padded = np.pad(channels, [(0, 0), *((n // 2, n - n // 2) for n in lacking)])[None]
    z, y, x = [slice(n // 2, n // 2 + side) for n, side in zip(lacking, shape, strict=True)]
    logits = (np.flip(model.run(network, np.flip(padded, axes)), axes)[0, :, z, y, x] for axes in mirrors)
    return np.asarray(sum(map(sigmoid, logits)) / len(mirrors))


def outline(chances: np.ndarray, place: Image, grid: Image, regions: tuple[str, ...], model: Model) -> Tumour:
    """From chances on the grid of `place` to labels on `grid`. The card's `leaning` is added to each region's."""
    depths = [REGIONS.index(region) for region in regions]
    outer = chances[depths].max(0)
    leaning = chances + np.array(model.card.preprocessing["leaning"], np.float32)[:, None, None, None]
    parts, sizes = parts_of(leaning[depths].max(0) > 0.5)
    kept = (sizes * place.voxel_ml >= SPECK_ML)[parts]
    voxels = np.zeros(grid.voxels.shape, np.uint8)
    if not kept.any():
        return Tumour(Image(voxels, grid.affine, is_labels=True), regions)
    expected = 2 * outer[kept].sum() / (np.count_nonzero(kept) + outer.sum())
    doubts = []
    box = box_of(kept, 4)
    chances = leaning[:, *box] * ((parts == 0) | kept)[box]
    if "enhancing" in regions and 0 < np.count_nonzero(chances[2] > 0.5) * place.voxel_ml < ENHANCING_SPECK_ML:
        chances[2] = 0
        doubts.append(f"A speck of under {ENHANCING_SPECK_ML} mL may enhance. It is not counted as enhancing tumour.")
    place = place.cropped(box)
    within = grid.box_around(place.corners_mm)
    for depth in depths:
        inside = on_grid(Image(chances[depth], place.affine), grid.cropped(within)) > 0.5
        voxels[within][inside] = LABEL_OF_DEPTH[depth + 1]
    return Tumour(Image(voxels, grid.affine, is_labels=True), regions, round(float(expected), 3), tuple(doubts))
