# Slicer --no-main-window --python-script glioma_headless.py STUDY OUTPUT
import sys

import slicer

from GliomaSegment import GliomaSegmentLogic
from osteoglia.errors import InputError

try:
    logic = GliomaSegmentLogic()
    study = logic.open(sys.argv[1])
    print(logic.run(study)["volumes_ml"]["whole"], "mL")
    logic.export(study, sys.argv[2])
except InputError as refusal:
    print(refusal, file=sys.stderr)
    slicer.util.exit(2)
else:
    slicer.util.exit(0)
