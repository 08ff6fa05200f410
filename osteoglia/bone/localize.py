"""From a scan to the centres of L1-L4: the spine on two projections, then its vertebrae in a crop around it."""

from dataclasses import dataclass, field, replace

import numpy as np

from osteoglia.bone.inputs import LocalizerInputs
from osteoglia.bone.levels import MEASURED, SPINE
from osteoglia.bone.published import is_published, slice_heights
from osteoglia.bone.sequence import CLEAR, L1, Numbering, Peak, number
from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Grid, Volume
from osteoglia.models.card import SHIPPED
from osteoglia.models.model import Model, sigmoid

AS_STATED = (1, 1, 1)
TURNED = ((-1, -1, 1), (-1, 1, -1), (1, -1, -1))
# About three clear vertebrae. Turned four ways, a neck or a thigh can show a few weak peaks in one of them.
OVERRULING_EVIDENCE = 2.5
EDGE_MM = 3
PEAK_FROM = 0.2
PEAKS_APART_MM = 15
MOST_PEAKS = 60
COLUMN_BEFORE_MM, COLUMN_AFTER_MM = np.array([72, 40, 60]), np.array([72, 62, 60])


@dataclass(frozen=True, eq=False)
class Centres:
    """Vertebral body centres in the scan's LPS millimetres."""

    points_mm: dict[str, np.ndarray]
    """Of L1-L4, as far as they are in view."""
    confidence: dict[str, float] = field(default_factory=dict)
    """From 0 to 1. A point that a person placed has none."""
    others_mm: dict[str, np.ndarray] = field(default_factory=dict)
    """The vertebrae above and below, for pictures."""
    doubts: tuple[str, ...] = ()
    posture: tuple[int, int, int] = AS_STATED
    """-1 for each axis along which the anatomy runs against the header."""


def localize(image: Image, model: Model) -> Centres:
    if is_published(model):
        return _by_slices(image, model)
    inputs = LocalizerInputs(**model.card.preprocessing)
    line, looks_turned = _spine_line(image.volume, model, inputs)
    found = _vertebrae(image.volume, line, model, inputs)
    posture = AS_STATED
    for other in TURNED if looks_turned else ():
        scan = image.turned(other).volume
        line, still_turned = _spine_line(scan, model, inputs)
        rival = None if still_turned else _vertebrae(scan, line, model, inputs)
        if rival and rival.evidence > max(found.evidence if found else 0, OVERRULING_EVIDENCE):
            found, posture = rival, other
    if found is None:
        return Centres({})
    doubts = found.doubts()
    if looks_turned:
        followed = "header" if posture == AS_STATED else "anatomy"
        doubts.append(f"The anatomy seems to contradict the header's orientation. The {followed} was followed.")
    return _centres(found, image, posture, doubts)


def _by_slices(image: Image, model: Model) -> Centres:
    """The paper's networks give only slices. The shipped ones say where the spine runs within them."""
    guide = localize(image, Model(SHIPPED / "bone" / "localizer", model.device))
    if not (
        line := sorted((p * guide.posture for p in (guide.others_mm | guide.points_mm).values()), key=lambda p: p[2])
    ):
        return guide
    scan, (x, y, z) = image.turned(guide.posture).volume, np.transpose(line)
    points = {
        level: (np.array([np.interp(height, z, x), np.interp(height, z, y), height]) * guide.posture).round(2)
        for level, height in slice_heights(scan, model).items()
        if scan.grid.origin_mm[2] + EDGE_MM < height < scan.grid.end_mm[2] - EDGE_MM
    }
    doubts = [
        f"The two localizers disagree on {level}."
        for level, point in points.items()
        if np.linalg.norm(point - guide.points_mm.get(level, np.inf)) > PEAKS_APART_MM / 2
    ]
    return Centres(points, doubts=tuple(doubts), posture=guide.posture)


