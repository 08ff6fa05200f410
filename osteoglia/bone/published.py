"""Running the `paper` localizer and segmenter, which work on two-dimensional pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osteoglia.bone.inputs import SegmenterInputs, scaled
from osteoglia.bone.levels import MEASURED
from osteoglia.imaging.volume import Grid, Volume
from osteoglia.models.model import Model, sigmoid

UNIT_MM = 100
"""Of the localizer's outputs, which count from the picture's middle."""
BELOW_TOP_MM = np.array([14, 47, 81, 116])
"""Where the centres of L1-L4 usually lie below the top of L1. The second network gives each one's way from there."""


def is_published(model: Model) -> bool:
    return model.card.training.get("preset") == "paper"


@dataclass(frozen=True)
class Projections:
    window_hu: Sequence[float] = (-100, 1000)
    top_mm: float = 3.0
    top_size: Sequence[int] = (256, 96)
    centres_mm: float = 2.0
    centres_size: Sequence[int] = (128, 128)

    def of(self, scan: Volume, network: str, height_mm: float, rows: int | None = None) -> np.ndarray:
        """The coronal and the sagittal maximum, with the feet first, around a height."""
        pixel_mm, (own_rows, columns) = getattr(self, f"{network}_mm"), getattr(self, f"{network}_size")
        middle = (scan.grid.origin_mm + scan.grid.end_mm) / 2
        grid = Grid.centred((*middle[:2], height_mm), (columns, columns, rows or own_rows), pixel_mm)
        values = scaled(scan.thinned(pixel_mm / 2).sample(grid).values, self.window_hu)
        return np.stack([values.max(1), values.max(2)])


def slice_heights(scan: Volume, model: Model) -> dict[str, float]:
    """The top of L1 from the whole scan, and then the four centres from the stretch below it."""
    inputs, middle = Projections(**model.card.preprocessing), (scan.grid.origin_mm[2] + scan.grid.end_mm[2]) / 2
    top = middle + UNIT_MM * float(model.run("top", inputs.of(scan, "top", middle)[None])[0, 0])
    ways = UNIT_MM * model.run("centres", inputs.of(scan, "centres", top - BELOW_TOP_MM.mean())[None])[0]
    return dict(zip(MEASURED, (top - BELOW_TOP_MM + ways).tolist(), strict=True))


@dataclass(frozen=True)
class Slices:
    side: int = 256
    pixel_mm: float = 1.4
    step_mm: float = 3.0
    window_hu: Sequence[float] = (-250, 1000)

    def grid(self, centre_mm: np.ndarray, count: int) -> Grid:
        """The spine lies behind the middle of an axial picture."""
        middle = centre_mm - np.array([0, self.side * self.pixel_mm / 12, 0])
        return Grid.centred(middle, (self.side, self.side, count), (self.pixel_mm, self.pixel_mm, self.step_mm))

    def pictures(self, scan: Volume, grid: Grid) -> np.ndarray:
        return scaled(scan.sample(grid).values, self.window_hu)[:, None]


def slice_share(scan: Volume, centre_mm: np.ndarray, model: Model) -> Volume:
    """Vertebral bone within 15 mm of the centre's height. Slices cannot tell one vertebra's arch from the next's."""
    inputs = Slices(**model.card.preprocessing)
    grid = inputs.grid(centre_mm, round(30 / inputs.step_mm))
    logits = np.concatenate([model.run("vertebra", picture[None]) for picture in inputs.pictures(scan, grid)])
    return Volume(sigmoid(logits[:, 1] - logits[:, 0]), grid).sample(SegmenterInputs().grid(centre_mm), outside=0)
