"""The site's training folder in the panel: choosing it, listing its cases, and removing one."""

from pathlib import Path
from typing import Any

import qt
import slicer

from osteoglia.errors import InputError
from osteoglia.glioma import collection
from osteoglia.glioma.regions import TITLES
from osteoglia.mrml.widgets import askFolder, fillTable

SETTING = "OsteoGlia/GliomaSegment/TrainingFolder"
MOST_ROWS = 6


class CollectView:
    def __init__(self, ui: Any) -> None:
        self.ui = ui
        self.names: list[str] = []

    @property
    def folder(self) -> Path:
        """By default in the user's home, which no upgrade of Slicer or of the extension touches."""
        return Path(qt.QSettings().value(SETTING) or Path.home() / "OsteoGlia" / "glioma")

    def chooseFolder(self) -> None:
        if folder := askFolder(self.ui.casesTable, "Training folder"):
            qt.QSettings().setValue(SETTING, str(folder))
            self.show()

    def show(self, chosen: str | None = None) -> None:
        table, rows = self.ui.casesTable, []
        try:
            rows = collection.listed(self.folder)[::-1]
        finally:
            self.names = [row["case"] for row in rows]
            patients = {row.get("patient") or row["case"] for row in rows}
            self.ui.folderLabel.text = f"Cases: {len(rows)}, patients: {len(patients)}, in {self.folder}"
            fillTable(table, [_cells(row) for row in rows], MOST_ROWS)
            table.setCurrentCell(*((self.names.index(chosen), 0) if chosen in self.names else (-1, -1)))

    def remove(self) -> None:
        if (row := self.ui.casesTable.currentRow()) < 0:
            raise InputError("No case is chosen. Click one in the list.")
        question = f"Delete {self.names[row]} from the training folder? Models that have learnt from it stay."
        if slicer.util.confirmYesNoDisplay(question):
            collection.remove(self.folder, self.names[row])
            self.show()


def _cells(row: dict[str, str]) -> list[str]:
    sequences = " ".join(TITLES.get(name, name) for name in row.get("sequences", "").split())
    return [row["case"], *(row.get(column, "") for column in ("added", "tumour_ml", "edited")), sequences]
