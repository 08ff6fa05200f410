"""The worker process: `python -m osteoglia.mrml.serve FOLDER [PATH ...]`.

Each line on standard input announces a job. The worker ends when that input closes, in mid-job too:
PythonSlicer is a launcher, and killing it would leave this process running.
"""

import _thread
import importlib
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from osteoglia.errors import InputError
from osteoglia.mrml.messages import Mailbox

GRACE_S = 2
"""For an interrupted job to take away its half-written files."""


def main() -> None:
    folder = Path(sys.argv[1])
    sys.path += sys.argv[2:]
    tempfile.tempdir = str(folder)  # So that an unpacked zip file goes with the worker too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # On Windows, loading a library hangs while another thread reads from descriptor 0.
    lifeline = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    announced: queue.Queue[bool] = queue.Queue()

    def leave() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def listen() -> None:
        for _ in lifeline:
            announced.put(True)
        _thread.interrupt_main()
        announced.put(False)
        time.sleep(GRACE_S)
        leave()

    jobs, replies = Mailbox(folder, "job"), Mailbox(folder, "reply")
    try:
        threading.Thread(target=listen, daemon=True).start()
        while announced.get():
            replies.post(_answer(jobs, replies, folder))
    finally:
        leave()


def _answer(jobs: Mailbox, replies: Mailbox, folder: Path) -> tuple[str, Any]:
    try:
        name, arguments = jobs.take()
        from osteoglia.mrml import served

        served.connect(folder, lambda progress: replies.post(("progress", progress)))
        module, function = name.split(":")
        return "done", getattr(importlib.import_module(module), function)(*arguments)
    except InputError as refusal:
        return "refused", str(refusal)
    except ModuleNotFoundError as error:
        return "refused", f"The Python package {error.name} is missing. Install it from the top of the panel."
    except MemoryError:
        return "refused", "There is not enough memory. Close other scans, or crop this one."
    except Exception as error:
        # Without the error's own text, which may quote a path that names the patient.
        return "failed", (type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


if __name__ == "__main__":
    main()
