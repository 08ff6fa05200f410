"""Text on pictures."""

import textwrap

from PIL import Image as Pil
from PIL import ImageDraw, ImageFont

LINE = 21


def label(
    draw: ImageDraw.ImageDraw,
    at: tuple[float, float],
    text: str,
    colour: tuple[int, ...] = (225, 225, 225),
    anchor: str = "la",
    size: int = 20,
) -> None:
    draw.text(at, text, colour, ImageFont.load_default(size), anchor, stroke_width=2, stroke_fill="black")


def under_text(views: Pil.Image, text: str, leading: int) -> Pil.Image:
    """The views below a text whose first `leading` lines stand out."""
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, round(views.width / 7.8))]
    top = LINE * len(lines) + 16
    picture = Pil.new("RGB", (views.width, top + views.height))
    picture.paste(views, (0, top))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    for n, line in enumerate(lines):
        draw.text((10, 8 + n * LINE), line, "#ffd166" if n < leading else "#dddddd", font)
    return picture
