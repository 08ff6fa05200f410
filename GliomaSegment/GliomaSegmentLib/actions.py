"""What the panel's buttons do."""

from typing import TYPE_CHECKING, Any

import slicer

from GliomaSegmentLib import cohort, steps
from GliomaSegmentLib.case import Case, Sequence, Volumes, referenceOf
from GliomaSegmentLib.exchange import Settings
from GliomaSegmentLib.logic import settingsOf
from GliomaSegmentLib.masks import TumourMasks
from osteoglia.glioma.followup import read_earlier
from osteoglia.mrml.cohorts import Link
from osteoglia.mrml.handover import savedBack
from osteoglia.mrml.widgets import askFile, askFolder, askNewFolder
from osteoglia.mrml.worker import Steps

if TYPE_CHECKING:
    from GliomaSegmentLib.panel import GliomaPanel


class Actions:
    def __init__(self, panel: "GliomaPanel") -> None:
        self.panel, self.logic = panel, panel.logic
        for name, action in {
            "open": self._open,
            "cohort": self._openCohortCase,
            "segment": self._segment,
            "measure": self.measure,
            "export": self._export,
            "earlier": self._earlier,
            "forget": lambda: self.case.set("Earlier", None),
            "collect": self._collect,
            "folder": self._chooseFolder,
            "remove": panel.cases.remove,
            "tune": panel.tuning.start,
            "tuneCancel": self.logic.fineTuning.cancel,
            "adopt": panel.tuning.adopt,
            "drop": panel.tuning.drop,
        }.items():
            getattr(panel.ui, f"{name}Button").connect("clicked()", lambda action=action: panel.attempt(action))

    @property
    def case(self) -> Case:
        return Case.of(self.panel.volume)

    def measure(self) -> None:
        self._start(steps.measure(self.logic.worker, self.case))

    def fetchBrain(self) -> None:
        case, display = self.case, self.panel.display
        work = steps.call(self.logic.worker, case.volumes, case.settings, f"{steps.JOBS}:check")
        self._start(work, lambda preparation: display.showBrain(preparation.brain, case.volume))

    def exportDicom(self) -> None:
        if places := self.panel.handover.askForDicom(Sequence.of(self.case.volume), "glioma"):
            work = steps.export(self.logic.worker, self.case, *places)
            self._start(work, lambda _: self.panel.tell(f"The result and the DICOM files are in {places[0]}."))

    def saveBack(self) -> None:
        work = cohort.saveBack(self.logic.worker, self.case, self.panel.handover.reviewed)
        self._start(work, lambda wasReviewed: self.panel.tell(savedBack(wasReviewed)))

    def _openCohortCase(self) -> None:
        def onOpened(opened: tuple[Volumes, Settings, Link]) -> None:
            volumes, settings, _ = opened
            self.panel.selectors.choose(volumes)
            self.panel.switchTo(referenceOf(volumes))
            self.panel.ui.trustCheck.checked = settings.trust_names
            self._start(cohort.outline(self.logic.worker, *opened))

        if folder := askFolder(self.panel.parent, "The case's folder, under cases in the batch's output"):
            self.panel.start(cohort.openCase(self.logic.worker, folder, self.panel.options["device"]), [], onOpened)

    def _start(self, work: Steps[Any], onDone: Any = None) -> None:
        self.panel.start(work, list(self.panel.selectors.chosen.values()), onDone)

    def _open(self) -> None:
        if folder := askFolder(self.panel.parent, "Folder of one study"):
            work = steps.openStudy(self.logic.worker, folder, settingsOf(**self.panel.options))
            self.panel.start(work, [], self.panel.selectors.choose)

    def _segment(self) -> None:
        panel, case, chosen = self.panel, self.case, self.panel.selectors.chosen
        question = "Segment again? Your edits to the outline would be lost."
        if not TumourMasks(case).areEdited or slicer.util.confirmYesNoDisplay(question):
            panel.editor.putDown()
            self._start(self.logic.steps(chosen, discardEdits=True, **panel.options))
        elif case.volumes.keys() == case.get("Origin")["marks"].keys():
            panel.selectors.choose(case.volumes)
        else:  # One of its sequences was deleted, and may since have been loaded again.
            case.use(chosen, case.settings)

    def _export(self) -> None:
        if folder := askNewFolder(self.panel.parent, "glioma"):
            work = steps.export(self.logic.worker, self.case, folder)
            self._start(work, lambda _: self.panel.tell(f"The result is in {folder}."))

    def _earlier(self) -> None:
        if path := askFile(self.panel.parent, "The result.json of this patient's earlier study"):
            self.case.set("Earlier", read_earlier(path))

    def _collect(self) -> None:
        def onAdded(name: str) -> None:
            self.panel.tell(f"The case is in the training folder as {name}.")
            self.panel.cases.show(name)

        folder, patientId = self.panel.cases.folder, self.panel.ui.patientEdit.text
        self._start(steps.addToTraining(self.logic.worker, self.case, folder, patientId), onAdded)

    def _chooseFolder(self) -> None:
        self.panel.cases.chooseFolder()
        self.panel.tuning.showLast()
