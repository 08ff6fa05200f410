"""From a study as the scanner gave it to aligned, brain-only, normalised images at 1 mm."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.align import align, moved_mm
from osteoglia.glioma.head import Look, look_at
from osteoglia.glioma.identity import check_names, fit, votes_for
from osteoglia.glioma.intensity import normalised
from osteoglia.glioma.regions import SEQUENCES, TITLES, judged
from osteoglia.glioma.study import Study
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.frames import blank, grid_around, on_grid
from osteoglia.imaging.image import Image
from osteoglia.imaging.masks import filled, grown, largest_part
from osteoglia.models.model import Model

BRAIN_CHANCE = 0.35
"""Under a half, because a rim of fluid does no harm and a lost rim of tumour does."""
BRAIN_ML = (850, 2300)
LEAST_COVERED = 0.85
THICKEST_MM = 9.05


@dataclass(frozen=True)
class SequenceRecord:
    source: str
    slice_mm: float
    moved_mm: float
    had_skull: bool


@dataclass(frozen=True, eq=False)
class Prepared:
    channels: np.ndarray
    """[sequence, z, y, x] in the order of SEQUENCES, on the grid of `brain`. An absent sequence is all zeros."""
    brain: Image
    images: dict[str, Image]
    """The sequences on that grid, brain only, with their own values."""
    motions: dict[str, np.ndarray]
    """The LPS matrix that moved each sequence onto the reference."""
    reference: str
    grid: Image
    """Where the reference's own voxels are."""
    records: dict[str, SequenceRecord]
    doubts: list[str]
    study: Study


def prepare(study: Study, model: Model, trust_names: bool = False) -> Prepared:
    if not judged(study.scans):
        raise InputError(
            "A T1 without contrast does not show a glioma well enough. Add a FLAIR, a T2 or a T1c.", "sequence_missing"
        )
    with ThreadPoolExecutor(len(SEQUENCES)) as pool:
        first = look_at(study.scans[study.reference].image, TITLES[study.reference], model)

        def look(name: str) -> Look:
            return first if name == study.reference else look_at(study.scans[name].image, TITLES[name], model, first)

        seen = list(pool.map(look, study.scans))
        votes = list(pool.map(partial(votes_for, model=model), seen))
        if (order := study.other_order) and fit(votes, order) > fit(votes, list(study.scans)):
            scans, sources = study.scans.values(), study.sources.values()
            study = Study(dict(zip(order, scans, strict=True)), dict(zip(order, sources, strict=True)))
        looks = dict(zip(study.scans, seen, strict=True))
        doubts = check_names(looks, votes, trust_names)
        reference, fixed = study.reference, looks[study.reference]

        others = [name for name in looks if name != reference]
        motions = {reference: np.eye(4)}
        fits = pool.map(lambda name: align(fixed, looks[name], (TITLES[reference], TITLES[name])), others)
        for name, (motion, doubt) in zip(others, fits, strict=True):
            motions[name] = motion
            doubts += doubt
        brain = _brain(looks, motions, fixed)
        channels = np.zeros((len(SEQUENCES), *brain.voxels.shape), np.float32)

        def resample(name: str) -> Image:
            values = on_grid(looks[name].image.moved(motions[name]), brain)
            values *= brain.voxels
            channels[SEQUENCES.index(name)] = normalised(values, values != 0)
            return Image(values, brain.affine)

        names = [name for name in SEQUENCES if name in looks]
        images = dict(zip(names, pool.map(resample, names), strict=True))

    records = {
        name: SequenceRecord(
            study.sources.get(name, f"given as {TITLES[name]}"),
            study.scans[name].slice_mm,
            round(moved_mm(motions[name], fixed), 1),
            not looks[name].is_bare,
        )
        for name in names
    }
    own = study.scans[reference].image
    doubts += _doubts(study, brain, images)
    return Prepared(channels, brain, images, motions, reference, blank(own.affine, own.size), records, doubts, study)


def _brain(looks: dict[str, Look], motions: dict[str, np.ndarray], fixed: Look) -> Image:
    """At 1 mm. Images that came without a skull keep all that they have."""
    if all(look.is_bare for look in looks.values()):
        parts = [Image(look.image.voxels != 0, look.image.affine).moved(motions[name]) for name, look in looks.items()]
        grid = grid_around(np.concatenate([part.corners_mm for part in parts]), fixed.image, 1)
        mask = np.any([on_grid(part, grid) > 0.5 for part in parts], 0)
    else:
        moved = [(look.small.moved(motions[name]), look.brain.moved(motions[name])) for name, look in looks.items()]
        cores = [brain.cropped(box_of(brain.voxels > 0.5, 3)).corners_mm for _, brain in moved]
        small = grid_around(np.concatenate(cores), fixed.image, 2)
        # A scan has no say on what lies beyond its last slice.
        says = [~grown(~grown(on_grid(image, small) != 0)) for image, _ in moved]
        chance = sum(on_grid(brain, small) * say for (_, brain), say in zip(moved, says, strict=True))
        chance = chance / np.maximum(np.sum(says, 0), 1)
        main = largest_part(chance > BRAIN_CHANCE)
        chance[(chance > BRAIN_CHANCE) & ~main] = 0
        chance[filled(main) & ~main] = 1
        grid = grid_around(small.corners_mm, fixed.image, 1)
        mask = on_grid(Image(chance, small.affine), grid) > BRAIN_CHANCE
    return Image(mask, grid.affine, is_labels=True).cropped(box_of(mask))


def _doubts(study: Study, brain: Image, images: dict[str, Image]) -> list[str]:
    voxels = np.count_nonzero(brain.voxels)
    doubts = [f"{TITLES[name]}: {note}" for name, scan in study.scans.items() for note in scan.notes]
    if not BRAIN_ML[0] < voxels * brain.voxel_ml < BRAIN_ML[1]:
        doubts.append(
            f"The brain measures {voxels * brain.voxel_ml:.0f} mL, which is not a whole adult brain. "
            "Check the brain mask, the coverage and the voxel size."
        )
    for name, image in images.items():
        if (share := np.count_nonzero(image.voxels) / voxels) < LEAST_COVERED:
            doubts.append(f"The {TITLES[name]} covers only {share:.0%} of the brain.")
        if (slice_mm := study.scans[name].slice_mm) > THICKEST_MM:
            doubts.append(f"The {TITLES[name]} has {slice_mm:g} mm slices, which is thicker than the model knows.")
    headers = [scan.header for scan in study.scans.values()]
    if len({header.study_date for header in headers} - {None}) > 1:
        doubts.append("The sequences are from different days.")
    if any(header.age_years and header.age_years < 18 for header in headers):
        doubts.append("The patient is under 18, and the model knows only adults.")
    return doubts
