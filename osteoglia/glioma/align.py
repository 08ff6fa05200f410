"""Bringing each sequence onto the reference."""

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.head import VOXEL_MM, Look
from osteoglia.imaging.frames import on_grid
from osteoglia.imaging.masks import grown
from osteoglia.imaging.registration import register

STILL_MM = 0.3
"""Less motion than this is within the registration's own error."""
LEAST_OVERLAP, GOOD_FIT, LEAST_FIT = 0.2, 0.9, 0.75


def align(fixed: Look, moving: Look, titles: tuple[str, str]) -> tuple[np.ndarray, list[str]]:
    """The matrix that moves a sequence onto the reference, and any doubt about it."""
    if moving.brain is fixed.brain:
        return np.eye(4), []
    both = f"The {titles[1]} and the {titles[0]}"
    brain = fixed.brain.voxels > 0.5
    shared = np.count_nonzero(brain & (on_grid(moving.brain, fixed.brain) > 0.5)) * fixed.brain.voxel_ml
    if shared < LEAST_OVERLAP * min(fixed.brain_ml, moving.brain_ml):
        raise InputError(
            f"{both} do not overlap. Give sequences of one visit, with their original positions.", "not_aligned"
        )

    # The brains' middles are the better start, unless one scan shows less of the brain than the other.
    between = moving.middle_mm - fixed.middle_mm
    starts = [np.zeros(3)] if np.linalg.norm(between) < 3 else [between, np.zeros(3)]
    region = grown(brain, 4 // VOXEL_MM) & (fixed.small.voxels != 0)
    tries = []
    for start in starts:
        matrix = register(fixed.small, region, moving.small, start)
        tries.append((_agreement(fixed, moving, matrix), matrix))
        if tries[-1][0] > GOOD_FIT + 0.04:
            break
    agreement, matrix = max(tries, key=lambda one: one[0])
    if agreement < LEAST_FIT:
        raise InputError(f"{both} could not be aligned. Check that they show the same head.", "not_aligned")
    doubts = [f"{both} fit each other poorly. Check their alignment."] if agreement < GOOD_FIT else []
    return (np.eye(4) if moved_mm(matrix, fixed) < STILL_MM else matrix), doubts


def moved_mm(matrix: np.ndarray, fixed: Look) -> float:
    """The farthest that the matrix moves a point near the brain's surface."""
    points = fixed.middle_mm + 65 * np.vstack([np.eye(3), -np.eye(3)])
    return float(np.linalg.norm(points @ matrix[:3, :3].T + matrix[:3, 3] - points, axis=1).max())


def _agreement(fixed: Look, moving: Look, matrix: np.ndarray) -> float:
    """Dice of the two brains, where both scans have signal."""
    covered = (fixed.small.voxels != 0) & (on_grid(moving.small.moved(matrix), fixed.small) != 0)
    if fixed.is_bare and moving.is_bare and abs(fixed.brain_ml / moving.brain_ml - 1) < 0.1:
        covered[...] = True
    ours, theirs = ((on_grid(part, fixed.small) > 0.5) & covered for part in (fixed.brain, moving.brain.moved(matrix)))
    return float(2 * np.sum(ours & theirs) / (np.sum(ours) + np.sum(theirs) + 1))
