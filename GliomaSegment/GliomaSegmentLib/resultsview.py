"""The panel's volumes and diameters, and their change since an earlier result."""

from typing import Any

from osteoglia.glioma.followup import Fields, follow_up
from osteoglia.glioma.regions import REGION_TITLES, REGIONS, TITLES
from osteoglia.mrml.widgets import bulleted, fillTable, say

UNJUDGED = "cannot be judged"


class ResultsView:
    def __init__(self, ui: Any) -> None:
        self.ui = ui
        self.result: Fields | None = None
        self.withdraw("No result yet")

    def withdraw(self, why: str, isBrief: bool = False) -> None:
        """The layout stays still while the numbers are away for a moment, so that the editor does not jump."""
        ui, wasShown = self.ui, self.result is not None
        self.result, ui.headlineLabel.text = None, why
        if isBrief and not wasShown:
            return
        for label in (ui.warningsLabel, ui.basisLabel, ui.cautionsLabel):
            label.minimumHeight = label.height if isBrief and label.text else 0
            label.text = ""
            label.visible = label.minimumHeight > 0
        for table in (ui.resultsTable, ui.changesTable):
            fillTable(table, [[REGION_TITLES[region], *[""] * (table.columnCount - 1)] for region in REGIONS])

    def show(self, result: Fields, earlier: Fields | None, notes: list[str]) -> None:
        ui, self.result = self.ui, result
        ui.warningsLabel.minimumHeight = ui.basisLabel.minimumHeight = ui.cautionsLabel.minimumHeight = 0
        outline = "Edited outline" if result["corrected"] else "Automatic outline"
        ui.headlineLabel.text = f"{outline}: NEEDS REVIEW" if result["needs_review"] else outline
        fillTable(ui.resultsTable, [_row(result, region) for region in REGIONS])
        say(ui.warningsLabel, bulleted([*notes, *result["warnings"]]))
        steps = "; ".join(_steps(name, record) for name, record in result["sequences"].items())
        say(ui.basisLabel, f"{steps}. Brain {result['brain_ml']:.0f} mL.\n{result['scope']} {result['use']}")
        ui.changesTable.visible = earlier is not None
        say(ui.cautionsLabel, "")
        if earlier:
            followUp, rows = follow_up(earlier, result), []
            for region, change in followUp.changes.items():
                text = UNJUDGED if change.ml is None else f"{change.ml:+.1f} mL"
                text += "" if change.percent is None else f" ({change.percent:+.0f}%)"
                rows.append([REGION_TITLES[region], _ml(change.earlier_ml), _ml(change.later_ml), text])
            fillTable(ui.changesTable, rows)
            say(ui.cautionsLabel, bulleted(followUp.cautions))


def _ml(ml: float | None) -> str:
    return "-" if ml is None else f"{ml:.1f}"


def _row(result: Fields, region: str) -> list[str]:
    ml, across = result["volumes_ml"][region], result["diameters"][region]
    size = "{longest_mm:.0f} \xd7 {perpendicular_mm:.0f}, {plane}".format(**across) if across else ""
    return [REGION_TITLES[region], _ml(ml), UNJUDGED if ml is None else size]


def _steps(name: str, record: Fields) -> str:
    steps = [f"{TITLES[name]} {record['slice_mm']:g} mm", *["skull removed"] * record["had_skull"]]
    return ", ".join(steps + [f"moved {record['moved_mm']:g} mm"] * bool(record["moved_mm"]))
