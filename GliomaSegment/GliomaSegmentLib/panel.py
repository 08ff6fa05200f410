"""The panel: which study it shows, and keeping what it shows current."""

from typing import Any

import slicer
import vtk

from GliomaSegmentLib import cohort, steps
from GliomaSegmentLib.actions import Actions
from GliomaSegmentLib.case import Case, Sequence, Volumes, referenceOf
from GliomaSegmentLib.collectview import CollectView
from GliomaSegmentLib.display import Display
from GliomaSegmentLib.logic import GliomaSegmentLogic, settingsOf
from GliomaSegmentLib.resultsview import ResultsView
from GliomaSegmentLib.sequences import Selectors
from GliomaSegmentLib.tuningview import TuningView
from osteoglia.errors import InputError
from osteoglia.mrml.choices import ModelChoice
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.handover import Handover
from osteoglia.mrml.panel import Panel
from osteoglia.mrml.segments import EDIT_EVENTS
from osteoglia.mrml.widgets import sayWho

UPDATING = "Updating…"
OTHER_MODEL = "This outline is not from the model that is now chosen. Click Segment to use that one."


class GliomaPanel(Panel):
    REQUIREMENTS = ("onnxruntime>=1.20", "tqdm>=4.60", "threadpoolctl>=3.5")

    def connectWidgets(self) -> None:
        self.logic = GliomaSegmentLogic()
        self.volume: Node = None
        self._masks: Node = None
        self._isUnmeasured = False
        self.selectors = Selectors(self.ui, self.logic.getParameterNode, self.changed)
        self.choice = ModelChoice(self.ui.modelHolder, self.moduleName, lambda *_: self.changed())
        self.results, self.display = ResultsView(self.ui), Display(self.ui, self._onViewChosen)
        self.cases, self.tuning = CollectView(self.ui), TuningView(self)
        self.actions = Actions(self)
        self.handover = Handover(self, self.actions.exportDicom, self.actions.saveBack)
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.NodeAddedEvent, self.refreshSoon)

    def enter(self) -> None:
        super().enter()
        self.display.reclaim()
        self.attempt(self.cases.show)
        self.attempt(self.tuning.showLast)

    def cleanup(self) -> None:
        self.tuning.close()
        super().cleanup()

    @property
    def options(self) -> dict[str, Any]:
        model, device = self.choice.remembered
        return {"model": model, "device": device, "trustNames": self.ui.trustCheck.checked}

    def withdraw(self) -> None:
        if self.results.result:
            self.results.withdraw(UPDATING, isBrief=True)
            self._enable()

    def refresh(self) -> None:
        if self.isEntered:
            self.selectors.takeNewVolumes()
        self.selectors.show()
        chosen = self.selectors.chosen
        if referenceOf(chosen) is not self.volume:
            self.switchTo(referenceOf(chosen))
        case = Case.find(self.volume) if self.volume else None
        if (masks := case and case.masks) is not self._masks:
            self._masks = masks
            self.display.clear(self.volume if masks else None)
        self._watch(chosen, case)
        self.editor.edit(masks, self.volume)
        own = Sequence.find(self.volume) if self.volume else None
        sayWho(self.ui.patientLabel, own.header if own else None)
        self._isUnmeasured = False
        try:
            if not (case and masks):
                self.results.withdraw("No result yet")
            elif case.volumes != chosen:
                self.results.withdraw("No current result. The outline was made from other sequences.")
            else:
                self._showCase(case)
        except InputError:
            self.results.withdraw("No current result")
            raise
        finally:
            self._enable()

    def _showCase(self, case: Case) -> None:
        findings = steps.currentFindings(case)
        if self.hasChanged and not self.runner.busy and not self.packages.missing:
            self.hasChanged = False
            if self.problem:
                self.tell("")
            if not findings:
                self.actions.measure()
            elif self.display.lacksBrain:
                self.actions.fetchBrain()
        if findings:
            isOther = case.settings.model != settingsOf(**self.options).model
            self.results.show(findings.result, case.get("Earlier"), [OTHER_MODEL] * isOther)
            self.display.show(case, findings)
            isInCohort = cohort.isInCohort(case)
            self.handover.show(findings.result, Sequence.of(case.volume).isDicom, isInCohort, isInCohort)
        elif self.runner.busy:
            self.results.withdraw(UPDATING, isBrief=True)
        else:
            self.results.withdraw(f"No current result. {self.problem or 'Click Measure.'}")
            self._isUnmeasured = True

    def _enable(self) -> None:
        ui, isFree = self.ui, not self.packages.missing and not self.runner.busy
        ui.openButton.enabled = ui.cohortButton.enabled = isFree
        ui.segmentButton.enabled = isFree and self.volume is not None
        ui.measureButton.visible = self._isUnmeasured
        ui.editorHolder.visible = self._masks is not None
        for widget in (ui.exportButton, ui.collectButton, ui.earlierButton, ui.forgetButton, ui.checkFields):
            widget.enabled = self.results.result is not None
        self.tuning.enable()
        if self.results.result is None:
            self.handover.withdraw()

    def _watch(self, chosen: Volumes, case: Case | None) -> None:
        modified, moved = vtk.vtkCommand.ModifiedEvent, slicer.vtkMRMLTransformableNode.TransformModifiedEvent
        events: dict[Node, Any] = {self.logic.getParameterNode(): {modified: self.refreshSoon}}
        for volume in chosen.values():
            events[volume] = dict.fromkeys((modified, volume.ImageDataModifiedEvent, moved), self.changed)
        if case:
            events[case.node] = {modified: self.changed}
            if case.masks:
                events[case.masks] = dict.fromkeys((*EDIT_EVENTS, moved), self.changed)
        self.watch(events)

    def _onViewChosen(self) -> None:
        self.hasChanged = True
        self.refreshSoon()

    def switchTo(self, volume: Node) -> None:
        if self.volume:
            self.runner.cancel(self.volume)
        self.volume, self.hasChanged = volume, True
        self.ui.trustCheck.checked, self.ui.patientEdit.text = False, ""
        self.ui.changesTable.visible = False
        self.tell("")
        self.handover.forget()
        Case.showOnly(volume)
        self.display.clear(volume)
