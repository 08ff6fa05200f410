"""Building the package, and running a script in a new host as `Slicer --no-main-window --python-script` would."""

import os
import subprocess
import sys
from pathlib import Path

from SlicerHost.application import CHECKOUT

HERE = Path(__file__).parent


def build_package(folder):
    command = ["cmake", "-S", CHECKOUT, "-B", folder, f"-DSlicer_DIR={HERE / 'cmake'}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder / "package"


def run_script(module_folder, script, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "SlicerHost", module_folder, script, *arguments],
        cwd=HERE.parent,
        env=os.environ | {"PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
