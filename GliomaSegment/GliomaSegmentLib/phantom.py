"""A synthetic FLAIR for the self-test, made in the worker."""

import numpy as np
from scipy.ndimage import gaussian_filter

from GliomaSegmentLib import jobs
from GliomaSegmentLib.exchange import Opened, Settings
from osteoglia.glioma.study import Study
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan
from osteoglia.mrml.messages import Voxels

VOXEL_MM, RADIUS_MM = 2, 20


def open_phantom() -> tuple[Opened, Voxels, float]:
    """A brain without a skull, the mask of a bright ball in it, and the ball's radius."""
    z, y, x = (VOXEL_MM * (axis - axis.mean()) for axis in np.ogrid[:80, :96, :80])
    depth = 1 - np.sqrt((x / 68) ** 2 + (y / 84) ** 2 + (z / 60) ** 2)
    folds = gaussian_filter(np.random.default_rng(0).normal(size=depth.shape), 1.5)
    folds /= folds.std()
    values = 300 + 10 * folds + (depth < 0.25) * (50 - 200 * (np.abs(folds) < 0.2))
    values[((np.abs(x) - 9) / 6) ** 2 + (y / 30) ** 2 + (z / 9) ** 2 < 1] = 70
    ball = (x - 34) ** 2 + (y + 14) ** 2 + (z - 12) ** 2 < RADIUS_MM**2
    values = gaussian_filter(np.where(ball, 560 + 25 * folds, values), 0.5) * (depth > 0)
    image = Image(values.astype(np.float32), np.diag([VOXEL_MM, VOXEL_MM, VOXEL_MM, 1.0]))
    return jobs.offer(Study({"flair": Scan(image)}), Settings()), Voxels(ball, image.affine), RADIUS_MM
