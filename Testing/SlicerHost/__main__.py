"""`python -m SlicerHost MODULE_FOLDER SCRIPT [ARGUMENT ...]` stands for `Slicer --no-main-window --python-script`."""

import runpy
import sys
from pathlib import Path

import slicer

from SlicerHost import faults
from SlicerHost.application import application

application().load(Path(sys.argv[1]).resolve())
slicer.util.exit = lambda status=0: sys.exit("\n".join(faults.take()) or status)
sys.argv = sys.argv[2:]
try:
    runpy.run_path(sys.argv[0], {"slicer": slicer}, "__main__")
finally:
    sys.excepthook = sys.__excepthook__
sys.exit("The script did not call slicer.util.exit(), so Slicer would never have ended.")
