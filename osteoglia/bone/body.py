"""Measurements of a vertebral body: its trabecular HU, its heights, and how even its marrow is."""

from dataclasses import dataclass

import numpy as np

from osteoglia.bone.specimen import GRID, PADDING_HU, VOXEL_MM, Specimen
from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Grid, Volume

REGION_MM = np.array([20, 14, 10])
REGION_OFFSET_MM = np.array([0, -2, 0])
FRAME = Grid.centred(0, (45, 45, 37), VOXEL_MM)
"""From the body's centre, along the body's own axes."""
RIM_MM = 4.5


def trabecular_hu(scan: Volume, mask: Volume, centre_mm: np.ndarray) -> float | None:
    """The mean in the masked part of an ellipsoid just in front of the centre. None if that is under half of it."""
    grid = Grid.centred(centre_mm + REGION_OFFSET_MM, 2 * REGION_MM, 0.5)
    offsets = grid.offsets(centre_mm + REGION_OFFSET_MM)
    region = sum((2 * offset / size) ** 2 for offset, size in zip(offsets, REGION_MM, strict=True)) <= 1
    inside = region & (mask.sample(grid, outside=0).values > 0.5)
    inside &= scan.share(grid, lambda values: values > PADDING_HU).values > 0.98
    return float(scan.sample(grid).values[inside].mean()) if inside.sum() >= np.sum(region) / 2 else None


@dataclass(frozen=True)
class Body:
    front_mm: float
    middle_mm: float
    back_mm: float
    """Heights in the mid-sagittal plane."""
    depth_mm: float
    edge_share: float
    """The surface that lies against the end of the scan, as a share of one endplate."""
    marrow_hu: np.ndarray
    """The values of the voxels well inside the cortex, lightly smoothed."""

    @property
    def height_mm(self) -> float:
        return (self.front_mm + self.middle_mm + self.back_mm) / 3


def measure_body(specimen: Specimen) -> Body | None:
    """None if the mask has no body at the centre."""
    turn = _own_axes(specimen.mask)
    if turn is None:
        return None

    def aligned(values: np.ndarray, outside: float = 0) -> np.ndarray:
        return Image(values, GRID.affine).resampled(turn @ FRAME.affine, FRAME.size, outside).voxels

    mask = aligned(specimen.mask)
    heights, middle = mask.sum(0) * VOXEL_MM, FRAME.size[0] // 2
    profile = heights[:, middle - 2 : middle + 3].mean(1)
    front, back = _run(profile, middle)
    left, right = _run(heights[middle - 2 : middle + 1].mean(0), middle)
    if min(back - front, right - left) * VOXEL_MM < 3 * RIM_MM:
        return None
    along = np.interp(front + np.linspace(0, 1, 21) * (back - front), np.arange(len(profile)), profile)

    x, y, _ = FRAME.offsets(FRAME.point([(left + right) / 2, (front + back) / 2, 0]))
    half_width, half_depth = (right - left) * VOXEL_MM / 2, (back - front) * VOXEL_MM / 2
    footprint = (x / (half_width + 3)) ** 2 + (y / (half_depth + 3)) ** 2 < 1
    inner = (x / (half_width - RIM_MM - 1.5)) ** 2 + (y / (half_depth - RIM_MM)) ** 2 < 1
    # Between the endplates whatever the mask says, since a network may leave a hole or cement out of it.
    from_below, from_above = (np.maximum.accumulate(part > 0.5, 0).cumsum(0) * VOXEL_MM for part in (mask, mask[::-1]))
    core = inner & (from_below > RIM_MM) & (from_above[::-1] > RIM_MM)
    edge = aligned(touching_edge(specimen, (0, 1, 2)).astype(np.float32))
    hu = aligned(specimen.hu)
    total, weight = (Volume(part, FRAME).sample(FRAME, 4.5).values[core] for part in (hu * core, core))
    return Body(
        front_mm=float(along[3:7].mean()),
        middle_mm=float(along[8:13].mean()),
        back_mm=float(along[14:18].mean()),
        depth_mm=2 * half_depth,
        edge_share=float((edge * footprint).sum()) * VOXEL_MM**2 / (np.pi * half_width * half_depth),
        marrow_hu=total / weight,
    )


def touching_edge(specimen: Specimen, axes: tuple[int, ...]) -> np.ndarray:
    """One layer of the mask's voxels: those within two voxels of the end of the scan, along these array axes."""
    inside = specimen.mask > 0.5
    touching = np.zeros_like(inside)
    for axis in axes:
        for way in (-1, 1):
            touching |= inside & ~np.roll(inside, way, axis) & ~np.roll(specimen.seen, 2 * way, axis)
    return touching


def _own_axes(mask: np.ndarray) -> np.ndarray | None:
    """A turn about the centre that levels the plane half-way between the endplates."""
    x, y, z = GRID.offsets(0)
    column = mask * (x**2 + y**2 < 11**2) * (np.abs(z) < 27)
    heights = column.sum(0)
    rows, columns = np.nonzero(heights > 2)
    if len(rows) < 40:
        return None
    middles = (column * z).sum(0)[rows, columns] / heights[rows, columns]
    places = np.stack([x.ravel()[columns], y.ravel()[rows], np.ones(len(rows))], 1)
    slope_x, slope_y, _ = np.linalg.lstsq(places, middles)[0]
    up = np.array([-slope_x, -slope_y, 1])
    back = np.cross(up, (1, 0, 0))
    turn = np.eye(4)
    turn[:3, :3] = np.stack([axis / np.linalg.norm(axis) for axis in (np.cross(back, up), back, up)], 1)
    return turn


def _run(heights: np.ndarray, middle: int) -> tuple[float, float]:
    """Where the body begins and ends along a line of heights through its centre."""
    gaps = np.flatnonzero(np.pad(heights, 1) <= 0.4 * heights[middle - 4 : middle + 5].mean()) - 1
    return float(gaps[gaps <= middle].max()) + 0.5, float(gaps[gaps >= middle].min()) - 0.5
