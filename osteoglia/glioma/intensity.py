"""Bringing MRI values, which have no unit, to one scale."""

import math
from itertools import combinations_with_replacement

import numpy as np

SAMPLES = 20_000
RANGE = (-1.5, 7.0)


def normalised(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Free of smooth shading. Ordinary brain lies at 1 with a spread of a half, and all that is not `inside` at 0."""
    step = max(round((np.count_nonzero(inside) / SAMPLES) ** (1 / 3)), 1)
    thin = (slice(None, None, step),) * 3
    axes = [np.linspace(-1, 1, side, dtype=np.float32) for side in values.shape]
    places = [axis[::step][index] for axis, index in zip(axes, np.nonzero(inside[thin]), strict=True)]
    samples = values[thin][inside[thin]]

    terms = [(), *(term for order in (1, 2) for term in combinations_with_replacement(range(3), order))]
    design = np.stack([np.prod([np.ones_like(samples), *(places[a] for a in term)], 0) for term in terms], 1)
    weights = _shading(design.astype(float), samples)
    low, middle, high = np.percentile(samples * np.exp(-design @ weights), [25, 50, 75])
    spread = max((high - low) / 1.35, 1e-3 * abs(middle), 1e-12)

    # Each term depends on two axes at most, so the field is a product of three planes.
    result = values.astype(np.float32)
    grids = np.meshgrid(*axes, indexing="ij", sparse=True)
    planes: dict[int, np.ndarray] = {}
    for term, weight in zip(terms, weights, strict=True):
        absent = min(set(range(3)) - set(term))
        part = math.prod((grids[axis] for axis in term), start=np.array(weight, np.float32))
        planes[absent] = planes.get(absent, np.float32(0)) + part
    for plane in planes.values():
        result *= np.exp(-plane)
    result -= np.float32(middle - 2 * spread)
    result *= np.float32(0.5 / spread)
    np.clip(result, *RANGE, out=result)
    result *= inside
    return result


def _shading(design: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """A fit to the logarithm that gives fluid and tumour no weight, so that a large tumour is not flattened."""
    level = np.median(samples)
    if level <= 0:  # Already shifted by another tool, so ratios mean nothing.
        return np.zeros(design.shape[1])
    logs = np.log(np.maximum(samples / level, 0.05))
    weights = np.zeros(design.shape[1])
    for _ in range(8):
        residual = logs - design @ weights
        trust = np.maximum(1 - (residual / (3.5 * np.median(np.abs(residual)) + 1e-6)) ** 2, 0) ** 2
        weighted = design.T * trust
        weights = np.linalg.solve(weighted @ design + np.eye(len(weights)), weighted @ logs)
    return weights
