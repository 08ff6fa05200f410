"""The check behind "Reload and Test". It needs no download, and leaves the user's scene as it was."""

import math
from unittest import TestCase

import slicer

from GliomaSegmentLib import steps
from GliomaSegmentLib.case import Case, Sequence
from GliomaSegmentLib.logic import GliomaSegmentLogic
from osteoglia.mrml.segments import segmentsOf, writeMask

TOLERANCE = 0.05
MODEL_TOLERANCE = 0.5
"""A ball is no glioma, so this shows only that the networks run and see it."""


def checkPhantom(test: TestCase) -> None:
    logic = GliomaSegmentLogic()
    opened, ball, radiusMm = logic.runner.run(logic.worker.call("GliomaSegmentLib.phantom:open_phantom"))
    study, ml = logic.runner.run(steps.load(logic.worker, opened)), 4 / 3 * math.pi * radiusMm**3 / 1000
    case = Case.of(study["flair"])
    try:
        test.assertAlmostEqual(logic.run(study, trustNames=True)["volumes_ml"]["whole"], ml, delta=MODEL_TOLERANCE * ml)
        (segmentId,) = segmentsOf(case.masks)
        writeMask(case.masks, segmentId, ball, case.volume)
        result = logic.measure(study)
        test.assertAlmostEqual(result["volumes_ml"]["whole"], ml, delta=TOLERANCE * ml)
        test.assertAlmostEqual(result["diameters"]["whole"]["longest_mm"] / 2, radiusMm, delta=TOLERANCE * radiusMm)
        test.assertIsNone(result["volumes_ml"]["core"])
    finally:
        for node in (*case.outputs, Sequence.of(case.volume).node, case.volume, case.node):
            slicer.mrmlScene.RemoveNode(node)
