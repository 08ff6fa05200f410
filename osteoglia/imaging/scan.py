"""A scan: its voxels, its header, and what the reader has to say about it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from osteoglia.errors import InputError
from osteoglia.imaging.dicom import DicomFile, decode, pixels_of
from osteoglia.imaging.files import check_size
from osteoglia.imaging.header import Header
from osteoglia.imaging.image import Image
from osteoglia.imaging.series import READ_THREADS, SAME_PLACE_MM, Series
from osteoglia.imaging.volume import OUTSIDE_HU

BRIDGED_GAP_MM = 5.05


@dataclass(frozen=True, eq=False)
class Scan:
    image: Image
    header: Header = field(default_factory=Header)
    notes: tuple[str, ...] = ()
    series: Series | None = None
    """The DICOM files that it was read from."""

    @property
    def slice_mm(self) -> float:
        """The slices' thickness or the step between them, whichever is greater."""
        return round(max(float(self.image.spacing_mm.max()), self.header.thickness_mm or 0), 2)


def read_series(series: Series) -> Scan:
    """Stack the slices at their true positions. A narrow gap is interpolated, and a wide one is left as air."""
    first = series.files[0]
    check_size((*first.size[:2], series.slices), (*first.spacing_mm[:2], 0))
    whole = {path: decode(file) for path, file in {f.path: f for f in series.files if f.frame is not None}.items()}

    def pixels(file: DicomFile) -> np.ndarray:
        return pixels_of(file, whole[file.path] if file.path in whole else decode(file))

    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = first.direction * first.spacing_mm, first.position_mm
    if len(series.files) == 1:
        check_size(first.size, first.spacing_mm)
        return Scan(Image(pixels(first), affine), series.header, series=series)

    files, heights = _distinct(series, pixels)
    count = round((heights[-1] - heights[0]) / _mean_step_mm(series)) + 1
    # Not the slices' normal: a tilted gantry shears the stack.
    affine[:3, 2] = (files[-1].position_mm - first.position_mm) / (count - 1)
    check_size((*first.size[:2], count), (*first.spacing_mm[:2], series.step_mm))
    is_mr = series.header.modality == "MR"
    voxels = np.empty((count, first.size[1], first.size[0]), np.float32 if is_mr else np.int16)
    places = np.interp(np.linspace(heights[0], heights[-1], count), heights, np.arange(len(files)))
    steps = np.diff(heights)

    def fill(k: int) -> str:
        nearest, below = round(places[k]), min(int(places[k]), len(steps) - 1)
        if abs(places[k] - nearest) * steps[below] < 0.1 * series.step_mm:
            voxels[k] = pixels(files[nearest])[0]
            return "read"
        if steps[below] > max(BRIDGED_GAP_MM, 1.5 * series.step_mm):
            voxels[k] = 0 if is_mr else OUTSIDE_HU
            return "empty"
        share = places[k] - below
        between = (1 - share) * pixels(files[below])[0] + share * pixels(files[below + 1])[0]
        voxels[k] = between if is_mr else np.rint(between)
        return "interpolated"

    with ThreadPoolExecutor(READ_THREADS) as pool:
        outcomes = list(pool.map(fill, range(count)))
    notes = []
    if empty := outcomes.count("empty"):
        notes.append(f"Slices are missing or damaged over {empty * series.step_mm:.0f} mm, which is not measured.")
    if interpolated := outcomes.count("interpolated"):
        notes.append(f"Slices are missing, damaged or unevenly spaced; {interpolated} had to be interpolated.")
    return Scan(Image(voxels, affine), series.header, tuple(notes), series)


def _mean_step_mm(series: Series) -> float:
    """Headers round positions, so one step's error would add up over a long stack."""
    steps = np.diff(series.heights_mm)
    return float(steps[np.abs(steps - series.step_mm) < 0.25 * series.step_mm].mean())


def _distinct(series: Series, pixels: Callable[[DicomFile], np.ndarray]) -> tuple[list[DicomFile], np.ndarray]:
    """The slices and their heights, without copies."""
    is_new = np.diff(series.heights_mm, prepend=-np.inf) > SAME_PLACE_MM
    for k in np.flatnonzero(~is_new):
        earlier, later = series.files[k - 1 : k + 1]
        same_acquisition = earlier.tags["acquisition"] == later.tags["acquisition"]
        if (same_acquisition or is_new.sum() < 2) and not np.array_equal(pixels(earlier), pixels(later)):
            raise InputError(
                f"In {series}, different images share one position and no acquisition number tells them apart. "
                "Export one phase alone.",
                "ambiguous",
            )
    if is_new.sum() < 2:
        raise InputError(
            f"All slices of {series} are at one position. Give a series that covers a volume.", "not_a_volume"
        )
    return [series.files[k] for k in np.flatnonzero(is_new)], series.heights_mm[is_new]
