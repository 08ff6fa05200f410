"""Training the five DenseNets on the surrogate."""

from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from osteoglia.bone import surrogate
from osteoglia.bone.body import touching_edge
from osteoglia.bone.inputs import RegressorInputs
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.localize import Centres
from osteoglia.bone.recipes import augment
from osteoglia.bone.recipes.run import Run
from osteoglia.bone.segment import segment
from osteoglia.bone.specimen import GRID, VOXEL_MM, Specimen, sharpened
from osteoglia.errors import InputError
from osteoglia.imaging.image import Image
from osteoglia.imaging.series import MAX_SLICE_MM
from osteoglia.imaging.volume import Volume
from osteoglia.models.card import Card
from osteoglia.training.schedule import Schedule
from osteoglia.training.warp import grid_points, random_matrix, read_at, smooth_noise, transformed

ARCHITECTURE = {"kind": "densenet", "inputs": 2, "stem_width": 32, "growth": 16, "blocks": [2, 3, 3], "head": [64]}
INPUTS = RegressorInputs()
MEMBERS = 5
VARIANTS = 1800
DENSITIES = 3
# Only the planes that the mosaic reads are warped.
PLANES = (GRID.coordinates(2) > -2.5 * INPUTS.slab_mm - VOXEL_MM) & (
    GRID.coordinates(2) < 1.5 * INPUTS.slab_mm + VOXEL_MM
)
POINTS = grid_points(GRID)[torch.from_numpy(PLANES)]

Spine = dict[str, Specimen]


@dataclass(frozen=True, eq=False)
class Taught:
    patient: str
    spine: Spine
    targets: dict[str, float]


def train(run: Run) -> tuple[dict[str, nn.Module], Card]:
    spines = [spine for _, spine in spines_of(run)]
    if not spines:
        raise InputError("No training case shows a whole lumbar vertebra in HU. The regressor needs at least one.")
    random = np.random.default_rng(run.job.seed)
    shares = np.array([len(spine) for spine in spines])
    examples = []
    for _ in trange(max(round(VARIANTS * run.job.effort), 2), desc="mosaics", mininterval=5):
        examples += _variants(spines[random.choice(len(spines), p=shares / shares.sum())], random)
    networks = {f"member{n}": run.network(f"member{n}", ARCHITECTURE) for n in range(1, MEMBERS + 1)}
    for name, network in networks.items():
        run.job.fit(name, network, partial(draw, examples), loss, Schedule(1800, 48, 5e-3))
    record = {"basis": surrogate.BASIS, "t_score_95": surrogate.T_SCORE_95, "segmenter": run.models.segmenter.card.id}
    return networks, Card("bone regressor", dict.fromkeys(networks, ARCHITECTURE), asdict(INPUTS), training=record)


def spines_of(run: Run) -> list[tuple[str, Spine]]:
    """Each with its patient. Masks come from the segmenter, as they will in use."""
    spines = []
    for sample in run.samples():
        points = {level: centre for level, centre in sample.centres.items() if level in MEASURED}
        if not sample.scan or sample.is_windowed or not points or sample.scan.grid.spacing_mm.max() > MAX_SLICE_MM:
            continue
        labels = segment(Image(sample.scan.values, sample.scan.grid.affine), Centres(points), run.models.segmenter)
        cut = {level: Specimen.cut(sample.scan, labels.volume, level, centre) for level, centre in points.items()}
        whole = {level: s for level, s in cut.items() if s.volume_ml > 10 and touching_edge(s, (0, 1, 2)).sum() < 100}
        spines += [(sample.case.patient, whole)] if whole else []
    return spines


def _variants(spine: Spine, random: np.random.Generator) -> list[tuple[Tensor, Tensor]]:
    """Mosaics of one spine with other bone, in another pose. The surrogate is worked out afresh for that bone."""
    arch = 1 + random.normal(0, 0.2) * np.clip(GRID.offsets(0)[1] / 10 - 1.5, 0, 1)
    tightness = random.normal(0, 0.15)
    bases = {}
    for level, specimen in spine.items():
        mask = (
            sharpened(ndimage.uniform_filter(specimen.mask, 3) - tightness) if abs(tightness) > 0.1 else specimen.mask
        )
        hu = specimen.hu + np.maximum(specimen.hu - augment.SOFT_TISSUE_HU, 0) * (arch - 1)
        bases[level] = replace(specimen, hu=hu.astype(np.float32), mask=mask * (specimen.mask > 0))
    turned = {level: posed(specimen, random) for level, specimen in bases.items()}
    # A density change is a function of HU alone, so the voxels inside the mask are all that the target needs.
    examples = []
    for _ in range(DENSITIES):
        gain, power, shift = np.exp(random.uniform(-0.65, 0.5)), random.normal(1, 0.15), random.normal(0, 18)

        def denser(specimen: Specimen, gain: float = gain, power: float = power, shift: float = shift) -> Specimen:
            hu, inside = np.zeros_like(specimen.hu), specimen.mask > 0
            values = specimen.hu[inside]
            hu[inside] = gain * values * (np.maximum(values, 30) / 300) ** (power - 1) + shift
            return replace(specimen, hu=hu)

        targets = surrogate.surrogate({level: denser(specimen) for level, specimen in bases.items()})
        for level, specimen in turned.items():
            examples.append((torch.from_numpy(INPUTS.mosaic(denser(specimen))).half(), torch.tensor([targets[level]])))
    return examples


def posed(specimen: Specimen, random: np.random.Generator) -> Specimen:
    points = POINTS + smooth_noise(random, POINTS.shape[:3], 4, 3).permute(1, 2, 3, 0) * random.uniform(0, 1.5)
    points = transformed(points, random_matrix(random, (5, 3, 5), 0.16), random.normal(0, 1.2, 3))
    # Nearest voxels, since interpolation would blur the cortex out of the mask and lower the density.
    hu, mask = np.zeros_like(specimen.hu), np.zeros_like(specimen.mask)
    hu[PLANES] = read_at(Volume(specimen.hu, GRID), points, 0, "nearest").numpy()
    hu[PLANES] += random.standard_normal(points.shape[:3], np.float32) * random.uniform(0, 7) ** 2
    mask[PLANES] = read_at(Volume(specimen.mask, GRID), points, 0, "nearest").numpy()
    return replace(specimen, hu=hu, mask=mask)


def draw(examples: list[tuple[Tensor, Tensor]], random: np.random.Generator) -> tuple[Tensor, Tensor]:
    mosaic, target = examples[random.integers(len(examples))]
    return mosaic.float(), target


def loss(estimate: Tensor, _: Tensor, target: Tensor) -> Tensor:
    return functional.smooth_l1_loss(estimate, target, beta=0.02)