def _spine_line(scan: Volume, model: Model, inputs: LocalizerInputs) -> tuple[np.ndarray, bool]:
    """Points along the spine, and whether the patient seems to lie otherwise than the header says."""
    middle = (scan.grid.origin_mm + scan.grid.end_mm) / 2
    reach = np.maximum(middle - scan.grid.origin_mm, 150)
    grid = Grid.covering(middle - reach, middle + reach, inputs.projection_mm, _multiple(model, "spine"))
    views = inputs.projections(scan.thinned(inputs.projection_mm / 2).sample(grid).values)
    coronal, sagittal = (model.run("spine", view[None])[0] for view in views)
    rows = np.arange(coronal.shape[1])
    x, y = coronal[0].argmax(1), sagittal[0].argmax(1)
    on_spine = coronal[0, rows, x] + sagittal[0, rows, y] > -1
    if not on_spine.any():
        return np.empty((0, 3)), False
    backward = sagittal[1, rows, y][on_spine].mean() > 0
    upside_down = (coronal[2, rows, x] + sagittal[2, rows, y])[on_spine].mean() > 0
    return grid.point(np.stack([x, y, rows], 1)[on_spine] * 2 + 0.5), bool(backward or upside_down)


def _vertebrae(scan: Volume, line: np.ndarray, model: Model, inputs: LocalizerInputs) -> Numbering | None:
    if not len(line):
        return None
    low, high = np.percentile(line, [10, 90], axis=0)
    low[2] = max(line[:, 2].min() - COLUMN_BEFORE_MM[2], scan.grid.origin_mm[2] - 15) + COLUMN_BEFORE_MM[2]
    high[2] = min(line[:, 2].max() + COLUMN_AFTER_MM[2], scan.grid.end_mm[2] + 15) - COLUMN_AFTER_MM[2]
    grid = Grid.covering(low - COLUMN_BEFORE_MM, high + COLUMN_AFTER_MM, inputs.column_mm, _multiple(model, "levels"))
    # On a lattice that does not move with the scan's edges, cropping hardly moves the centres.
    lattice_mm = 4 * inputs.column_mm
    grid = replace(grid, origin_mm=np.round(grid.origin_mm / lattice_mm) * lattice_mm)
    column = inputs.column(scan.sample(grid).values)[None]
    logits = (model.run("levels", column)[0] + model.run("levels", column[..., ::-1])[0, ..., ::-1]) / 2
    return number(_peaks(logits, Grid(grid.point(0.5), grid.spacing_mm * 2, grid.size // 2)))


def _multiple(model: Model, network: str) -> int:
    return 2 ** len(model.card.networks[network]["widths"])


def _peaks(logits: np.ndarray, grid: Grid) -> list[Peak]:
    heat = sigmoid(logits[0])
    warm = heat > PEAK_FROM / 4
    points, heat, classes = grid.point(np.argwhere(warm)[:, ::-1]), heat[warm], logits[1:, warm].T
    classes = classes - np.logaddexp.reduce(classes, 1, keepdims=True)
    peaks: list[Peak] = []
    free = heat.copy()
    while free.max(initial=0) > PEAK_FROM and len(peaks) < MOST_PEAKS:
        centre, strength = points[free.argmax()], float(free.max())
        for _ in range(3):
            weights = heat**2 * np.exp(-((np.linalg.norm(points - centre, axis=1) / 11) ** 4))
            centre = np.average(points, 0, weights)
        free[free.argmax()] = 0
        free[np.linalg.norm(points - centre, axis=1) < PEAKS_APART_MM] = 0
        if all(np.linalg.norm(peak.position_mm - centre) > PEAKS_APART_MM for peak in peaks):
            peaks.append(Peak(centre, strength, np.average(classes, 0, weights)))
    return peaks


def _centres(found: Numbering, image: Image, posture: tuple[int, int, int], doubts: list[str]) -> Centres:
    points = {SPINE[n]: (peak.position_mm * posture).round(2) for n, peak in found.peaks.items() if n >= 0}
    confidence = {
        SPINE[n]: found.probability * min(peak.strength / 0.6, 1) for n, peak in found.peaks.items() if n >= 0
    }
    for n in range(max(min(found.peaks), L1), min(max(found.peaks), L1 + len(MEASURED))):
        if n not in found.peaks:
            doubts.append(f"{SPINE[n]} was not found between its neighbours.")
    # A peak on the last slice is the network's answer to a vertebra whose centre lies beyond it.
    low, high = image.volume.grid.origin_mm[2] + EDGE_MM, image.volume.grid.end_mm[2] - EDGE_MM
    measured = {level: point for level, point in points.items() if level in MEASURED and low < point[2] < high}
    doubts += [
        f"The centre of {level} is uncertain." for level in measured if found.peaks[SPINE.index(level)].strength < CLEAR
    ]
    return Centres(
        measured,
        {level: round(confidence[level], 2) for level in measured},
        {level: point for level, point in points.items() if level not in MEASURED},
        tuple(doubts),
        posture,
    )
