"""The sagittal view with levels, and the axial view of each mask."""

import numpy as np
from PIL import Image as Pil
from PIL import ImageDraw

from osteoglia.bone.body import REGION_MM, REGION_OFFSET_MM
from osteoglia.bone.inputs import scaled
from osteoglia.bone.levels import COLOURS, MEASURED, label_value
from osteoglia.bone.localize import Centres
from osteoglia.drawing import label
from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Grid, Volume

WINDOW_HU = (-200, 800)
PIXEL_MM = 0.4
SAGITTAL_SIZE, AXIAL_SIDE = (360, 640), 320


def draw_views(image: Image, centres: Centres, masks: Image) -> Pil.Image:
    scan, labels = (part.turned(centres.posture).volume for part in (image, masks))
    points = {level: point * centres.posture for level, point in (centres.others_mm | centres.points_mm).items()}
    measured = list(centres.points_mm)
    panel = Pil.new("RGB", (SAGITTAL_SIZE[0] + 2 * AXIAL_SIDE, SAGITTAL_SIZE[1]))
    panel.paste(_sagittal(scan, labels, points, measured))
    for n, level in enumerate(MEASURED):
        x, y = SAGITTAL_SIZE[0] + n % 2 * AXIAL_SIDE, n // 2 * AXIAL_SIDE
        if level in measured:
            panel.paste(_axial(scan, labels, level, points[level]), (x, y))
        else:
            label(ImageDraw.Draw(panel), (x + AXIAL_SIDE / 2, y + AXIAL_SIDE / 2), f"no {level}", (130, 130, 130), "mm")
    return panel


def _sagittal(scan: Volume, labels: Volume, points: dict[str, np.ndarray], measured: list[str]) -> Pil.Image:
    """A curved plane through the centres, so that a scoliotic spine is seen in its middle."""
    line = np.array(sorted(points.values(), key=lambda point: point[2]))
    middle = np.mean([points[level] for level in measured], 0) + np.array([0, 18, 0])
    reach = SAGITTAL_SIZE[1] * PIXEL_MM / 2
    low, high = scan.grid.origin_mm[2] + reach, scan.grid.end_mm[2] - reach
    middle[2] = np.clip(middle[2], low, high) if low < high else (low + high) / 2
    middle[0] = (line[:, 0].min() + line[:, 0].max()) / 2
    grid = Grid.centred(middle, (np.ptp(line[:, 0]) // 2 + 2, *SAGITTAL_SIZE), (2, PIXEL_MM, PIXEL_MM))
    across = np.interp(grid.coordinates(2), line[:, 2], line[:, 0])
    weights = np.maximum(1 - np.abs(across[:, None] - grid.coordinates(0)) / 2, 0).astype(np.float32)

    def plane(volume: Volume) -> np.ndarray:
        return np.einsum("zyx,zx->zy", volume.values, weights)[::-1]

    shares = {level: plane(labels.labelled(grid, label_value(level))) for level in measured}
    picture = _outlined(plane(scan.sample(grid, (2, 1, 1))), shares)
    draw = ImageDraw.Draw(picture)
    for level, point in points.items():
        x, y = (point[1] - grid.origin_mm[1]) / PIXEL_MM, (grid.end_mm[2] - point[2]) / PIXEL_MM
        colour = COLOURS.get(level, (225, 225, 225))
        draw.ellipse((x - 3, y - 3, x + 3, y + 3), colour)
        label(draw, (max(x - 62, 42), y), level, colour, "rm")
    return picture


def _axial(scan: Volume, labels: Volume, level: str, centre_mm: np.ndarray) -> Pil.Image:
    grid = Grid.centred(centre_mm + np.array([0, 22, 0]), (AXIAL_SIDE, AXIAL_SIDE, 1), PIXEL_MM)
    share = labels.labelled(grid, label_value(level)).values[0]
    picture = _outlined(scan.sample(grid, (1, 1, 2)).values[0], {level: share})
    draw = ImageDraw.Draw(picture)
    first, last = ((centre_mm + REGION_OFFSET_MM + way * REGION_MM / 2 - grid.origin_mm) / PIXEL_MM for way in (-1, 1))
    draw.ellipse((*first[:2], *last[:2]), outline="white")
    label(draw, (8, 6), level, COLOURS[level], "la")
    label(draw, (8, AXIAL_SIDE / 2), "R", (225, 225, 225), "lm")
    return picture


def _outlined(hu: np.ndarray, shares: dict[str, np.ndarray]) -> Pil.Image:
    rgb = np.repeat((255 * scaled(hu, WINDOW_HU)).astype(np.uint8)[..., None], 3, -1)
    for level, share in shares.items():
        rgb[np.any(np.gradient((share > 0.5).astype(np.int8)), 0)] = COLOURS[level]
    return Pil.fromarray(rgb)
