"""Calls in a warm process of their own, so that one that crashes or hangs takes nothing else with it."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

IDLE_SECONDS = 60
"""On a cluster nobody tells a lane that the batch is over."""

_idle: dict[tuple[tuple[str, str], ...], queue.SimpleQueue["subprocess.Popen[bytes]"]] = {}


class Lost(Exception):
    """The call gave no answer. `code` is `crashed` or `timed_out`."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


def in_lane(function: Callable[..., Any], arguments: tuple, seconds: float, environment: dict[str, str]) -> Any:
    """A crash is tried once more, since the system may have ended the process for a reason that is not the call's."""
    idle = _idle.setdefault(tuple(environment.items()), queue.SimpleQueue())
    for attempt in range(2):
        process = None if attempt else _take(idle)
        process = process or _start(environment)
        assert process.stdin and process.stdout
        late = threading.Event()
        timer = threading.Timer(seconds, _end, (process, late))
        timer.daemon = True
        timer.start()
        try:
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            _end(process)
            if late.is_set():
                raise Lost("timed_out") from None
        else:
            idle.put(process)
            return answer
        finally:
            timer.cancel()
    raise Lost("crashed")


def close_lanes(environment: dict[str, str]) -> None:
    idle = _idle.pop(tuple(environment.items()), queue.SimpleQueue())
    while process := _take(idle):
        _end(process)


def _take(idle: queue.SimpleQueue["subprocess.Popen[bytes]"]) -> "subprocess.Popen[bytes] | None":
    try:
        while (process := idle.get_nowait()).poll() is not None:
            _end(process)
    except queue.Empty:
        return None
    return process


def _start(environment: dict[str, str]) -> "subprocess.Popen[bytes]":
    """Not by `multiprocessing`, which would run a user's script again, and which Dask's workers may not use."""
    paths = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment | {"PYTHONPATH": paths},
    )


def _end(process: "subprocess.Popen[bytes]", late: threading.Event | None = None) -> None:
    if late:
        late.set()
    process.kill()
    # PythonSlicer is only a launcher. The real process ends when its input closes.
    with contextlib.suppress(OSError):
        assert process.stdin
        process.stdin.close()
    process.wait()


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # On Windows, loading a library hangs while another thread reads from descriptor 0.
    questions = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    calls: queue.SimpleQueue[tuple[Callable[..., Any], tuple]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(questions))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        while True:
            function, arguments = calls.get(timeout=IDLE_SECONDS)
            pickle.dump(function(*arguments), answers)
            answers.flush()
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
