"""Time the bone panel in the test host: from each action to its numbers, and the longest hold on the interface.

    PYTHONPATH=Testing python Testing/benchmarks/bone_panel_speed.py CT [CT ...]

A hold is the longest gap between the beats of a 1 ms timer. It includes Slicer's own libraries, but not the drawing of
the views, which the host does in software, nor the brush stroke itself, nor Slicer's saving and loading of the scene.
"""

import sys
import tempfile
from pathlib import Path

import slicer
from bone_panel import checks
from SlicerHost.stopwatch import Stopwatch
from SlicerHost.user import User

REPEATS = 5


def measure(ct, folder):
    user = User("BoneDensityCT")
    watch = Stopwatch(user)
    watch.time("open", lambda: user.click("openFolderButton", ct))
    watch.time("run", lambda: user.click("runButton"))
    for n in range(REPEATS):
        watch.time("drag a point", lambda n=n: checks.drag(user, "L2", (0, (-1) ** n * 3, 1), watch.restart))
    for _ in range(REPEATS):
        watch.time("tick a level", lambda: user.click_cell("resultsTable", 3, 0))
    for button in ("Up", "Down", "Down", "Up"):
        watch.time("shift the labels", lambda button=button: user.click(f"shift{button}Button"))
    for level in ("L1", "L2", "L3", "L4"):
        checks.erase(user, level)
        watch.time("erase")
    watch.time("export", lambda: user.click("reportButton", folder))
    user.save_scene(folder / "scene.mrb")
    user.close_scene()
    user.open_scene(folder / "scene.mrb")
    watch.time("reopen")
    watch.show(f"{user.panel.volume.GetImageData().GetDimensions()[2]} slices")
    user.close()
    slicer.mrmlScene.Clear(False)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as name:
            measure(Path(path), Path(name))
