"""The panel: which scan it shows, and keeping what it shows current."""

from typing import Any

import slicer
import vtk

from BoneDensityCTLib import steps
from BoneDensityCTLib.actions import Actions
from BoneDensityCTLib.calibration import CalibrationView
from BoneDensityCTLib.case import Case
from BoneDensityCTLib.exchange import Stage
from BoneDensityCTLib.levelsview import LevelsView, jumpTo
from BoneDensityCTLib.logic import BoneDensityCTLogic
from BoneDensityCTLib.masks import VertebraMasks
from BoneDensityCTLib.patientform import PatientForm
from BoneDensityCTLib.resultsview import ResultsView
from osteoglia.errors import InputError
from osteoglia.mrml import volumes
from osteoglia.mrml.choices import ModelChoice
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.handover import Handover
from osteoglia.mrml.panel import Panel
from osteoglia.mrml.segments import EDIT_EVENTS

UPDATING = "Updating…"


class BonePanel(Panel):
    REQUIREMENTS = ("onnxruntime>=1.20", "reportlab>=4.0", "tqdm>=4.60", "threadpoolctl>=3.5", "python-calamine>=0.12")

    def connectWidgets(self) -> None:
        self.logic = BoneDensityCTLogic()
        self.volume: Node = None
        self._shown: Node = None
        self.isDragging = False
        self._isNewlyChosen = False
        self.calibration = CalibrationView(self)
        self.actions = Actions(self)
        self.handover = Handover(self, self.actions.exportDicom, self.actions.saveBack)
        self.patient = PatientForm(self.ui, self._change)
        self.levels = LevelsView(self.ui, lambda level: self.attempt(self._chooseLevel, level))
        self.results = ResultsView(self.ui, self.actions.tick)
        self.choice = ModelChoice(self.ui.modelHolder, self.moduleName, self._chooseModel)
        self.ui.volumeSelector.connect("currentNodeChanged(vtkMRMLNode*)", self._onSelected)

    @property
    def usualChoice(self) -> dict[str, Any]:
        return dict(zip(("model", "device"), self.choice.remembered, strict=True))

    def withdraw(self) -> None:
        self.handover.withdraw()
        if self.results.findings:
            self.results.withdraw(UPDATING, keepTicks=True)
            self.levels.showSlices(None)

    def refresh(self) -> None:
        stored = self.logic.getParameterNode().GetNodeReference("Volume")
        if stored is not self.volume or stored is not self.ui.volumeSelector.currentNode():
            self._switchTo(stored)
        if self.isEntered and (shown := volumes.shownVolume()) is not self._shown:
            # Loading a scan puts it in the views, under the last one's masks and beside its numbers.
            self._shown = shown
            if shown:
                self.ui.volumeSelector.setCurrentNode(shown)
        try:
            self._showCase(self._case())
        except InputError:
            self.results.withdraw("No current result")
            self.levels.showSlices(None)
            raise
        finally:
            if self.results.findings:
                case = Case.of(self.volume)
                isInCohort = case.get("Cohort") is not None
                self.handover.show(self.results.findings.result, case.isDicom, isInCohort, case.isDicom or isInCohort)
            else:
                self.handover.withdraw()

    def _case(self) -> Case | None:
        if self.volume and not Case.find(self.volume):
            Case.of(self.volume).change(**self.usualChoice)
        return Case.of(self.volume) if self.volume else None

    def _showCase(self, case: Case | None) -> None:
        self._watch(case)
        self._enable(case)
        self.editor.edit(case and case.masks, self.volume)
        self.patient.show(case)
        self.levels.show(case)
        if case is None:
            self.results.withdraw("No result yet")
            return
        self.choice.show(case.settings.model, case.settings.device)
        if self.isDragging:
            return
        if self._isNewlyChosen:
            self._isNewlyChosen = False
            jumpTo(case)
        findings = steps.currentFindings(case)
        if self.hasChanged and not self.runner.busy:
            self._catchUp(case)
        self.levels.showSlices(findings)
        if findings:
            self.results.show(findings)
        elif case.stage < Stage.RESULT:
            self.results.withdraw("No result yet")
        elif self.runner.busy:
            self.results.withdraw(UPDATING, keepTicks=True)
        else:
            self.results.withdraw(f"No current result. {self.problem or 'Click Run.'}")

    def _catchUp(self, case: Case) -> None:
        self.hasChanged = False
        if self.problem:
            self.tell("")
        if not case.isDescribed:
            self.start(case.readHeader(self.logic.worker), [case.volume])
        elif steps.isDue(case) and not self.packages.missing:
            self.actions.followUp()

    def _enable(self, case: Case | None) -> None:
        ui, isFree = self.ui, not self.packages.missing and not self.runner.busy
        ui.openFileButton.enabled = ui.openFolderButton.enabled = ui.cohortButton.enabled = ui.pairsButton.enabled = (
            isFree
        )
        ui.insertButton.enabled = ui.phantomButton.enabled = isFree and case is not None
        ui.runButton.enabled = ui.localizeButton.enabled = isFree and case is not None
        ui.segmentButton.enabled = isFree and bool(case and case.centres)
        ui.estimateButton.enabled = isFree and bool(case and case.masks)
        ui.editorHolder.visible = bool(case and case.masks)

    def _watch(self, case: Case | None) -> None:
        nodes = filter(None, (self.logic.getParameterNode(), volumes.firstView()))
        events: dict[Node, Any] = {node: {vtk.vtkCommand.ModifiedEvent: self.refreshSoon} for node in nodes}
        if case:
            volume, points, moved = case.volume, case.centres, case.volume.TransformModifiedEvent
            events[case.node] = {vtk.vtkCommand.ModifiedEvent: self.changed}
            events[volume] = dict.fromkeys(
                (vtk.vtkCommand.ModifiedEvent, volume.ImageDataModifiedEvent, moved), self.changed
            )
            if points:
                edits = (points.PointAddedEvent, points.PointRemovedEvent, points.PointModifiedEvent, moved)
                events[points] = dict.fromkeys(edits, self.changed) | {
                    points.PointStartInteractionEvent: self._onGrabbed,
                    points.PointEndInteractionEvent: self._onDropped,
                }
            if case.masks:
                events[case.masks] = dict.fromkeys((*EDIT_EVENTS, moved), self.changed)
        self.watch(events)

    def _onSelected(self, volume: Node) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            self.refreshSoon()
        elif volume is not self.volume:
            self.logic.getParameterNode().SetNodeReferenceID("Volume", volume.GetID() if volume else None)
            self._switchTo(volume)

    def _switchTo(self, volume: Node) -> None:
        if self.volume:
            self.runner.cancel(self.volume)
        self.volume, self.isDragging, self._isNewlyChosen = volume, False, True
        self.ui.volumeSelector.setCurrentNode(volume)
        self.results.withdraw("No result yet")
        self.levels.choose(None)
        self.levels.showSlices(None)
        self.patient.show(None)
        self.handover.forget()
        self.tell("")
        Case.showOnly(volume)
        if volume:
            slicer.util.setSliceViewerLayers(background=volume, foreground=None, fit=True)
        self.changed()

    def _change(self, **settings: Any) -> None:
        if self.volume:
            self.attempt(lambda: Case.of(self.volume).change(**settings))
            self.changed()

    def _chooseModel(self, model: str | None, device: str) -> None:
        self._change(model=model, device=device)

    def _chooseLevel(self, level: str) -> None:
        self.levels.choose(level)
        if case := self._case():
            jumpTo(case, level)
            if segmentId := VertebraMasks(case).ids().get(level):
                self.editor.widget.setCurrentSegmentID(segmentId)
        self.refreshSoon()

    def _onGrabbed(self, *_: Any) -> None:
        self.isDragging = True

    def _onDropped(self, *_: Any) -> None:
        self.isDragging = False
        self.changed()
