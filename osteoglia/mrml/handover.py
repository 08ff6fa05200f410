"""The buttons that pass a result on, to the PACS or back to its cohort, and the tick that says it was reviewed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from osteoglia.mrml.described import Described
from osteoglia.mrml.panel import Panel
from osteoglia.mrml.widgets import askFolder, askNewFolder, loadPart, quietly


class Handover:
    def __init__(self, panel: Panel, onDicom: Callable[[], None], onSaveBack: Callable[[], None]) -> None:
        self._holder, self._result = panel.ui.handoverHolder, None
        self.reviewed: Any = None
        """The result that was ticked. The tick lapses when another is shown."""
        self.ui = loadPart("Handover", self._holder)
        self.ui.reviewedCheck.connect("toggled(bool)", self._onTicked)
        self.ui.dicomButton.connect("clicked()", lambda: panel.attempt(onDicom))
        self.ui.saveBackButton.connect("clicked()", lambda: panel.attempt(onSaveBack))
        self.withdraw()

    def show(self, result: Any, isDicom: bool, isInCohort: bool, isTickUsed: bool) -> None:
        ui, self._result = self.ui, result
        if result != self.reviewed:
            self.reviewed = None
        with quietly(ui.reviewedCheck):
            ui.reviewedCheck.checked = self.reviewed is not None
        ui.reviewedCheck.enabled, ui.dicomButton.enabled, ui.saveBackButton.enabled = isTickUsed, isDicom, isInCohort

    def withdraw(self) -> None:
        ui = self.ui
        ui.reviewedCheck.enabled = ui.dicomButton.enabled = ui.saveBackButton.enabled = False

    def forget(self) -> None:
        self.show(None, False, False, False)

    def askForDicom(self, scan: Described, stem: str) -> tuple[Path, tuple[Path, ...]] | None:
        """The folder to write, and where the scan's own files are. A reopened scene does not know that."""
        source = scan.source
        if not source:
            if not (place := askFolder(self._holder, "The folder that holds this scan's DICOM files")):
                return None
            source = (place,)
        folder = askNewFolder(self._holder, stem)
        return (folder, source) if folder else None

    def _onTicked(self, isOn: bool) -> None:
        self.reviewed = self._result if isOn else None


def savedBack(wasReviewed: bool) -> str:
    return f"Saved{' as reviewed' * wasReviewed}. Run the batch again to bring it into the table."
