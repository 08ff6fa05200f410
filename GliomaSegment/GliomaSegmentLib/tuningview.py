"""Fine-tuning in the panel: its progress and plot, the comparison that it ends with, and adopting its model."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import slicer

from osteoglia.errors import InputError
from osteoglia.glioma import collection
from osteoglia.glioma.regions import REGION_TITLES, REGIONS
from osteoglia.glioma.schemes import DEFAULT_SCHEME, SCHEMES
from osteoglia.models.card import Card
from osteoglia.mrml.messages import Curve, Progress
from osteoglia.mrml.plots import Plot
from osteoglia.mrml.pytorch import ensureTraining
from osteoglia.mrml.runner import Cancelled
from osteoglia.mrml.widgets import fillTable, say, showProgress
from osteoglia.mrml.wording import forPanel

if TYPE_CHECKING:
    from GliomaSegmentLib.panel import GliomaPanel

LOSS_COLOUR = (0.12, 0.31, 0.47)


class TuningView:
    def __init__(self, panel: "GliomaPanel") -> None:
        self.panel, self.ui, self.logic = panel, panel.ui, panel.logic.fineTuning
        self._plot = Plot("Fine-tuning")
        self._losses: list[Progress] = []
        self._tuned: tuple[Path, dict[str, Any]] | None = None
        self.ui.schemeCombo.addItems(list(SCHEMES))
        self.ui.schemeCombo.currentIndex = list(SCHEMES).index(DEFAULT_SCHEME)
        self.logic.runner.listeners.append(self._onRunner)
        self._onRunner()
        say(self.ui.tuneErrorLabel, "")

    def close(self) -> None:
        self.logic.runner.listeners.remove(self._onRunner)
        self.logic.runner.release()

    def start(self) -> None:
        say(self.ui.tuneErrorLabel, "")
        try:
            if not ensureTraining():
                return
        except InputError as refusal:
            self._onError(refusal)
            return
        self._losses = []
        self._draw()
        self._plot.show()
        scheme, effort = self.ui.schemeCombo.currentText, self.ui.effortBox.value
        folder, options = self.panel.cases.folder, self.panel.options
        self.logic.start(folder, lambda _: self.showLast(), self._onError, scheme=scheme, effort=effort, **options)
        self.showLast()

    def showLast(self) -> None:
        """From the card of the folder's latest model, so it is there after a restart too."""
        ui, self._tuned = self.ui, None
        folder = None if self.logic.runner.busy else collection.last_model(self.panel.cases.folder)
        say(ui.verdictLabel, "")
        ui.comparisonTable.visible = False
        if folder and "pairs" in (scores := Card.read(folder).scores):
            self._tuned = folder, scores
            fillTable(ui.comparisonTable, [_row(scores["pairs"], region) for region in REGIONS])
            ui.comparisonTable.visible = True
            interval = " (95% interval {:+.3f} to {:+.3f})".format(*scores["interval"]) if scores["interval"] else ""
            change = f"Mean change in Dice {scores['gain']:+.3f}{interval}"
            say(ui.verdictLabel, f"{folder.name}: {scores['verdict']}. {change}. {scores['recommendation']}")
        self.enable()

    def enable(self) -> None:
        ui, isFree, model = self.ui, not self.logic.runner.busy, self.panel.choice.remembered[0]
        ui.tuneButton.enabled = isFree and not self.panel.packages.missing
        ui.folderButton.enabled = ui.removeButton.enabled = ui.schemeCombo.enabled = ui.effortBox.enabled = isFree
        ui.adoptButton.enabled = self._tuned is not None and str(self._tuned[0]) != model
        ui.dropButton.enabled = model is not None

    def adopt(self) -> None:
        assert self._tuned is not None
        folder, scores = self._tuned
        question = f"{scores['recommendation']}\n\nUse the tuned model all the same?"
        if scores["verdict"] == "better" or slicer.util.confirmYesNoDisplay(question):
            self.panel.choice.choose(str(folder), self.panel.choice.remembered[1])

    def drop(self) -> None:
        self.panel.choice.choose(None, self.panel.choice.remembered[1])

    def _onError(self, error: Exception) -> None:
        stopped = "Cancelled. Start resumes the run, if the cases and settings are the same."
        say(self.ui.tuneErrorLabel, stopped if isinstance(error, Cancelled) else forPanel(str(error)))
        self.showLast()

    def _onRunner(self) -> None:
        ui, progress = self.ui, self.logic.runner.progress
        showProgress(self.logic.runner, ui.tuneProgressLabel, ui.tuneProgressBar, ui.tuneCancelButton)
        if progress and progress.detail is not None and progress not in self._losses[-1:]:
            self._losses.append(progress)
            self._draw()

    def _draw(self) -> None:
        done, losses = [100 * (step.share or 0) for step in self._losses], [step.detail for step in self._losses]
        curves = [Curve("Training loss", done, losses, LOSS_COLOUR)] if losses else []
        self._plot.draw("One run for each held-out third of the patients", "Per cent done", "Loss", curves)


def _row(pairs: list[dict[str, Any]], region: str) -> list[str]:
    scored = [pair for pair in pairs if region in pair["base"]]
    means = [f"{fmean(pair[model][region] for pair in scored):.3f}" if scored else "-" for model in ("base", "tuned")]
    return [REGION_TITLES[region], *means, str(len(scored))]
