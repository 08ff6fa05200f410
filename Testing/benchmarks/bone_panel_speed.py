"""Time the bone panel in the test host: from each action to its numbers, and the longest hold on the interface.

    PYTHONPATH=Testing python Testing/benchmarks/bone_panel_speed.py CT [CT ...]

A hold is the longest gap between the beats of a 1 ms timer. It includes Slicer's own libraries, but not the drawing of
the views, which the host does in software, nor the brush stroke itself, nor Slicer's saving and loading of the scene.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import slicer
from bone_panel import checks
from PySide6 import QtCore
from SlicerHost.user import User

REPEATS = 5


class Stopwatch:
    def __init__(self, user):
        self.user, self.runs, self.timer = user, {}, QtCore.QTimer(interval=1)
        self.timer.timeout.connect(self.beat)
        self.timer.start()
        self.restart()

    def restart(self):
        self.start = self.last = time.perf_counter()
        self.hold = 0

    def beat(self):
        now = time.perf_counter()
        self.hold, self.last = max(self.hold, now - self.last), now

    def time(self, name, action=lambda: None):
        self.restart()
        action()
        self.user.wait()
        self.beat()
        assert not self.user.text("errorLabel"), self.user.text("errorLabel")
        self.runs.setdefault(name, []).append((self.last - self.start, self.hold))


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
    print(f"{user.panel.volume.GetImageData().GetDimensions()[2]} slices: median s, longest s, longest hold s")
    for name, runs in watch.runs.items():
        seconds, holds = zip(*runs, strict=True)
        print(f"  {name:18}{statistics.median(seconds):6.2f}{max(seconds):6.2f}{max(holds):7.3f}")
    user.close()
    slicer.mrmlScene.Clear(False)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as name:
            measure(Path(path), Path(name))
