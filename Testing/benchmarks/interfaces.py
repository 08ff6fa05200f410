"""One input through one interface, from its files to the result's files. Prints cold and warm seconds, and peak MB.

PYTHONPATH=Testing python Testing/benchmarks/interfaces.py python|command|batch|logic|panel bone|glioma SOURCE
"""

import contextlib
import re
import statistics
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

REPEATS = 3


def _times(job, tidy=lambda: None):
    times = []
    for _ in range(1 + REPEATS):
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            job(Path(out))
            times.append(time.perf_counter() - start)
        tidy()
    return times


def _megabytes(pids):
    peaks = (re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1] for pid in pids)
    return max(map(int, peaks)) / 1024


def python(kind, source):
    if kind == "bone":
        from osteoglia.bone.pipeline import BoneModels as Models
        from osteoglia.bone.pipeline import estimate_bone_density as call
    else:
        from osteoglia.glioma.pipeline import GliomaModels as Models
        from osteoglia.glioma.pipeline import segment_glioma as call
    models = Models()
    return _times(lambda out: call(source, out, models=models)), _megabytes(["self"])


def command(kind, source):
    """Called again in one process, it leaves out the imports, but still loads its networks each time."""
    from osteoglia.cli.main import main

    words = [kind, {"bone": "estimate", "glioma": "segment"}[kind], source, "-o"]
    with contextlib.redirect_stdout(None):
        return _times(lambda out: main([*words, str(out)]) and sys.exit("Refused.")), _megabytes(["self"])


def batch(kind, source):
    """One lane, which then has all the cores, as the other interfaces do."""
    import psutil

    from osteoglia.cohort.run import run_batch

    ends, peaks = [], []

    def watch(progress):
        ends.append(time.perf_counter())
        peaks.append(_megabytes(["self", *(child.pid for child in psutil.Process().children())]))

    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "cases.csv")
        table.write_text("".join(["case,path\n", *(f'{n},"{Path(source).resolve()}"\n' for n in range(1 + REPEATS))]))
        assert not any(row["reason"] for row in run_batch(kind, table, Path(folder, "out"), workers=1, watch=watch))
    return [end - start for start, end in pairwise(ends)], max(peaks)


def _in_slicer(kind, job):
    """The memory is the worker's. Slicer's own process holds the scan too."""
    import slicer
    from SlicerHost.user import User, workers

    user = User({"bone": "BoneDensityCT", "glioma": "GliomaSegment"}[kind])

    def delete_the_case():
        """Closing the scene would end the worker too."""
        for name in ("Segmentation", "MarkupsFiducial", "ScalarVolume", "VolumeDisplay"):
            for node in slicer.util.getNodesByClass(f"vtkMRML{name}Node"):
                slicer.mrmlScene.RemoveNode(node)
        user.wait()

    with contextlib.closing(user):
        return _times(partial(job, user), delete_the_case), _megabytes(worker.pid for worker in workers())


def logic(kind, source):
    def job(user, out):
        subject = user.panel.logic.open(source)
        user.panel.logic.run(subject)
        user.panel.logic.export(subject, out)

    return _in_slicer(kind, job)


def panel(kind, source):
    buttons = {"bone": ("openFolder", "run", "report"), "glioma": ("open", "segment", "export")}[kind]

    def job(user, out):
        for button, answers in zip(buttons, ([source], [], [out]), strict=True):
            user.click(f"{button}Button", *answers)
            user.wait()
        assert list(out.glob("*/result.json")), user.text("errorLabel")

    return _in_slicer(kind, job)


if __name__ == "__main__":
    (cold, *warm), megabytes = globals()[sys.argv[1]](*sys.argv[2:])
    print(cold, statistics.median(warm), megabytes)
