"""Bringing HU to what they would be at 120 kVp without intravenous contrast."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from osteoglia.imaging.volume import Grid, Volume

# Simulated for hydroxyapatite in water at 80 to 140 kVp, and continued in a straight line to either end.
MG_CM3_PER_HU = {70: 0.4825, 80: 0.545, 100: 0.67, 120: 0.765, 140: 0.855, 150: 0.9}
MARROW_ENHANCEMENT_HU = 11.2
# Unenhanced blood is 30 to 60 HU, and the liver beside it up to 70.
# The correction comes in gradually, so that noise cannot switch it on and off.
BLOOD_RAMP_HU = (75, 100)


@dataclass(frozen=True)
class Phantom:
    """mg/cm3 from HU as measured, and the protocol that this holds for."""

    slope: float
    offset: float
    kvp: float
    scanner: str | None
    alteration: str | None


@dataclass(frozen=True)
class Correction:
    kvp_factor: float
    blood_hu: float | None
    contrast_hu: float
    offset_hu: float = 0

    @classmethod
    def of(cls, kvp: float | None, blood_hu: float | None, phantom: Phantom | None = None) -> "Correction":
        """For altered HU, the tube voltage says nothing, and a phantom's line takes its place."""
        factor, offset = kvp_factor(kvp), 0.0
        if phantom and phantom.alteration:
            factor, offset = phantom.slope / MG_CM3_PER_HU[120], phantom.offset / MG_CM3_PER_HU[120]
        contrast = np.interp(blood_hu or 0, BLOOD_RAMP_HU, (0, MARROW_ENHANCEMENT_HU))
        return cls(round(factor, 3), blood_hu, round(float(contrast), 1), round(offset, 1))

    def apply(self, hu: np.ndarray) -> np.ndarray:
        return hu * self.kvp_factor + (self.offset_hu - self.contrast_hu)


def kvp_factor(kvp: float | None) -> float:
    return float(np.interp(kvp or 120, list(MG_CM3_PER_HU), list(MG_CM3_PER_HU.values()))) / MG_CM3_PER_HU[120]


def volumetric(corrected_hu: float, phantom: Phantom | None) -> int:
    """In mg/cm3. The line of a phantom with altered HU is already in the correction."""
    if phantom is None or phantom.alteration:
        return round(corrected_hu * MG_CM3_PER_HU[120])
    return round(corrected_hu / kvp_factor(phantom.kvp) * phantom.slope + phantom.offset)


def volumetric_basis(phantom: Phantom | None) -> str:
    if phantom is None:
        return f"Corrected HU x {MG_CM3_PER_HU[120]}, a simulated slope with no phantom"
    return f"HU x {phantom.slope:g} {phantom.offset:+g}, from the site's phantom at {phantom.kvp:g} kVp"


def blood_hu(scan: Volume, centres_mm: Iterable[np.ndarray]) -> float | None:
    """The aorta's attenuation, or that of the great vessel beside it. None if they are out of view.

    In front of each body, a vessel is the brightest disc 12 mm across that is bright all over and runs on for 15 mm.
    Calcified walls and bone spurs are too thin or short for that.
    Bowel is there at some levels only, so a low reading is taken.
    """
    readings = []
    for centre in centres_mm:
        grid = Grid.centred(centre + np.array([0, -36, 0]), (41, 25, 7), (2, 2, 5))
        hu = scan.sample(grid, (3, 3, 5)).values
        x, y, _ = grid.offsets(centre)
        hu[:, ((x / 24) ** 2 + (y / 20) ** 2)[0] < 1] = -1000
        windows = np.lib.stride_tricks.sliding_window_view(hu, (3, 5, 5))
        discs = windows[..., np.hypot(*np.mgrid[-2:3, -2:3]) < 2.5]
        for slab in discs.reshape(len(discs), -1, 3 * discs.shape[-1]):
            best = slab[slab.min(1).argmax()]
            if best.min() > -20:
                readings.append(np.percentile(best, 25))
    return round(float(np.percentile(readings, 35)), 1) if readings else None
