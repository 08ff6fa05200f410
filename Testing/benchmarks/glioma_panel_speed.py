"""Time the glioma panel in the test host: from each action to its numbers, and the longest hold on the interface.

    PYTHONPATH=Testing python Testing/benchmarks/glioma_panel_speed.py STUDY STUDY

A hold is the longest gap between the beats of a 1 ms timer. It includes Slicer's own libraries, but not the drawing of
the views, which the host does in software, nor the brush stroke itself, nor Slicer's saving and loading of the scene.
"""

import sys
import tempfile
from pathlib import Path

from glioma_panel import checks
from SlicerHost.stopwatch import Stopwatch
from SlicerHost.user import User, wait_until

REPEATS = 3


def measure(first, second, folder):
    user = User("GliomaSegment")
    checks.do(user, "folder", folder / "site")
    watch = Stopwatch(user)
    for name, study in (("first", first), ("second", second)):
        watch.time(f"open the {name}", lambda study=study: user.click("openButton", study))
        watch.time(f"segment the {name}", lambda: user.click("segmentButton"))
        watch.time("collect", lambda: user.click("collectButton"))
    for n in range(REPEATS):
        checks.stroke(user, by_mm=(0, 10 * n, 0))
        watch.time("paint")
    watch.time("show a sequence", lambda: user.pick("showCombo", user["showCombo"].count() - 1))
    watch.time("show the brain", lambda: user.click("brainCheck"))
    watch.time("export", lambda: user.click("exportButton", folder))
    user.type("effortBox", "0.01")
    watch.time("fine-tune, effort 0.01", lambda: (user.click("tuneButton"), wait_until(user["tuneButton"].isEnabled)))
    assert user.text("verdictLabel"), user.text("tuneErrorLabel")
    user.save_scene(folder / "scene.mrb")
    user.close_scene()
    user.open_scene(folder / "scene.mrb")
    watch.time("reopen")
    watch.show("The panel")
    user.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure(Path(sys.argv[1]), Path(sys.argv[2]), Path(name))
