"""Which vertebrae must be left out, and why."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from osteoglia.bone.body import Body, measure_body, touching_edge, trabecular_hu
from osteoglia.bone.levels import label_value
from osteoglia.bone.memo import Memo
from osteoglia.bone.protocol import Correction
from osteoglia.bone.result import Exclusion
from osteoglia.bone.specimen import GRID, VOXEL_ML, VOXEL_MM, Specimen
from osteoglia.imaging.volume import Volume

ALERTS = ("fracture", "cement")
NOT_MEASURABLE = ("cut", "mask", "metal", "cement")
"""These get no density at all. Other exclusions keep theirs, outside the total."""

CUT = Exclusion("cut", "cut by the edge of the scan")
NO_BODY = Exclusion("mask", "the mask shows no lumbar vertebral body at the centre")
METAL = Exclusion("metal", "holds metal")
CEMENT = Exclusion("cement", "suspected cement in the body")
BY_USER = Exclusion("user", "excluded by the user")

METAL_HU, METAL_ML = 2200, 0.05
CEMENT_HU, CEMENT_ML = 950, 0.4
LEAST_DEPTH_MM = 19
HEIGHT_LOSS = 0.2
# What sound bodies have, which is not counted as loss: the endplates are hollow, and L1 is slightly wedged.
USUAL_MIDDLE, USUAL_FRONT, USUAL_HEIGHT_PER_DEPTH = 0.93, 0.98, 0.66
SCLEROTIC_HU = 400
# One T-score, which is ISCD's limit between neighbours, is about 45 HU by the surrogate's slope.
APART_HU, APART_SHARE = 45, 0.3


@dataclass(frozen=True, eq=False)
class Examined:
    specimen: Specimen
    """In corrected HU."""
    body: Body | None
    measured_hu: float | None
    corrected_hu: float | None

    @cached_property
    def flaw(self) -> Exclusion | None:
        """Why it has no density at all."""
        return _unmeasurable(self)


def examine(scan: Volume, mask: Volume, centre_mm: np.ndarray, correction: Correction, memo: Memo) -> Examined:
    """`mask` is the share of each voxel that the vertebra fills."""
    specimen = memo.get(tuple(centre_mm), Specimen.unmasked, scan, centre_mm).masked(mask, centre_mm)
    specimen = replace(specimen, hu=correction.apply(specimen.hu))
    hu = trabecular_hu(scan, mask, centre_mm)
    corrected = None if hu is None else float(correction.apply(np.array(hu)))
    return Examined(specimen, measure_body(specimen), hu, corrected)


def exclusions(examined: dict[str, Examined], by_user: Collection[str], slice_mm: float) -> dict[str, Exclusion]:
    """The first reason that holds for each level. A finding comes before the user's word, which cannot hide it."""
    found = {level: why for level, vertebra in examined.items() if (why := vertebra.flaw)}
    bodies = {level: vertebra.body for level, vertebra in examined.items() if vertebra.body and level not in found}
    for level, body in bodies.items():
        near = [
            other.height_mm for name, other in bodies.items() if 0 < abs(label_value(name) - label_value(level)) < 3
        ]
        if why := _collapsed(body, near, slice_mm) or _uneven(body, examined[level].corrected_hu or 0):
            found[level] = why
    found = {level: BY_USER for level in by_user if level in examined} | found
    found |= _unlike_neighbours({level: examined[level].corrected_hu or 0 for level in bodies if level not in found})
    return {level: found[level] for level in examined if level in found}


def _unmeasurable(vertebra: Examined) -> Exclusion | None:
    specimen, body = vertebra.specimen, vertebra.body
    x, y, z = GRID.offsets(0)
    # By place and not by mask: a network may draw around what is not bone.
    in_body = (x / 17) ** 2 + (y / 13) ** 2 + (z / 11) ** 2 < 1
    in_arch = (np.abs(x) < 30) & (y > 16) & (y < 45) & (np.abs(z - 3) < 12)
    is_metal = specimen.hu > METAL_HU
    has_screws = np.sum(is_metal & in_arch) * VOXEL_ML > METAL_ML
    if not has_screws and np.sum((specimen.hu > CEMENT_HU) & in_body) * VOXEL_ML > CEMENT_ML:
        return replace(CEMENT, reason="suspected cement or metal in the body") if is_metal[in_body].any() else CEMENT
    if has_screws or np.sum(is_metal & (in_body | (specimen.mask > 0))) * VOXEL_ML > METAL_ML:
        return METAL
    if body is None or vertebra.measured_hu is None or not body.marrow_hu.size:
        return NO_BODY if specimen.seen[in_body].all() else CUT
    if body.edge_share > 0.6 or touching_edge(specimen, (1, 2)).sum() * VOXEL_MM**2 > 200:
        return CUT
    inside = specimen.hu[specimen.mask > 0.5]
    return NO_BODY if np.percentile(inside, 95) < 150 or body.depth_mm < LEAST_DEPTH_MM else None


def _collapsed(body: Body, neighbours_mm: list[float], slice_mm: float) -> Exclusion | None:
    """Genant's grade 1 or worse: against the body's own back, its neighbours, or its depth.

    A mask's height moves in steps of one slice, so part of a slice is allowed for.
    """
    pairs = [
        (body.front_mm, USUAL_FRONT * body.back_mm),
        (body.middle_mm, USUAL_MIDDLE * body.back_mm),
        (body.height_mm, USUAL_HEIGHT_PER_DEPTH * body.depth_mm),
        (body.height_mm, float(np.mean(neighbours_mm or [0]))),
    ]
    losses = [1 - has / due for has, due in pairs if has + 0.25 * slice_mm < (1 - HEIGHT_LOSS) * due]
    if not losses:
        return None
    if body.edge_share > 0.1:
        return CUT
    return Exclusion("fracture", f"suspected fracture, with about {5 * round(20 * max(losses))}% of its height lost")


def _uneven(body: Body, hu: float) -> Exclusion | None:
    low, middle, high = np.percentile(body.marrow_hu, [2, 50, 98])
    if hu > SCLEROTIC_HU:
        return Exclusion("sclerotic", "sclerotic throughout")
    if high - middle > 120 + 0.5 * max(middle, 100) or hu - middle > max(APART_HU, APART_SHARE * middle):
        return Exclusion("sclerotic", "holds a sclerotic focus")
    if middle - low > 55 + 0.2 * max(middle, 100) or middle - hu > max(APART_HU, APART_SHARE * middle):
        return Exclusion("lytic", "holds a lytic or fatty focus")
    return None


def _unlike_neighbours(hu: dict[str, float]) -> dict[str, Exclusion]:
    if len(hu) < 2:
        return {}
    usual = float(np.quantile(list(hu.values()), 0.5, method="lower"))
    odd = {
        level: value - usual for level, value in hu.items() if abs(value - usual) > max(APART_HU, APART_SHARE * usual)
    }
    if odd and len(hu) == 2:
        return dict.fromkeys(hu, Exclusion("discordant", "far from its only neighbour; either may be diseased"))
    return {
        level: Exclusion("sclerotic", f"sclerotic: {excess:.0f} HU above its neighbours")
        if excess > 0
        else Exclusion("lytic", f"lytic: {-excess:.0f} HU below its neighbours")
        for level, excess in odd.items()
    }
