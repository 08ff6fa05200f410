"""Make the manual's pictures: `PYTHONPATH=Testing python Testing/bone_panel/pictures.py CT`."""

import sys
from pathlib import Path

from bone_panel import checks
from PIL import Image
from SlicerHost import dialogs
from SlicerHost.application import CHECKOUT
from SlicerHost.user import User


def side_by_side(pictures, path):
    sheet = Image.new("RGB", (max(x + p.width for p, x, _ in pictures), max(y + p.height for p, _, y in pictures)))
    for picture, x, y in pictures:
        sheet.paste(picture, (x, y))
    sheet.quantize(dither=Image.Dither.NONE, method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(path, optimize=True)


if __name__ == "__main__":
    user, folder = User("BoneDensityCT"), CHECKOUT / "Resources/Screenshots"
    axial, sagittal = user.views.values()
    checks.open_and_run(user, Path(sys.argv[1]))
    checks.choose(user, "L2")
    panel, top = user.picture(), sagittal.picture()
    parts = [(panel, 0, 0), (top, panel.width, 0), (axial.picture(), panel.width, top.height)]
    side_by_side(parts, folder / "BoneDensityCT.png")

    user.click_cell("resultsTable", 3, 0)
    user.wait()
    checks.erase(user, "L3")
    user.wait()
    checks.drag(user, "L3", (0, -3, 0))
    dialogs.answers.append(False)
    user.wait()
    panel, section = user.picture(), user["resultsSection"]
    y = section.mapTo(user.window, section.rect().topLeft()).y()
    results, view = panel.crop((0, y - 4, panel.width, y + section.height() + 4)), axial.picture()
    margin = (view.height - results.height) // 2
    parts = [(results, 0, 0), (view.crop((0, margin, view.width, margin + results.height)), panel.width, 0)]
    side_by_side(parts, folder / "BoneDensityCT-corrected.png")
    user.close()
