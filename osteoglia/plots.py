"""Small plots, drawn with Pillow because Slicer has no matplotlib."""

from collections.abc import Sequence

import numpy as np
from PIL import Image as Pil
from PIL import ImageDraw, ImageFont

SIZE, MARGINS = (420, 380), (62, 36, 16, 56)
"""Left, top, right and bottom."""
INK, GREY, BETTER, WORSE = "#1f4e79", "#999999", "#1b7f4b", "#b22222"
Span = tuple[float, float]


class Plot:
    def __init__(self, title: str, x: Span, y: Span, x_title: str, y_title: str, groups: Sequence[str] = ()) -> None:
        """With `groups`, the x axis has their names at 0, 1 and so on."""
        self.picture = Pil.new("RGB", SIZE, "white")
        self.draw, self.x, self.y = ImageDraw.Draw(self.picture), x, y
        (left, bottom), (right, top) = self.at(x[0], y[0]), self.at(x[1], y[1])
        self.text((SIZE[0] / 2, 16), title, size=15)
        self.text(((left + right) / 2, SIZE[1] - 12), x_title)
        for value in _ticks(y):
            self.line([(x[0], value), (x[1], value)], "#eeeeee")
            self.text((left - 5, self.at(0, value)[1]), f"{value:g}", "rm")
        for n, (value, name) in enumerate(enumerate(groups) if groups else ((v, f"{v:g}") for v in _ticks(x))):
            room = int((right - left) / max(len(groups), 1) / 3.2) if len(groups) > 3 else 20
            self.text((self.at(value, 0)[0], bottom + 11 + 14 * (n % 2) * (len(groups) > 3)), name[: max(room, 2)])
        self.draw.rectangle((left, top, right, bottom), outline=GREY)
        side = Pil.new("RGB", (SIZE[1], 18), "white")
        ImageDraw.Draw(side).text((SIZE[1] / 2, 9), y_title, "black", ImageFont.load_default(12), "mm")
        self.picture.paste(side.rotate(90, expand=True), (2, 0))

    def at(self, x: float, y: float) -> tuple[float, float]:
        left, top, right, bottom = MARGINS
        return (
            float(np.interp(x, self.x, (left, SIZE[0] - right))),
            float(np.interp(y, self.y, (SIZE[1] - bottom, top))),
        )

    def text(self, at: tuple[float, float], text: str, anchor: str = "mm", size: int = 12) -> None:
        self.draw.text(at, text, "black", ImageFont.load_default(size), anchor)

    def line(self, points: Sequence[tuple[float, float]], colour: str = GREY, width: int = 1) -> None:
        self.draw.line([self.at(*point) for point in points], colour, width)

    def dot(self, x: float, y: float, colour: str = INK) -> None:
        across, down = self.at(x, y)
        self.draw.ellipse((across - 3, down - 3, across + 3, down + 3), colour)


def span_of(values: Sequence[float] | np.ndarray) -> Span:
    low, high = (float(min(values)), float(max(values))) if len(values) else (0.0, 1.0)
    margin = 0.08 * (high - low) or 0.05
    return low - margin, high + margin


def sheet(plots: Sequence[Plot], columns: int) -> Pil.Image:
    picture = Pil.new("RGB", (SIZE[0] * columns, SIZE[1] * -(-len(plots) // columns)), "white")
    for n, plot in enumerate(plots):
        picture.paste(plot.picture, (n % columns * SIZE[0], n // columns * SIZE[1]))
    return picture


def _ticks(span: Span) -> list[float]:
    rough = (span[1] - span[0]) / 7
    step = min(size for factor in (1, 2, 5, 10) if (size := factor * 10 ** np.floor(np.log10(rough))) >= rough)
    return [round(n * step, 9) + 0 for n in range(int(np.ceil(span[0] / step)), int(np.floor(span[1] / step)) + 1)]
