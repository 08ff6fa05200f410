"""Time `bone estimate` as a whole process and as a warm Python call, beside a peer's network if one is given.

    python Testing/benchmarks/bone_speed.py CT [CT ...] [--peer SCRIPT]

The peer script is run as `SCRIPT ct X_MM Y_MM Z_MM` for each scan, and must print its seconds. Needs Linux or macOS.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 5


def whole_process(ct):
    """Seconds, and peak megabytes."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, "-m", "osteoglia", "bone", "estimate", ct, "-o", out]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit("The scan gave no result.")
        return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--peer", type=Path)
    given = parser.parse_args()
    # Before anything is imported here: a child's peak memory starts at its parent's size.
    cold = {ct: [whole_process(ct) for _ in range(REPEATS)] for ct in given.scans}

    from osteoglia.bone.models import BoneModels
    from osteoglia.bone.pipeline import estimate_bone_density
    from osteoglia.imaging.source import scans_at

    models = BoneModels()
    for ct in given.scans:
        warm = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            estimate_bone_density(ct, models=models)
            warm.append(time.perf_counter() - start)
        grid = next(scans_at(ct, "CT")).image.volume.grid
        seconds, megabytes = statistics.median(run[0] for run in cold[ct]), max(run[1] for run in cold[ct])
        line = f"{grid.size[2]} slices: process {seconds:.2f} s, {megabytes:.0f} MB"
        line += f"; warm call {statistics.median(warm):.2f} s"
        if given.peer:
            extent = [f"{mm:.0f}" for mm in grid.size * grid.spacing_mm]
            peer = float(subprocess.check_output([sys.executable, given.peer, "ct", *extent]))
            line += f"; peer on {' x '.join(extent)} mm {peer:.1f} s, {peer / seconds:.0f} times as long"
        print(line)


if __name__ == "__main__":
    main()
