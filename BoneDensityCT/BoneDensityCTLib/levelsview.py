"""The panel's list of levels, and taking the views to them."""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from BoneDensityCTLib.case import Case
from BoneDensityCTLib.centres import CentrePoints, isSamePlace, measuredOnly
from BoneDensityCTLib.exchange import Findings
from BoneDensityCTLib.masks import VertebraMasks
from osteoglia.bone.levels import MEASURED
from osteoglia.mrml.widgets import fillTable, quietly

FIELD_OF_VIEW_MM = 300


class LevelsView:
    def __init__(self, ui: Any, onChosen: Callable[[str], None]) -> None:
        self.ui = ui
        self._onChosen = onChosen
        for table in (ui.levelsTable, ui.resultsTable):
            table.connect("cellClicked(int,int)", self._onRow)
        ui.levelsTable.connect("itemSelectionChanged()", lambda: self._onRow(ui.levelsTable.currentRow()))

    def _onRow(self, row: int) -> None:
        if 0 <= row < len(MEASURED):
            self._onChosen(MEASURED[row])

    @property
    def chosen(self) -> str | None:
        row = self.ui.levelsTable.currentRow()
        return MEASURED[row] if row >= 0 else None

    def choose(self, level: str | None) -> None:
        with quietly(self.ui.levelsTable):
            self.ui.levelsTable.setCurrentCell(*((MEASURED.index(level), 0) if level else (-1, -1)))

    def show(self, case: Case | None) -> None:
        rows, points = [[level, "", ""] for level in MEASURED], {}
        if case and case.centres:
            points, found, masks = CentrePoints(case).own(), case.get("Found", {}), VertebraMasks(case)
            edited, there = masks.edited(), masks.read()
            for row, level in zip(rows, MEASURED, strict=True):
                isFound = isSamePlace(points.get(level), found.get(level))
                row[1] = "missing" if level not in points else "found" if isFound else "corrected"
                row[2] = "none" if not there.get(level) else "edited by hand" if level in edited else "automatic"
        fillTable(self.ui.levelsTable, rows)
        self.missing = [level for level in MEASURED if level not in points]
        self.ui.placeButton.text = f"Place {self.toPlace}" if self.missing else "Place"
        self.ui.placeButton.enabled = bool(case and self.missing)
        self.ui.shiftUpButton.enabled = self.ui.shiftDownButton.enabled = bool(points)

    @property
    def toPlace(self) -> str:
        return self.chosen if self.chosen in self.missing else self.missing[0]

    def showSlices(self, findings: Findings | None) -> None:
        png = findings.slices.get(self.chosen or "") if findings else None
        text = "" if self.chosen or not findings else "Choose a level to see its four slices."
        if png:
            text = f"The four slices of {self.chosen} that give its g/cm\xb2, from the top down:<br>"
            text += f'<img src="data:image/png;base64,{base64.b64encode(png).decode()}">'
        self.ui.slicesLabel.text = text


def jumpTo(case: Case, level: str | None = None) -> None:
    """To a level; or, zooming in on the spine, to the one nearest the middle."""
    points = measuredOnly(CentrePoints(case).inWorld())
    if level is None and points:
        for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            width, height, depth = view.GetFieldOfView()
            scale = FIELD_OF_VIEW_MM / min(width, height)
            view.SetFieldOfView(width * scale, height * scale, depth)
        middle = np.mean(list(points.values()), 0)
        level = min(points, key=lambda name: np.linalg.norm(points[name] - middle))
    if level in points:
        slicer.modules.markups.logic().JumpSlicesToLocation(*points[level].tolist(), True)
