"""The sequences, the tumour's regions, and which sequences show which region."""

from collections.abc import Collection

import numpy as np

SEQUENCES = ("t1", "t1c", "t2", "flair")
TITLES = {"t1": "T1", "t1c": "T1c", "t2": "T2", "flair": "FLAIR"}

REGIONS = ("whole", "core", "enhancing")
"""Each lies inside the one before. A voxel's depth is the number of regions that hold it."""
REGION_TITLES = {"whole": "Whole tumour", "core": "Tumour core", "enhancing": "Enhancing tumour"}
COLOURS = {"whole": (80, 220, 120), "core": (255, 90, 90), "enhancing": (255, 220, 60)}
SHOWN_BY = {"whole": ("flair", "t2"), "core": ("t1c",), "enhancing": ("t1c",)}

NECROSIS, OEDEMA, ENHANCING = 1, 2, 3
LABEL_OF_DEPTH = np.array([0, OEDEMA, NECROSIS, ENHANCING], np.uint8)
DEPTH_OF_LABEL = np.argsort(LABEL_OF_DEPTH).astype(np.uint8)
CONVENTIONS = {"brats2021": (2, 1, 4), "brats2023": (2, 1, 3), "msd": (1, 2, 3)}
"""The values that other masks have for oedema, necrosis and enhancing tumour: the order of depth."""
WHOLE = "whole"
"""In place of a convention: any value stands for the whole tumour."""


def judged(sequences: Collection[str]) -> tuple[str, ...]:
    return tuple(region for region in REGIONS if any(name in sequences for name in SHOWN_BY[region]))
