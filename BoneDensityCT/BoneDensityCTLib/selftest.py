"""The check behind "Reload and Test". It needs no download, and leaves the user's scene as it was."""

from unittest import TestCase

import slicer

from BoneDensityCTLib import steps
from BoneDensityCTLib.case import Case
from BoneDensityCTLib.exchange import Settings
from BoneDensityCTLib.logic import BoneDensityCTLogic
from osteoglia.bone.levels import MEASURED

TOLERANCE_HU = 5


def checkPhantom(test: TestCase) -> None:
    logic = BoneDensityCTLogic()
    opened, marrowHu = logic.runner.run(logic.worker.call(f"{steps.JOBS}:open_phantom"))
    case = Case.of(logic.runner.run(steps.load(logic.worker, opened, Settings(age=65, sex="F", kvp=120))))
    try:
        result = logic.run(case.volume)
        test.assertEqual(result.spine.levels, list(MEASURED))
        for vertebra in result.vertebrae:
            test.assertAlmostEqual(vertebra.trabecular_hu, marrowHu, delta=TOLERANCE_HU)
        test.assertEqual(case.masks.GetSegmentation().GetNumberOfSegments(), len(MEASURED))
        test.assertEqual(logic.run(case.volume, exclude=["L4"]).spine.levels, list(MEASURED[:3]))
    finally:
        for node in (*case.outputs, case.volume, case.node):
            slicer.mrmlScene.RemoveNode(node)
