"""Makes prepared cases into studies as a scanner would have given them.

python Testing/raw_studies.py CASES SPLIT HEAD_FOLDER OUT
"""

import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from scipy.spatial.transform import Rotation

from osteoglia.glioma.cases import read_cases
from osteoglia.glioma.labels import COLUMNS
from osteoglia.glioma.recipes.heads import bare_head, read_head
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.frames import grid_around
from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Grid
from osteoglia.tables import write_table
from osteoglia.training.warp import grid_points, smooth_noise

PIXEL_MM = {"t1": 0.63, "t1c": 0.64, "t2": 0.5, "flair": 0.62}
SLICE_MM, DEGREES, SHIFT_MM = 6.5, 5, 5


def raw_study(case, head, seed=0, slice_mm=SLICE_MM):
    """The four sequences and `seg` (on the FLAIR's grid), and how each sequence's anatomy was moved."""
    random = np.random.default_rng(seed)
    study = case.read_study()
    brain = bare_head(study, 1)
    support = Image(np.any([s.image.voxels != 0 for s in study.scans.values()], 0), study.scans["flair"].image.affine)
    affine = grid_around(support.cropped(box_of(support.voxels, 2)).corners_mm, support, 1).affine
    affine[:, 3] = affine @ [-30, -30, -30, 1]
    middle = (affine @ [*brain.middle.tolist(), 1])[:3]
    points = grid_points(Grid(-brain.middle.numpy().astype(float), np.ones(3), np.array(brain.brain.shape[::-1])))
    images, motions = {}, {}
    for name, values in brain.images.items():
        values = torch.where(brain.mask > 0, values, head.skull_around(brain, name, points)).clamp(min=0)
        values = values * torch.exp(smooth_noise(random, tuple(values.shape), 3)[0] * 0.15)
        motion = np.eye(4)
        motion[:3, :3] = Rotation.from_rotvec(_vector(random, DEGREES), degrees=True).as_matrix()
        motion[:3, 3] = middle - motion[:3, :3] @ middle + _vector(random, SHIFT_MM)
        side, spacing = round(230 / PIXEL_MM[name]), (PIXEL_MM[name], PIXEL_MM[name], slice_mm)
        grid = Grid.centred(middle + random.uniform(-3, 3, 3), (side, side, round(165 / slice_mm)), spacing)
        voxels = _scanned(Image(values.numpy(), motion @ affine), grid)
        voxels = np.abs(voxels + random.normal(0, 0.015, voxels.shape)) * 400
        images[name], motions[name] = Image(voxels.astype(np.uint16), grid.affine), motion
        if name == "flair":
            mask = case.read_mask().moved(motion)
            mask = mask.cropped(box_of(mask.voxels, 2))
            order = [int(case.row[column]) for column in COLUMNS]
            seg = np.zeros(voxels.shape, np.uint8)
            for depth, label in enumerate((2, 1, 3)):
                seg[_scanned(Image(np.isin(mask.voxels, order[depth:]), mask.affine), grid) > 0.5] = label
            images["seg"] = Image(seg, grid.affine, is_labels=True)
    return images, motions


def _vector(random, longest):
    direction = random.normal(size=3)
    return direction / np.linalg.norm(direction) * random.uniform(0.5, 1) * longest


def _scanned(image, grid):
    """Each slice is the mean of thin ones."""
    parts = round(grid.spacing_mm[2])
    centre = (grid.origin_mm + grid.end_mm) / 2
    thin = Grid.centred(centre, grid.size * [1, 1, parts], grid.spacing_mm / [1, 1, parts])
    values = Image(image.voxels.astype(np.float32), image.affine).resampled(thin.affine, thin.size, 0).voxels
    return values.reshape(-1, parts, *values.shape[1:]).mean(1)


def write_study(images, folder):
    folder.mkdir(parents=True)
    for name, image in images.items():
        sitk.WriteImage(image.to_sitk(), str(folder / f"{name}.nii.gz"))
    return folder


if __name__ == "__main__":
    source, split, head_folder, out = sys.argv[1:]
    head, cases = read_head(Path(head_folder), 1), read_cases(Path(source), split)
    for case in cases:
        write_study(raw_study(case, head, case.number)[0], Path(out, case.name))
    labels = dict(zip(COLUMNS, (2, 1, 3), strict=True))
    write_table(Path(out, "cases.csv"), [{"case": case.name, "site": case.row["site"], **labels} for case in cases])
