"""One picture for checking the sequences, their alignment, the brain mask and the tumour at a glance."""

import numpy as np
from PIL import Image as Pil
from PIL import ImageDraw

from osteoglia.drawing import label, under_text
from osteoglia.glioma.prepare import Prepared
from osteoglia.glioma.regions import COLOURS, DEPTH_OF_LABEL, REGION_TITLES, REGIONS, TITLES
from osteoglia.glioma.result import Result
from osteoglia.glioma.segment import Tumour
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.frames import blank, on_grid, own_frame
from osteoglia.imaging.image import Image

SIDE, PIXEL_MM = 280, 0.8
BRAIN_COLOUR = (90, 170, 255)
VIEWS = {"axial": ((1, 0, 0), (0, 1, 0), "R"), "coronal": ((1, 0, 0), (0, 0, -1), "R")}
VIEWS["sagittal"] = ((0, 1, 0), (0, 0, -1), "A")
"""Each view's rightward and downward directions, and the side of the patient at its left."""


def overview(prepared: Prepared, tumour: Tumour, result: Result) -> Pil.Image:
    """Above, each sequence with its skull and the brain's outline. Below, the tumour in three planes."""
    labels, brain = tumour.labels, prepared.brain
    labels = labels.cropped(box_of(labels.voxels, 1))
    depth = DEPTH_OF_LABEL[labels.voxels]
    middle = brain.corners_mm.mean(0)
    through = labels.point_in(depth >= min(depth.max(), 2)) if depth.any() else middle
    masks = {COLOURS[region]: Image(depth > REGIONS.index(region), labels.affine) for region in tumour.regions}
    turn = own_frame(prepared.grid)[:3, :3]

    def tile(name: str, view: str, outlines: dict[tuple[int, int, int], Image]) -> Pil.Image:
        right, down = np.array(VIEWS[view][:2]) @ turn
        normal = np.cross(right, down)
        affine = np.eye(4)
        affine[:3, :3] = np.column_stack([right, down, normal]) * PIXEL_MM
        affine[:3, 3] = middle + normal * ((through - middle) @ normal) - (right + down) * PIXEL_MM * (SIDE - 1) / 2
        plane = blank(affine, np.array([SIDE, SIDE, 1]))
        values, inside = _cut(prepared.study.scans[name].image.moved(prepared.motions[name]), plane), _cut(brain, plane)
        low, high = np.percentile(values[inside > 0.5] if inside.max() > 0.5 else values, [0.5, 99.7])
        grey = np.interp(values, (min(low, 0), 1.15 * high + 1e-9), (0, 255)).astype(np.uint8)
        rgb = np.repeat(grey[..., None], 3, -1)
        for colour, mask in outlines.items():
            filled = _cut(mask, plane) > 0.5
            rgb[filled & np.any(np.gradient(filled.astype(np.int8)), 0)] = colour
        picture = Pil.fromarray(rgb)
        label(ImageDraw.Draw(picture), (6, 4), f"{TITLES[name]} {view}", size=15)
        label(ImageDraw.Draw(picture), (6, SIDE / 2), VIEWS[view][2], anchor="lm", size=15)
        return picture

    sheet = Pil.new("RGB", (4 * SIDE, 2 * SIDE))
    for column, name in enumerate(prepared.images):
        sheet.paste(tile(name, "axial", {BRAIN_COLOUR: brain}), (column * SIDE, 0))
    shown = [("t1c" if "t1c" in prepared.images else prepared.reference, "axial")]
    for column, (name, view) in enumerate([*((prepared.reference, view) for view in VIEWS), *shown]):
        sheet.paste(tile(name, view, {BRAIN_COLOUR: brain, **masks}), (column * SIDE, SIDE))
    key = {"Brain": BRAIN_COLOUR} | {REGION_TITLES[region]: COLOURS[region] for region in tumour.regions}
    for column, (title, colour) in enumerate(key.items()):
        label(ImageDraw.Draw(sheet), (column * SIDE + 6, 2 * SIDE - 4), title, colour, "ld", 15)
    return under_text(sheet, result.summary(), len(tumour.regions) + result.needs_review)


def _cut(image: Image, plane: Image) -> np.ndarray:
    return on_grid(image.cropped(image.box_around(plane.corners_mm)), plane)[0]
