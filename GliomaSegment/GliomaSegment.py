"""Glioma volumes from MRI, and a site's own model from its corrections."""

import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# In a package the engine lies beside this file. In a checkout it is one folder up, where Slicer does not look.
CHECKOUT = Path(__file__).resolve().parents[1]
if (CHECKOUT / "osteoglia").is_dir() and str(CHECKOUT) not in sys.path:
    sys.path.insert(0, str(CHECKOUT))

from GliomaSegmentLib.logic import FineTuningLogic, GliomaSegmentLogic, PreparationLogic, SegmentationLogic
from GliomaSegmentLib.panel import GliomaPanel
from GliomaSegmentLib.selftest import checkPhantom

__all__ = ["FineTuningLogic", "GliomaSegmentLogic", "PreparationLogic", "SegmentationLogic"]


class GliomaSegment(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = "Glioma Segment"
        parent.categories = ["OsteoGlia"]
        parent.dependencies = ["Markups", "Plots", "SegmentEditor", "Segmentations", "Terminologies"]
        parent.contributors = ["The OsteoGlia project"]
        parent.helpText = (
            "Outlines and measures an adult glioma before surgery. Load the sequences, click Segment, and correct the "
            "outline. Collect corrected cases to tune the model to your site. Research use only. Not a medical device."
        )
        parent.acknowledgementText = "The models were trained on public data, which the manual credits."


class GliomaSegmentWidget(GliomaPanel):
    """Slicer finds the panel by this name."""


class GliomaSegmentTest(ScriptedLoadableModuleTest):
    def test_phantom(self) -> None:
        self.delayDisplay("Measuring a ball of known size in a synthetic brain")
        checkPhantom(self)
        self.delayDisplay("Test passed")
