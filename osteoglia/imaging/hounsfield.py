"""Telling Hounsfield units from values that only come in a CT's file."""

import numpy as np

from osteoglia.errors import InputError
from osteoglia.imaging.scan import Scan


def check_hounsfield(scan: Scan) -> None:
    values = scan.image.volume.thinned(4).values.ravel()
    low, high = float(values.min()), float(values.max())

    def share(start: float, end: float) -> float:
        return np.count_nonzero((values >= start) & (values <= end)) / values.size

    if low == high:
        raise InputError("Every voxel of the scan has the same value. Export it again.", "empty")
    tissue = share(-140, 140)
    if share(low, -30) < 0.01 or share(15, 140) < 0.02 * share(-850, high) or share(-140, -30) < 0.02 * tissue:
        if share(880, 1170) > 0.6 * share(300, high) > 0:
            raise InputError(
                "The values are not Hounsfield units: they seem offset by 1024. Export the CT rescaled.", "not_hu"
            )
        raise InputError(
            f"The values ({low:.0f} to {high:.0f}) are not Hounsfield units: this is an MRI, or a CT that was "
            "normalised. Give the original CT.",
            "not_hu",
        )
    if high < 900 and (high < 300 or share(high, high) > 0.002 * tissue):
        raise InputError(
            f"The values are clipped at {high:.0f}, as by a display window, so they are not Hounsfield units of bone. "
            "Give the original CT.",
            "not_hu",
        )
    if share(400, high) > tissue or share(-2, 2) > 0.98 * tissue:
        raise InputError(
            "The values are not Hounsfield units: fat and muscle are not where they belong. Give the original CT.",
            "not_hu",
        )
