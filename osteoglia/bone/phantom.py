"""A synthetic trunk from T9 to the pelvis, with marrow of a known density. No patient's data goes into it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from osteoglia.bone.levels import SPINE
from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Grid, Volume

AIR, LUNG, FAT, MUSCLE, ORGAN, DISC, CANAL = -1000, -820, -100, 50, 40, 80, 20
SHELL, DENSE = 520, 850
# For T9 to S1: the body's y and z, its half-width, half-depth and half-height, and its forward tilt in degrees.
BODIES = {
    "T9": (48, 181, 15, 14, 10, -3),
    "T10": (46, 155, 16, 14.5, 10.5, -6),
    "T11": (42, 128, 17.5, 15, 11.5, -9),
    "T12": (37, 99, 19, 15.5, 12.5, -11),
    "L1": (30, 67, 20, 16, 13, -12),
    "L2": (23, 33, 21, 16.5, 13.5, -10),
    "L3": (17, -3, 22, 17, 13.5, -5),
    "L4": (16, -40, 23, 17, 13.5, 4),
    "L5": (23, -76, 24, 17, 13, 18),
    "S1": (43, -104, 25, 15, 13, 42),
}
TRANSVERSE_MM = {"T9": 28, "T10": 26, "T11": 23, "T12": 21, "L1": 35, "L2": 39, "L3": 44, "L4": 41, "L5": 42}
GRID = Grid.centred((0, 0, 10), (221, 161, 241), 1.5)


@dataclass(frozen=True, eq=False)
class Phantom:
    image: Image
    centres_mm: dict[str, np.ndarray]


def make_phantom(marrow_hu: float = 135, blood_hu: float = 45, seed: int = 0) -> Phantom:
    """An unenhanced scan at 120 kVp with 1.5 mm voxels, unless `blood_hu` is raised."""
    trunk = _Trunk(marrow_hu)
    trunk.soft_tissue(blood_hu)
    trunk.pelvis()
    centres = {level: np.array([0.0, y, z]) for level, (y, z, *_) in BODIES.items()}
    for level in BODIES:
        trunk.arch(level)
    for level in BODIES:
        trunk.body(level)
    hu = Volume(trunk.hu, GRID).sample(GRID, 1.9).values + np.random.default_rng(seed).normal(0, 14, trunk.hu.shape)
    return Phantom(Image(np.rint(hu).astype(np.int16), GRID.affine), centres)


def _tilt(level: str) -> np.ndarray:
    angle = np.radians(BODIES[level][5])
    return np.array([[1, 0, 0], [0, np.cos(angle), -np.sin(angle)], [0, np.sin(angle), np.cos(angle)]])


class _Trunk:
    """Paints shapes, each in a box of its own. The trunk is symmetric, so shapes are given for the left side."""

    def __init__(self, marrow_hu: float) -> None:
        self.marrow_hu = marrow_hu
        self.hu = np.full(GRID.size[::-1], AIR, np.float32)

    def _box(self, points: np.ndarray, margin_mm: float) -> Volume:
        return Volume(self.hu, GRID).near(Grid.covering(points.min(0), points.max(0), 1), margin_mm)

    def _paint(self, box: Volume, depth_mm: np.ndarray, hu: ArrayLike) -> None:
        box.values[...] += np.clip(depth_mm / GRID.spacing_mm[0] + 0.5, 0, 1) * (hu - box.values)

    def blob(self, centre: tuple[float, float, float], radii: tuple[float, float, float], hu: float) -> None:
        for side in {centre[0], -centre[0]}:
            middle = np.array([side, *centre[1:]])
            box = self._box(np.array([middle - radii, middle + radii]), 2)
            distance = np.sqrt(sum((d / r) ** 2 for d, r in zip(box.grid.offsets(middle), radii, strict=True)))
            self._paint(box, (1 - distance) * min(radii), hu)

    def rod(
        self, points: ArrayLike, radii: tuple[float, float, float], hu: float | None = None, both: bool = True
    ) -> None:
        """An ellipsoid swept along a line. Without `hu` it is bone, with a cortex."""
        line = np.array(points, float)
        for path in (line, line * (-1, 1, 1)) if both else (line,):
            box = self._box(path, max(radii) + 2)
            distance = np.full(box.values.shape, np.inf, np.float32)
            for start, end in pairwise(path):
                offsets = [d / r for d, r in zip(box.grid.offsets(start), radii, strict=True)]
                way = ((end - start) / radii).astype(np.float32)
                along = np.clip(sum(d * w for d, w in zip(offsets, way, strict=True)) / (way @ way), 0, 1)
                distance = np.minimum(distance, sum((d - along * w) ** 2 for d, w in zip(offsets, way, strict=True)))
            depth = (1 - np.sqrt(distance)) * min(radii)
            self._paint(box, depth, np.interp(depth, (1, 2.5), (DENSE, self.marrow_hu + 60)) if hu is None else hu)

    def soft_tissue(self, blood_hu: float) -> None:
        for radii, hu in (((160, 116, 1200), FAT), ((144, 101, 1200), MUSCLE), ((133, 91, 1200), FAT)):
            self.blob((0, 0, 0), radii, hu)
        self.blob((62, 10, 190), (62, 72, 85), LUNG)
        self.blob((55, -12, 85), (66, 66, 58), ORGAN + 15)
        self.blob((66, 40, 25), (24, 26, 52), ORGAN - 8)
        self.blob((45, -42, -30), (40, 26, 60), ORGAN - 15)
        self.blob((80, 62, -135), (55, 36, 65), MUSCLE)
        line = np.array([(0, y, z) for y, z, *_ in BODIES.values()], float)
        line = np.vstack([line[0] + (0, 0, 20), line])
        self.rod(line[::2] + np.array([22, 52, 0]), (27, 24, 24), MUSCLE)
        self.rod([(24, 36, 70), (38, 20, -40), (55, 5, -110), (75, -15, -170)], (14, 17, 17), MUSCLE)
        self.rod(line[:-2] + np.array([9, -29, 0]), (10, 10, 10), blood_hu, both=False)
        self.rod([(6, -13, -40), (26, -2, -95), (50, -15, -165)], (6, 6, 6), blood_hu)
        self.rod(line + np.array([0, 24, 0]), (9, 7, 7), CANAL, both=False)

    def pelvis(self) -> None:
        self.rod([(0, 58, -117), (0, 78, -132), (0, 90, -152), (0, 92, -172)], (20, 10, 10), both=False)
        self.rod([(18, 46, -103), (44, 52, -102), (40, 68, -125), (28, 84, -148)], (15, 15, 14))
        for crest in np.linspace(0, 1, 13):
            turn = np.radians(25 + 85 * crest)
            top = (128 * np.sin(turn) - 8, 22 + 74 * np.cos(turn), -88 + 34 * np.sin(np.pi * crest))
            self.rod([top, (66 + 14 * crest, 52 - 50 * crest, -140), (72, 18, -172)], (6.5, 8, 8))

    def arch(self, level: str) -> None:
        if level == "S1":
            return
        y, z, width, depth, height, _ = BODIES[level]
        turn, is_thoracic = _tilt(level), level.startswith("T")

        def placed(*points: tuple[float, float, float]) -> np.ndarray:
            return (np.array(points) + np.array([0, depth, 0])) @ turn.T + (0, y, z)

        side = 0.45 * width + 4
        self.rod(placed((side - 1, -3, 5), (side + 1, 11, 4)), (4, 5, 7))
        self.rod(placed((side + 1, 12, 1), (1, 20, -6)), (4, 4, 9))
        self.rod(placed((side + 1, 12, 4), (side + 3, 17, height + 2)), (5, 6, 6))
        self.rod(placed((side - 1, 15, -4), (side - 3, 21, -height - 8)), (4.5, 5, 6))
        self.rod(
            placed((0, 22, -7), (0, 44, -22 if is_thoracic else -13)), (3.5, 5, 6 if is_thoracic else 9), both=False
        )
        self.rod(placed((side + 2, 10, 4), (TRANSVERSE_MM[level], 20 if is_thoracic else 15, 4)), (4, 3.2, 5))
        if is_thoracic:
            turns = np.radians(np.linspace(28, 62 + 22 * (SPINE.index("T12") - SPINE.index(level)), 5))
            arc = [(136 * np.sin(t), 94 * np.cos(t), z - 14 - 52 * (t - turns[0])) for t in turns]
            self.rod([*placed((width + 2, 0, 6), (width + 14, 14, 2)), *arc], (3.8, 3.8, 5.5))

    def body(self, level: str) -> None:
        y, z, width, depth, height, _ = BODIES[level]
        centre = np.array([0, y, z])
        box = self._box(centre[None], 34)
        dx, dy, dz = box.grid.offsets(centre)
        across, back, up = (dx * a + dy * b + dz * c for a, b, c in _tilt(level).T)
        waist = 0.94 + 0.1 * np.minimum((up / height) ** 2, 1)
        radius = np.hypot(across / width, back / depth) / waist
        wall = np.minimum((1 - radius) * depth, 0.92 * depth - back)
        plate = height - 1.2 * np.maximum(1 - radius**2, 0) - np.abs(up)
        self._paint(box, np.minimum(wall, np.minimum(up - height + 2, height + 8 - up)), np.maximum(box.values, DISC))
        inside = np.minimum(wall, plate)
        self._paint(box, inside, np.interp(inside, (0.6, 1.8), (SHELL, self.marrow_hu)))
