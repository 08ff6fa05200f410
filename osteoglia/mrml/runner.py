"""Driving steps: to the end for a script, or one at a time from Qt's event loop for a panel."""

import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import qt
import slicer

from osteoglia.errors import InputError
from osteoglia.mrml.messages import Progress, WorkerError
from osteoglia.mrml.worker import Steps, T, Worker, fault

TICK_MS = 3


class Cancelled(Exception):
    """The work was stopped before its end."""


OnDone = Callable[[Any], None] | None
OnError = Callable[[Exception], None] | None


@dataclass(frozen=True, eq=False)
class Task:
    steps: Steps[Any]
    needs: Sequence[Any]
    onDone: OnDone
    onError: OnError


class Runner:
    """One worker, and the tasks that wait for it in order."""

    def __init__(self, paths: Sequence[Path], outlastsScene: bool = False) -> None:
        self.worker = Worker(paths)
        self.progress: Progress | None = None
        self.listeners: list[Callable[[], None]] = []
        """Called when the progress changes or a task ends."""
        self._tasks: list[Task] = []
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._tick)
        if not outlastsScene:
            slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartCloseEvent, lambda *_: self.release())

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def start(self, steps: Steps[Any], needs: Sequence[Any], onDone: OnDone = None, onError: OnError = None) -> None:
        """The task is cancelled if one of the nodes that it `needs` leaves the scene.

        `onError` gets an InputError, a WorkerError or Cancelled. Without it, Slicer logs the first two.
        """
        self._tasks.append(Task(steps, [node for node in needs if node], onDone, onError))
        self._timer.start(0)
        self._tell()

    def run(self, steps: Steps[T]) -> T:
        """Block until the steps, and any tasks before them, have ended."""
        values: list[T] = []
        errors: list[Exception] = []
        self.start(steps, (), values.append, errors.append)
        try:
            while not (values or errors):
                if not self._step():
                    time.sleep(TICK_MS / 1000)
        except BaseException:
            self.cancel()
            raise
        if errors:
            raise errors[0]
        return values[0]

    def cancel(self, node: Any = None) -> None:
        """Every task, or those that need a node."""
        for task in [task for task in self._tasks if node is None or node in task.needs]:
            task.steps.close()
            self._end(task, None, Cancelled("Cancelled."))

    def release(self) -> None:
        """Cancel, and end the worker with all that it holds."""
        self.cancel()
        self.worker.stop()
        self._timer.start(TICK_MS)

    def _tick(self) -> None:
        hasMoved = False
        try:
            hasMoved = self.busy and self._step()
        finally:
            if self.worker.reap() or self.busy:
                self._timer.start(0 if hasMoved else TICK_MS)

    def _step(self) -> bool:
        """False if there was nothing to do but wait."""
        task = self._tasks[0]
        if not all(map(slicer.mrmlScene.IsNodePresent, task.needs)):
            task.steps.close()
            self._end(task, None, Cancelled("Cancelled, because a node in use was deleted."))
            return True
        try:
            self.progress = self.progress or Progress("Starting")
            progress = next(task.steps)
        except StopIteration as end:
            self._end(task, end.value, None)
        except (InputError, WorkerError) as error:
            self._end(task, None, error)
        except OSError as error:
            self._end(
                task, None, WorkerError(f"The temporary folder cannot be used ({error.strerror}). Free some space.")
            )
        except Exception as error:
            self._end(task, None, fault(type(error).__name__, "".join(traceback.format_tb(error.__traceback__))))
        else:
            if progress is None:
                return False
            self.progress = progress
            self._tell()
        return True

    def _end(self, task: Task, value: Any, error: Exception | None) -> None:
        if task is self._tasks[0]:
            self.progress = None
        self._tasks.remove(task)
        try:
            if error is None and task.onDone:
                task.onDone(value)
            elif error and task.onError:
                task.onError(error)
            elif error and not isinstance(error, Cancelled):
                raise error
        finally:
            self._tell()

    def _tell(self) -> None:
        for listener in self.listeners:
            listener()


@cache
def runnerFor(moduleFolder: Path, isLong: bool) -> Runner:
    """A module's logics and its panel share one. The worker can import jobs from the folder.

    Long work has another, so that it holds up no case and goes on when the scene is closed.
    """
    return Runner([moduleFolder], isLong)
