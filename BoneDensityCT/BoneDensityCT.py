"""Bone density of L1-L4 from an ordinary CT."""

import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# In a package the engine lies beside this file. In a checkout it is one folder up, where Slicer does not look.
CHECKOUT = Path(__file__).resolve().parents[1]
if (CHECKOUT / "osteoglia").is_dir() and str(CHECKOUT) not in sys.path:
    sys.path.insert(0, str(CHECKOUT))

from BoneDensityCTLib.logic import BoneDensityCTLogic, EstimationLogic, LocalizationLogic, SegmentationLogic
from BoneDensityCTLib.panel import BonePanel
from BoneDensityCTLib.selftest import checkPhantom

__all__ = ["BoneDensityCTLogic", "EstimationLogic", "LocalizationLogic", "SegmentationLogic"]


class BoneDensityCT(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = "Bone Density CT"
        parent.categories = ["OsteoGlia"]
        parent.dependencies = ["Markups", "Plots", "SegmentEditor", "Segmentations", "Terminologies"]
        parent.contributors = ["The OsteoGlia project"]
        parent.helpText = (
            "Measures the bone density of L1-L4 on an ordinary CT. Choose a scan, click Run, and check the levels and "
            "masks. The numbers follow your corrections. Research use only. Not a medical device."
        )
        parent.acknowledgementText = "The models were trained on public data, which the manual's Training page credits."


class BoneDensityCTWidget(BonePanel):
    """Slicer finds the panel by this name."""


class BoneDensityCTTest(ScriptedLoadableModuleTest):
    def test_phantom(self) -> None:
        self.delayDisplay("Measuring a synthetic spine of known density")
        checkPhantom(self)
        self.delayDisplay("Test passed")
