"""Slicer's end of the worker process."""

import atexit
import contextlib
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from osteoglia import threads
from osteoglia.errors import InputError
from osteoglia.mrml.messages import Mailbox, Progress, WorkerError

T = TypeVar("T")
Steps = Generator[Progress | None, None, T]
"""Work cut into short steps. Each yields how far it has come, or None while it waits."""

ROOT = Path(__file__).resolve().parents[2]
"""The folder that holds the engine and `Resources`, in a checkout and in a package alike."""
PATIENCE_S = 5


class Process:
    def __init__(self, paths: Sequence[Path]) -> None:
        python = shutil.which("PythonSlicer") or shutil.which("PythonSlicer", path=Path(sys.executable).parent)
        if python is None:
            raise WorkerError("Slicer's PythonSlicer program was not found. Install Slicer again.")
        self.folder = Path(tempfile.mkdtemp(prefix="osteoglia-"))
        self.jobs, self.replies = Mailbox(self.folder, "job"), Mailbox(self.folder, "reply")
        self.held: dict[str, Hashable] = {}
        self.popen = subprocess.Popen(
            [python, "-m", "osteoglia.mrml.serve", self.folder, *paths],
            bufsize=0,
            cwd=ROOT,
            env={threads.VARIABLE: "1", **os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self.popen.stdin is not None
        self.lifeline = self.popen.stdin


class Worker:
    """Started when it is first needed, and again after it was stopped or has died."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._process: Process | None = None
        self._leaving: dict[Process, float] = {}
        atexit.register(self.close)

    def ready(self) -> Process:
        if self._process and self._process.popen.poll() is not None:
            self.stop()
        self._process = self._process or Process(self._paths)
        return self._process

    def call(self, job: str, *arguments: Any, within: Process | None = None) -> Steps[Any]:
        """Run `package.module:function` in the worker. Closing the steps stops the worker.

        A job that relies on what an earlier one left behind names that one's process, and fails if it has died.
        """
        process = within or self.ready()
        process.jobs.post((job, arguments))
        with contextlib.suppress(OSError):  # A dead worker is found out below.
            process.lifeline.write(b"\n")
        try:
            kind, value = yield from self._reply(process)
        except BaseException:
            self.stop()
            raise
        if kind == "refused":
            raise InputError(value)
        if kind == "failed":
            raise fault(*value)
        return value

    def _reply(self, process: Process) -> Steps[tuple[str, Any]]:
        while True:
            if process.replies.waiting():
                kind, value = process.replies.take()
                if kind != "progress":
                    return kind, value
                yield value
            elif process.popen.poll() is None:
                yield None
            else:
                raise WorkerError(
                    "The worker process stopped unexpectedly, perhaps for lack of memory. "
                    "Your corrections are kept. Click the button again."
                )

    def stop(self) -> None:
        """Returns at once. `reap` sees the process off."""
        if self._process:
            self._process.lifeline.close()
            self._leaving[self._process] = time.monotonic() + PATIENCE_S
            self._process = None

    def reap(self) -> bool:
        """Whether any stopped process has yet to end."""
        for process, deadline in list(self._leaving.items()):
            if process.popen.poll() is not None:
                shutil.rmtree(process.folder, ignore_errors=True)
                del self._leaving[process]
            elif time.monotonic() > deadline:
                process.popen.kill()
        return bool(self._leaving)

    def close(self) -> None:
        self.stop()
        while self.reap():
            time.sleep(0.01)


def fault(kind: str, trace: str) -> WorkerError:
    logging.error("OsteoGlia failed with %s:\n%s", kind, trace)
    return WorkerError(f"OsteoGlia failed ({kind}), through no fault of yours. The details are in Slicer's error log.")
