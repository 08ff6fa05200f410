# Slicer --no-main-window --python-script bone_headless.py CT OUTPUT
import sys

import slicer

from BoneDensityCT import BoneDensityCTLogic
from osteoglia.errors import InputError

try:
    logic = BoneDensityCTLogic()
    ct = logic.open(sys.argv[1])
    print(logic.run(ct).screening.category)
    logic.export(ct, sys.argv[2])
except InputError as refusal:
    print(refusal, file=sys.stderr)
    slicer.util.exit(2)
else:
    slicer.util.exit(0)
