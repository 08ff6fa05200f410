"""Time every feature through every interface, beside the floor of only reading its input and beside the peers.

    python Testing/benchmarks/speed.py DATA [--peer SCRIPT] [--only SECTION ...]

DATA is the full data set. The peer script is run as `SCRIPT ct|brain X_MM Y_MM Z_MM`, and must print its seconds.
A process's time is the median of three, and its memory the largest. Needs Linux.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPEATS = 3
INTERFACES = ("python", "command", "batch", "logic", "panel")
OURS = [sys.executable, "-m", "osteoglia"]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(HERE.parent), str(HERE.parents[1])])}


def process(command, repeats=REPEATS, cores=None):
    """Seconds, and peak megabytes. A child's peak starts at its parent's size, so nothing large is imported here."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as out:
            start = os.times().elapsed
            words = [out if word == "OUT" else str(word) for word in command]
            limit = [] if cores is None else ["taskset", "-c", cores]
            child = subprocess.Popen([*limit, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"This failed: {' '.join(words)}")
            runs.append((os.times().elapsed - start, usage.ru_maxrss / 1024))
    return statistics.median(seconds for seconds, _ in runs), max(megabytes for _, megabytes in runs)


def probe(*arguments):
    return [sys.executable, HERE / "probes.py", *arguments]


def said(command):
    return subprocess.check_output(list(map(str, command)), env=ENVIRONMENT, text=True).strip()


def row(title, kind, source, peer):
    seconds, megabytes = process([*OURS, kind, {"bone": "estimate", "glioma": "segment"}[kind], source, "-o", "OUT"])
    floor = process(probe("read", source))
    line = f"{title:34} process {seconds:5.2f} s {megabytes:5.0f} MB"
    line += f"   reading alone {floor[0]:5.2f} s {floor[1]:5.0f} MB"
    print(line + (f"   peer {peer:.1f} s, {peer / seconds:.1f} times" if peer else ""), flush=True)
    warm_python = None
    for interface in INTERFACES:
        figures = said([sys.executable, HERE / "interfaces.py", interface, kind, source])
        cold, warm, megabytes = map(float, figures.split())
        warm_python = warm_python or warm
        line = f"  {interface:10} cold {cold:5.2f} s   warm {warm:5.2f} s {megabytes:5.0f} MB"
        print(f"{line}   {warm / warm_python:.2f} times the Python call", flush=True)


def peer_seconds(given, *job):
    return float(said([sys.executable, given.peer, *job])) if given.peer else None


def bone(given, made):
    for name in ("crlm-1004", "kits00000-late", "kits00000-arterial"):
        folder = given.data / "ct" / name / "dicom"
        peer = peer_seconds(given, "ct", 474, 474, 462) if name == "kits00000-late" else None
        row(f"bone, {len(list(folder.iterdir()))} slices", "bone", folder, peer)
    said(probe("long_ct", given.data, made / "long"))
    row("bone, 2000 slices", "bone", made / "long", None)


def glioma(given, made):
    said(probe("studies", given.data, made))
    peer = peer_seconds(given, "brain", 140, 172, 140)
    for name in ("Brats18_CBICA_AQR_1", "Brats18_CBICA_AOZ_1", "TCGA-02-0047"):
        row(f"glioma, {name}", "glioma", given.data / "glioma" / name, peer)
    row("glioma, raw at 6.5 mm", "glioma", made / "raw", peer)
    row("glioma, a real head at 3 to 4 mm", "glioma", given.data / "head" / "patient01-study1", peer)
    row("glioma, 0.5 mm", "glioma", made / "fine", peer)


def paper(given, made):
    print(said(probe("paper")))


def batch(given, made):
    scan = given.data.resolve() / "ct" / "tcga-ay-4070a" / "dicom"
    for count, cores in ((30, "0"), (30, None), (300, None)):
        table = made / f"{count}.csv"
        table.write_text("".join(["case,ct\n", *(f'{n},"{scan}"\n' for n in range(count))]))
        seconds, megabytes = process([*OURS, "bone", "batch", table, "-o", "OUT"], 1, cores)
        where = "one core" if cores else "all cores"
        print(
            f"bone batch, {count:3} scans, {where:9} {seconds:6.1f} s, largest process {megabytes:.0f} MB", flush=True
        )


def panels(given, made):
    scans = [given.data / "ct" / name / "dicom" for name in ("tcga-ay-4070a", "kits00000-arterial")]
    print(said([sys.executable, HERE / "bone_panel_speed.py", *scans]))
    studies = [given.data / "glioma" / name for name in ("TCGA-02-0047", "Brats18_CBICA_AOZ_1")]
    print(said([sys.executable, HERE / "glioma_panel_speed.py", *studies]))


if __name__ == "__main__":
    sections = {section.__name__: section for section in (bone, glioma, paper, batch, panels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    arguments = parser.parse_args()
    for chosen in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            sections[chosen](arguments, Path(folder))
