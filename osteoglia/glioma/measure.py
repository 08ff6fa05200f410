"""Volumes and diameters of a tumour's regions."""

from dataclasses import dataclass

import numpy as np

from osteoglia.glioma.regions import DEPTH_OF_LABEL, REGIONS
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.image import Image
from osteoglia.imaging.masks import parts_of, rim

PLANES = ("sagittal", "coronal", "axial")
THIN_MM = 2.05
ANGLES = np.radians(np.arange(180))
DIRECTIONS = np.stack([np.cos(ANGLES), np.sin(ANGLES)])
FOCUS_ML = 0.5


@dataclass(frozen=True)
class Diameters:
    """In the slice where their product is largest."""

    plane: str
    longest_mm: float
    perpendicular_mm: float
    longest_ends_lps_mm: list[list[float]]
    perpendicular_ends_lps_mm: list[list[float]]


@dataclass(frozen=True)
class Measures:
    volumes_ml: dict[str, float | None]
    """None for a region that could not be judged."""
    diameters: dict[str, Diameters | None]
    """None for a region that is empty, too."""
    foci_ml: list[float]
    """The separate parts of FOCUS_ML or more, largest first."""


def measure(labels: Image, regions: tuple[str, ...]) -> Measures:
    labels = labels.cropped(box_of(labels.voxels))
    depth = DEPTH_OF_LABEL[labels.voxels]
    masks = {region: depth > REGIONS.index(region) for region in regions}
    parts_ml = parts_of(depth > 0, by_corners=True)[1] * labels.voxel_ml
    return Measures(
        dict.fromkeys(REGIONS) | {r: round(np.count_nonzero(mask) * labels.voxel_ml, 2) for r, mask in masks.items()},
        dict.fromkeys(REGIONS) | {r: _diameters(Image(mask, labels.affine)) for r, mask in masks.items()},
        sorted((round(float(ml), 2) for ml in parts_ml if ml >= FOCUS_ML), reverse=True),
    )


def _diameters(mask: Image) -> Diameters | None:
    """In axial slices, unless thick ones were taken in another plane."""
    across = int(mask.spacing_mm.argmax() if mask.spacing_mm.max() > THIN_MM else mask.nearest_axes[2])
    if np.isclose(mask.spacing_mm[mask.nearest_axes[2]], mask.spacing_mm[across], rtol=0.05):
        across = int(mask.nearest_axes[2])
    within = [axis for axis in (2, 1, 0) if axis != across]
    basis, to_plane = np.linalg.qr(mask.affine[:3, within])
    pixel_mm = float(mask.spacing_mm[within].mean())
    best, largest = None, 0.0
    planes = np.moveaxis(mask.voxels, 2 - across, 0)
    # With a blank between each two, the slices' parts can all be found at once. The largest come first.
    sheet = np.pad(planes, [(0, 0), (0, 1), (0, 0)]).reshape(-1, planes.shape[2])
    parts, sizes = parts_of(sheet, by_corners=True)
    edges = np.argwhere(rim(sheet))
    owners = parts[tuple(edges.T)]
    for number in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        edge = edges[owners == number]
        index = edge[0, 0] // (planes.shape[1] + 1)
        edge[:, 0] %= planes.shape[1] + 1
        if np.sum((np.ptp(edge, axis=0) * mask.spacing_mm[within] + 2 * pixel_mm) ** 2) > largest:
            lines = _cross(edge @ to_plane.T, pixel_mm)
            lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
            if lengths.prod() > largest:
                largest = lengths.prod()
                best = lengths, lines @ basis.T + mask.affine[:3, 3] + index * mask.affine[:3, across]
    if best is None:
        return None
    plane_name = PLANES[list(mask.nearest_axes).index(across)]
    return Diameters(plane_name, *best[0].round(1).tolist(), *best[1].round(1).tolist())


def _cross(points: np.ndarray, pixel_mm: float) -> np.ndarray:
    """[line, end, 2]: the longest line across an outline, and the longest at right angles to it."""
    reaches = points @ DIRECTIONS
    widest = np.ptp(reaches, axis=0).argmax()
    ends = points[[reaches[:, widest].argmin(), reaches[:, widest].argmax()]]
    along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0]) if len(points) > 1 else np.array([1.0, 0])
    turn = np.array([along, [-along[1], along[0]]])
    u, v = turn @ points.T
    rows = np.rint((u - u.min()) / pixel_mm).astype(int)
    low, high = np.full(rows.max() + 1, np.inf), np.full(rows.max() + 1, -np.inf)
    np.minimum.at(low, rows, v)
    np.maximum.at(high, rows, v)
    row = (high - low).argmax()
    at = u.min() + row * pixel_mm
    # Of the outermost pixels, the one that reaches farthest has its middle about a quarter pixel inside the edge.
    rim = np.array([[-0.5], [0.5]]) * pixel_mm / 2
    return np.array([ends + rim * turn[0], np.array([[at, low[row]], [at, high[row]]]) @ turn + rim * turn[1]])
