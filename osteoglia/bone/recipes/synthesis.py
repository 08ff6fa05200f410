"""CT-like images painted from label maps, so that masks without a scan still teach shape."""

import numpy as np
from scipy import ndimage

from osteoglia.imaging.volume import Grid, Volume
from osteoglia.training.warp import smooth_noise


def painted(labels: Volume, grid: Grid, random: np.random.Generator) -> Volume:
    shape = tuple(grid.size[::-1])

    def texture(knots: int) -> np.ndarray:
        return smooth_noise(random, shape, knots)[0].numpy()

    present = np.unique(labels.values[labels.values > 0])
    # Neighbours go in separate maps, so that each keeps its own cortex where they touch.
    parts = [
        Volume(np.isin(labels.values, present[start::2]), labels.grid).sample(grid, outside=0).values
        for start in (0, 1)
    ]
    bone = np.minimum(parts[0] + parts[1], 1)
    depth = sum(ndimage.distance_transform_edt(part > 0.5, grid.spacing_mm[::-1]) for part in parts)
    body = ndimage.distance_transform_edt(depth < 7, grid.spacing_mm[::-1]) < 9
    discs = ndimage.binary_closing(body & (bone > 0.5), np.ones((11, 1, 1)))

    soft = -100 + 150 * np.clip(3 * (texture(16) + 0.5 * texture(40)) + 1.5, 0, 1) + 10 * texture(30)
    soft += random.uniform(0, 200) * (texture(12) > 1.2)
    soft = np.where(discs, random.uniform(50, 100), soft)
    marrow = random.uniform(90, 230) + 20 * texture(40) + random.uniform(20, 150) * ~body
    shell = np.where(body, random.uniform(120, 350), random.uniform(350, 750)) * (1 + 0.3 * texture(20))
    hu = soft + bone * (marrow + shell * np.exp(-np.maximum(depth - 1.5, 0) / np.where(body, 0.7, 1.3)) - soft)
    return Volume(ndimage.gaussian_filter(hu, 0.45).astype(np.float32), grid)
