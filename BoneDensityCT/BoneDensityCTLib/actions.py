"""What the panel's buttons do."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer

from BoneDensityCTLib import cohort, steps
from BoneDensityCTLib.case import Case
from BoneDensityCTLib.centres import CentrePoints
from BoneDensityCTLib.exchange import Settings, Stage
from BoneDensityCTLib.levelsview import jumpTo
from BoneDensityCTLib.logic import StageLogic
from BoneDensityCTLib.masks import VertebraMasks
from osteoglia.bone.result import Vertebra
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.handover import savedBack
from osteoglia.mrml.widgets import askFile, askFolder, askNewFolder
from osteoglia.mrml.worker import Steps

if TYPE_CHECKING:
    from BoneDensityCTLib.panel import BonePanel


class Actions:
    def __init__(self, panel: "BonePanel") -> None:
        self.panel, self.logic = panel, panel.logic
        for name, action in {
            "openFile": lambda: self._open(askFile(panel.parent, "CT file")),
            "openFolder": lambda: self._open(askFolder(panel.parent, "DICOM folder")),
            "run": lambda: self._run(self.logic),
            "localize": self._localize,
            "shiftUp": lambda: self.logic.localization.shift(self.case.volume, 1),
            "shiftDown": lambda: self.logic.localization.shift(self.case.volume, -1),
            "place": self._place,
            "segment": self._segment,
            "estimate": lambda: self._run(self.logic.estimation),
            "report": self._report,
            "training": self._training,
            "cohort": self._openCohortCase,
            "pairs": panel.calibration.onPairs,
            "insert": panel.calibration.placeInsert,
            "phantom": panel.calibration.onPhantom,
            "useModel": panel.calibration.use,
        }.items():
            getattr(panel.ui, f"{name}Button").connect("clicked()", lambda action=action: panel.attempt(action))

    @property
    def case(self) -> Case:
        return Case.of(self.panel.volume)

    def tick(self, vertebra: Vertebra, isTicked: bool) -> None:
        settings, level = self.case.settings, vertebra.level
        exclude, include = set(settings.exclude) - {level}, set(settings.include) - {level}
        finding = vertebra.overruled or vertebra.exclusion
        hasFinding = finding is not None and finding.code != "user"
        if isTicked == hasFinding:
            (include if isTicked else exclude).add(level)
        self.case.store(replace(settings, exclude=tuple(sorted(exclude)), include=tuple(sorted(include))))

    def followUp(self) -> None:
        """Take the case as far as it was before the correction."""
        case = self.case
        if case.stage < Stage.MASKS:
            return
        self._settleEdits()
        self._start(steps.update(self.logic.worker, case, case.stage))

    def exportDicom(self) -> None:
        handover = self.panel.handover
        if places := handover.askForDicom(self.case, "bone-density"):
            work = steps.export(self.logic.worker, self.case, *places, handover.reviewed)
            self._start(work, lambda _: self.panel.tell(f"The report and the DICOM files are in {places[0]}."))

    def saveBack(self) -> None:
        work = cohort.saveBack(self.logic.worker, self.case, self.panel.handover.reviewed)
        self._start(work, lambda wasReviewed: self.panel.tell(savedBack(wasReviewed)))

    def _openCohortCase(self) -> None:
        def onOpened(volume: Node) -> None:
            self.panel.ui.volumeSelector.setCurrentNode(volume)
            self._run(self.logic)

        if folder := askFolder(self.panel.parent, "The case's folder, under cases in the batch's output"):
            self.panel.start(cohort.openCase(self.logic.worker, folder, self.panel.usualChoice["device"]), [], onOpened)

    def _settleEdits(self) -> None:
        masks = VertebraMasks(self.case)
        for level in masks.leftBehind():
            question = (
                f"The point of {level} has changed, and its mask was edited by hand.\n\n"
                "Replace the mask with an automatic one? Your edits to it would be lost."
            )
            (masks.giveUp if slicer.util.confirmYesNoDisplay(question) else masks.keep)([level])

    def _start(self, work: Steps[Any], onDone: Any = None) -> None:
        self.panel.start(work, [self.case.volume, *self.case.outputs], onDone)

    def _open(self, path: Path | None) -> None:
        if path:
            work = steps.openScan(self.logic.worker, path, None, None, Settings(**self.panel.usualChoice))
            self.panel.start(work, [], self.panel.ui.volumeSelector.setCurrentNode)

    def _run(self, logic: StageLogic) -> None:
        case = self.case
        self.panel.isDragging = False
        if logic is not self.logic.localization:
            self._settleEdits()
        mayJump = not case.centres or logic is self.logic.localization
        self._start(logic.steps(case), (lambda _: jumpTo(case)) if mayJump else None)

    def _localize(self) -> None:
        question = "Find the levels again? Your corrections to the points would be lost."
        points = CentrePoints(self.case)
        if not (points.arePlaced and points.own()) or slicer.util.confirmYesNoDisplay(question):
            self._run(self.logic.localization)

    def _segment(self) -> None:
        if edited := ", ".join(VertebraMasks(self.case).edited()):
            if not slicer.util.confirmYesNoDisplay(f"Make all masks again? Your edits to {edited} would be lost."):
                return
            self.logic.segmentation.discardEdits(self.case.volume)
        self._run(self.logic.segmentation)

    def _place(self) -> None:
        self.panel.editor.putDown()
        CentrePoints(self.case).startPlacing(self.panel.levels.toPlace)

    def _report(self) -> None:
        if folder := askNewFolder(self.panel.parent, "bone-density"):
            work = steps.export(self.logic.worker, self.case, folder)
            self._start(work, lambda _: self.panel.tell(f"The report is in {folder}."))

    def _training(self) -> None:
        if folder := askFolder(self.panel.parent, "Folder of training data"):
            work = steps.addToTraining(self.logic.worker, self.case, folder)
            self._start(work, lambda name: self.panel.tell(f"The scan, its points and its masks were added as {name}."))
