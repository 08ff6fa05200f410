"""For the benchmarks: how long an action takes, and the longest gap between the beats of a 1 ms timer."""

import statistics
import time

from PySide6 import QtCore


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

    def show(self, title):
        print(f"{title}: median s, longest s, longest hold s")
        for name, runs in self.runs.items():
            seconds, holds = zip(*runs, strict=True)
            print(f"  {name:24}{statistics.median(seconds):6.2f}{max(seconds):6.2f}{max(holds):7.3f}")
