"""Reading, preparing and checking every labelled case before anything is done with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma import labels
from osteoglia.glioma.cases import Case
from osteoglia.glioma.prepare import prepare
from osteoglia.glioma.regions import REGIONS, SEQUENCES, judged
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.frames import blank, on_grid, same_grid
from osteoglia.imaging.image import Image
from osteoglia.models.model import Model

LEAST_IN_BRAIN = 0.7


@dataclass(frozen=True, eq=False)
class Labelled:
    """Only what training and scoring need, so that hundreds fit in memory."""

    case: Case
    channels: np.ndarray
    """As `Prepared` has them, in float16."""
    place: Image
    """The channels' grid."""
    grid: Image
    """The reference's grid."""
    depth: Image
    """The truth, on a crop of the grid that it was drawn on."""
    sequences: tuple[str, ...]
    is_whole_only: bool

    @property
    def regions(self) -> tuple[str, ...]:
        """Those that both the images and the mask can tell."""
        return tuple(region for region in judged(self.sequences) if region == "whole" or not self.is_whole_only)

    def depth_on(self, target: Image) -> np.ndarray:
        return depth_on(self.depth, target)


def depth_on(depth: Image, target: Image) -> np.ndarray:
    """Region by region, so that thick slices give smooth borders."""
    result = np.zeros(target.voxels.shape, np.uint8)
    box = target.box_around(depth.corners_mm)
    # A voxel exactly between two slices must go to one of them. Left to a tie, it is lost on both sides of a region.
    affine = depth.affine.copy()
    affine[:, 3] = affine @ [*(0.005 * (depth.spacing_mm > 1.5 * target.spacing_mm.min())), 1]
    for level in range(len(REGIONS)):
        result[box] += on_grid(Image(depth.voxels > level, affine), target.cropped(box)) > 0.5
    return result


def read_labelled(
    cases: Sequence[Case],
    head: Model,
    convention: str | None,
    trust_names: bool = False,
    sequences: Sequence[str] = SEQUENCES,
    watch: Callable[[int], None] = lambda done: None,
) -> list[Labelled]:
    """Refuses with every case's fault at once. Of each study, only `sequences` are used."""
    read, evidence, stated, faults = [], [], [], {}
    for done, case in enumerate(cases):
        watch(done)
        try:
            own = _stated(case)
            one, seen = _read(case, head, trust_names, sequences)
        except InputError as error:
            faults[case] = str(error)
        else:
            read.append(one)
            evidence.append(seen)
            stated.append(own)
    found = labels.meanings(evidence, stated, convention)
    faults |= {one.case: meaning for one, meaning in zip(read, found, strict=True) if isinstance(meaning, str)}
    if faults:
        lines = [f"  {case.name}: {faults[case]}" for case in cases if case in faults]
        raise InputError("\n".join([f"{len(faults)} of {len(cases)} cases cannot be used.", *lines[:30]]))
    meanings = [meaning for meaning in found if not isinstance(meaning, str)]
    if labels.contradicts(evidence, meanings):
        raise InputError(
            "In most masks the label for necrosis lies around the label for oedema, so the convention is wrong. "
            "Leave --labels out, or keep the base model."
        )
    return [
        Labelled(
            one.case,
            one.channels,
            one.place,
            one.grid,
            Image(labels.depth_of(one.depth.voxels, meaning), one.depth.affine, is_labels=True),
            one.sequences,
            meaning is None,
        )
        for one, meaning in zip(read, meanings, strict=True)
    ]


def _stated(case: Case) -> labels.Meaning:
    cells = [case.row.get(column, "").removesuffix(".0").removesuffix(",0") for column in labels.COLUMNS]
    if not any(cells):
        return None
    if not all(cell.isdecimal() and 0 < int(cell) < 256 for cell in cells) or len(set(map(int, cells))) < len(cells):
        raise InputError(f"The table needs three different whole numbers in {', '.join(labels.COLUMNS)}.")
    return tuple(map(int, cells))


def _read(case: Case, head: Model, trust_names: bool, sequences: Sequence[str]) -> tuple[Labelled, labels.Evidence]:
    """With the mask's own values in place of depths."""
    study, mask = case.read_study().only(sequences), case.read_mask()
    if not mask.voxels.any():
        raise InputError("Its mask is empty. Outline the tumour, or leave the case out.")
    prepared = prepare(study, head, trust_names)
    # Some tools save a mask's array without its position.
    middle = mask.point_mm(np.argwhere(mask.voxels).mean(0))
    is_lost = not mask.affine[:3, 3].any() and not prepared.brain.volume.grid.contains(middle)
    if is_lost and mask.voxels.shape == prepared.grid.voxels.shape:
        mask = Image(mask.voxels, prepared.grid.affine, is_labels=True)
    # A mask that was drawn on one sequence moves with it.
    drawn_on = [name for name, scan in prepared.study.scans.items() if same_grid(scan.image, mask)]
    if drawn_on and prepared.reference not in drawn_on:
        mask = mask.moved(prepared.motions[drawn_on[0]])
    mask = mask.cropped(box_of(mask.voxels, 2))
    if mask.voxels.min() < 0 or mask.voxels.max() > 255 or np.any(mask.voxels % 1):
        raise InputError("Its mask has values that are not whole numbers from 0 to 255. Give a label map.")
    mask = Image(mask.voxels.astype(np.uint8), mask.affine, is_labels=True)
    brain = prepared.brain
    box = brain.box_around(mask.corners_mm)
    near = mask.resampled(brain.cropped(box).affine, brain.cropped(box).size, 0).voxels
    if np.count_nonzero(near[brain.voxels[box]]) * brain.voxel_ml < (
        LEAST_IN_BRAIN * np.count_nonzero(mask.voxels) * mask.voxel_ml
    ):
        raise InputError("Its mask does not lie in the brain of its images. Check that they belong together.")
    t1c = prepared.channels[SEQUENCES.index("t1c")][box] if "t1c" in prepared.images else None
    channels, place = prepared.channels.astype(np.float16), blank(brain.affine, brain.size)
    one = Labelled(case, channels, place, prepared.grid, mask, tuple(prepared.images), False)
    return one, labels.Evidence.of(near, t1c)
