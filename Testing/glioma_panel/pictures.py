"""Make the manual's pictures: `PYTHONPATH=Testing python Testing/glioma_panel/pictures.py EFFORT STUDY STUDY ...`.

The first study is shown. All are collected, and tuned on.
"""

import os
import sys
import tempfile
from pathlib import Path

from bone_panel.pictures import side_by_side
from glioma_panel import checks
from SlicerHost.application import CHECKOUT
from SlicerHost.user import User, wait_until
from SlicerHost.views import picture_in_3d

FOLDER = CHECKOUT / "Resources/Screenshots"


def sections(user, first, last):
    picture = user.picture()
    top, bottom = (user[f"{name}Section"].geometry() for name in (first, last))
    origin = user[f"{first}Section"].parentWidget().y()
    return picture.crop((0, origin + top.top() - 4, picture.width, origin + bottom.bottom() + 4))


def main(scratch, effort, first, *others):
    os.chdir(scratch)
    user = User("GliomaSegment")
    checks.do(user, "folder", "glioma-cases")
    checks.open_and_segment(user, first)
    user.pick("showCombo", user["showCombo"].findText("T1c"))
    user.click("brainCheck")
    user.wait()
    panel = sections(user, "study", "correct")
    views = [user.views["Red"].picture(), picture_in_3d(user.host.logic)]
    side = panel.height // 2
    parts = [(view.resize((side, side)), panel.width, n * side) for n, view in enumerate(views)]
    side_by_side([(panel, 0, 0), *parts], FOLDER / "GliomaSegment.png")

    for study in others:
        checks.do(user, "collect")
        checks.open_and_segment(user, study)
    checks.stroke(user)
    user.wait()
    checks.do(user, "collect")
    user.type("effortBox", effort)
    user.click("tuneButton")
    wait_until(user["tuneButton"].isEnabled)
    side_by_side([(sections(user, "collect", "tuning"), 0, 0)], FOLDER / "GliomaSegment-tuning.png")
    user.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), sys.argv[1], *(Path(path).resolve() for path in sys.argv[2:]))
