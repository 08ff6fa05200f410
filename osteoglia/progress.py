"""How far a long job has come."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    loss: float | None = None
    seconds_left: float | None = None


class Tracker:
    """Adds up the steps of several trainings, each weighted by its cost."""

    def __init__(self, watch: Callable[[Progress], None], total: int) -> None:
        self.watch, self.total = watch, total
        self._done = self._handed_out = self._timed = 0
        self._start = time.monotonic()

    def part(self, stage: str, steps: int, cost: int, plotted: bool) -> Callable[[int, float], None]:
        """What to tell each step of the next training. Steps that a checkpoint holds are never told."""
        before = self._done = self._handed_out
        self._handed_out += steps * cost

        def step(done: int, loss: float) -> None:
            self._done = before + done * cost
            self._timed += cost
            self.tell(stage, loss if plotted else None)

        return step

    def tell(self, stage: str, loss: float | None = None) -> None:
        pace = (time.monotonic() - self._start) / self._timed if self._timed else None
        self.watch(Progress(stage, self._done, self.total, loss, pace and pace * (self.total - self._done)))
