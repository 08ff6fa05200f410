"""The panel's calibration: on a site's CT and DXA, or on a phantom's inserts."""

from typing import TYPE_CHECKING, Any

import numpy as np

from BoneDensityCTLib import steps
from BoneDensityCTLib.case import INSERTS, Case
from BoneDensityCTLib.centres import newPointList, startPlacing
from BoneDensityCTLib.exchange import Calibration, Pairing, Settings
from osteoglia.mrml.geometry import moved, toScan
from osteoglia.mrml.widgets import askFile, askFolder, askNewFolder, bulleted
from osteoglia.mrml.wording import forPanel
from osteoglia.mrml.worker import Steps

if TYPE_CHECKING:
    from BoneDensityCTLib.panel import BonePanel

JOBS = "BoneDensityCTLib.calibrationjobs"
MAKERS, DATE_ORDERS = (None, "hologic", "lunar"), (None, "dmy", "mdy")


class CalibrationView:
    def __init__(self, panel: "BonePanel") -> None:
        self.panel, self.ui, self.worker = panel, panel.ui, panel.logic.worker
        self._show(None)

    def onPairs(self) -> None:
        ui, parent = self.ui, self.panel.parent
        scans = askFolder(parent, "Folder of the CT scans")
        table = askFile(parent, "DXA table") if scans else None
        if scans and table and (output := askNewFolder(parent, "bone-model")):
            choices = MAKERS[ui.makerCombo.currentIndex], DATE_ORDERS[ui.datesCombo.currentIndex], ui.daysBox.value
            settings = Case.of(self.panel.volume).settings if self.panel.volume else Settings(**self.panel.usualChoice)
            given = Pairing(scans.resolve(), table.resolve(), *choices)
            self._start(self.worker.call(f"{JOBS}:on_pairs", given, output.resolve(), settings), [])

    def placeInsert(self) -> None:
        case = Case.of(self.panel.volume)
        if not case.linked(INSERTS):
            case.link(INSERTS, newPointList("Phantom inserts", case.volume))
        self.panel.editor.putDown()
        startPlacing(case.linked(INSERTS), f"{self.ui.densityBox.value:g}")

    def onPhantom(self) -> None:
        case = Case.of(self.panel.volume)
        if output := askNewFolder(self.panel.parent, "bone-model"):
            arguments = case.facts, _inserts(case), output.resolve(), case.settings
            self._start(steps.call(self.worker, case, f"{JOBS}:on_phantom", *arguments), [case.volume])

    def use(self) -> None:
        self.panel.choice.choose(str(self._offered), self.panel.choice.remembered[1])

    def _start(self, work: Steps[Calibration], needs: list[Any]) -> None:
        self._show(None)
        self.panel.start(work, needs, self._show)

    def _show(self, calibration: Calibration | None) -> None:
        self._offered = calibration.model if calibration else None
        self.ui.useModelButton.visible = self._offered is not None
        self.ui.calibrationText.visible = calibration is not None
        if calibration:
            place = f"The model is in {self._offered}." if self._offered else ""
            parts = forPanel(calibration.summary), bulleted(calibration.left_out), place
            self.ui.calibrationText.plainText = "\n\n".join(filter(None, parts))


def _inserts(case: Case) -> list[tuple[str, np.ndarray]]:
    node = case.linked(INSERTS)
    return [
        (node.GetNthControlPointLabel(n), moved(toScan(node, case.volume), node.GetNthControlPointPosition(n)))
        for n in range(node.GetNumberOfControlPoints() if node else 0)
        if node.GetNthControlPointPositionStatus(n) == node.PositionDefined
    ]
