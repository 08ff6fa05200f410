"""One picture for checking the levels and masks at a glance."""

import textwrap

from PIL import Image as Pil
from PIL import ImageDraw, ImageFont

from osteoglia.bone.report import wording
from osteoglia.bone.result import Result

LINE = 21


def overview(result: Result, views: Pil.Image) -> Pil.Image:
    text = [part for line in wording.summary(result).splitlines() for part in textwrap.wrap(line, 128)]
    top = LINE * len(text) + 16
    picture = Pil.new("RGB", (views.width, top + views.height))
    picture.paste(views, (0, top))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    for n, line in enumerate(text):
        draw.text((10, 8 + n * LINE), line, "#ffd166" if n <= len(result.alerts) else "#dddddd", font)
    return picture
