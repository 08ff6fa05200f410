"""The panel's results: the sentences, the table with its ticks, and the plot."""

from collections.abc import Callable
from typing import Any

import qt

from BoneDensityCTLib.exchange import Findings
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.result import Vertebra
from osteoglia.mrml.plots import Plot
from osteoglia.mrml.widgets import bulleted, fillTable, quietly, say

NUMBERS = 6
HU, G_CM2 = "HU", "g/cm\xb2"


class ResultsView:
    def __init__(self, ui: Any, onTick: Callable[[Vertebra, bool], None]) -> None:
        self.ui, self._onTick = ui, onTick
        self.findings: Findings | None = None
        self._ticks: dict[str, Vertebra] = {}
        self._plot, self._unit = Plot("Bone density by age"), ""
        ui.resultsTable.connect("cellChanged(int,int)", self._onCell)
        ui.plotHuButton.connect("clicked()", lambda: self._showPlot(HU))
        ui.plotBmdButton.connect("clicked()", lambda: self._showPlot(G_CM2))
        self.withdraw("No result yet")

    def withdraw(self, why: str, keepTicks: bool = False) -> None:
        """The layout stays still while the numbers are away for a moment, so that the next tick can be clicked."""
        ui = self.ui
        ui.headlineLabel.text = why
        if self.findings is None and keepTicks:
            return
        self.findings = None
        for label in (ui.screeningLabel, ui.spineLabel, ui.warningsLabel, ui.basisLabel):
            label.minimumHeight = label.height if keepTicks and label.text else 0
            label.text = ""
        self._ticks = self._ticks if keepTicks else {}
        self._fill({level: [level, *[""] * (NUMBERS + 1)] for level in (*MEASURED, "Total")})

    def show(self, findings: Findings) -> None:
        if findings is self.findings:
            return
        ui, self.findings = self.ui, findings
        ui.headlineLabel.text = findings.headline
        for label, text in (
            (ui.screeningLabel, findings.screening),
            (ui.spineLabel, findings.spine),
            (ui.warningsLabel, bulleted(findings.warnings)),
            (ui.basisLabel, findings.basis),
        ):
            label.minimumHeight = 0
            say(label, text)
        self._ticks = {v.level: v for v in findings.result.vertebrae if v.bmd_g_cm2 is not None}
        self._fill(findings.rows)
        with quietly(ui.resultsTable):
            for level, vertebra in self._ticks.items():
                state = qt.Qt.Checked if vertebra.included else qt.Qt.Unchecked
                ui.resultsTable.item(MEASURED.index(level), 0).setCheckState(state)

    def _fill(self, rows: dict[str, list[str]]) -> None:
        ui, table = self.ui, self.ui.resultsTable
        with quietly(table):
            fillTable(table, list(rows.values()))
            for row, level in enumerate(MEASURED):
                item, flags = table.item(row, 0), qt.Qt.ItemIsEnabled | qt.Qt.ItemIsSelectable
                item.setFlags(flags | qt.Qt.ItemIsUserCheckable if level in self._ticks else flags)
                if level not in self._ticks:
                    item.setCheckState(qt.Qt.Unchecked)
        plots = self.findings.plots if self.findings else {}
        ui.plotHuButton.enabled, ui.plotBmdButton.enabled = HU in plots, G_CM2 in plots
        ui.reportButton.enabled = ui.trainingButton.enabled = self.findings is not None
        self._draw()

    def _onCell(self, row: int) -> None:
        isTicked = self.ui.resultsTable.item(row, 0).checkState() == qt.Qt.Checked
        self._onTick(self._ticks[MEASURED[row]], isTicked)

    def _showPlot(self, unit: str) -> None:
        self._unit = unit
        self._draw()
        self._plot.show()

    def _draw(self) -> None:
        if self.findings and self._unit in self.findings.plots:
            title, curves = self.findings.plots[self._unit]
            self._plot.draw(title, "Age in years", self._unit, curves)
        else:
            self._plot.clear()
