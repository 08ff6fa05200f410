"""The stages on MRML nodes. `run` blocks, for scripts. `start` returns at once, and calls back from the event loop.

Each CT keeps its points, masks and settings, so a later stage finds what an earlier one made, as corrected.
Refused input raises `osteoglia.errors.InputError`.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from BoneDensityCTLib import steps
from BoneDensityCTLib.case import CENTRES, MASKS, Case
from BoneDensityCTLib.centres import CentrePoints
from BoneDensityCTLib.exchange import Settings, Stage
from BoneDensityCTLib.masks import VertebraMasks
from osteoglia.bone.levels import NAMES
from osteoglia.bone.result import Result
from osteoglia.errors import InputError
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.logic import WorkerLogic
from osteoglia.mrml.runner import OnDone, OnError
from osteoglia.mrml.worker import Steps


class StageLogic(WorkerLogic):
    """Keywords: `centres` and `masks`, nodes to use in place of the CT's own; and the fields of `Settings`."""

    FOLDER = Path(__file__).resolve().parents[1]

    def run(self, volume: Node, **given: Any) -> Any:
        return self.runner.run(self.steps(self._case(volume, **given)))

    def start(self, volume: Node, onDone: OnDone = None, onError: OnError = None, **given: Any) -> None:
        case = self._case(volume, **given)
        self.runner.start(self.steps(case), [volume, *case.outputs], onDone, onError)

    def steps(self, case: Case) -> Steps[Any]:
        raise NotImplementedError

    def _case(self, volume: Node, centres: Node = None, masks: Node = None, **settings: Any) -> Case:
        case = Case.of(volume)
        case.change(**settings)
        for role, node, notes in ((CENTRES, centres, "Found"), (MASKS, masks, "Made")):
            if node and node is not case.linked(role):
                case.set(notes, {})
                case.link(role, node)
        return case


class LocalizationLogic(StageLogic):
    """Gives the point list. It finds the levels afresh, in place of any corrected ones."""

    def steps(self, case: Case) -> Steps[Node]:
        yield from steps.update(self.worker, case, Stage.LEVELS, findAgain=True)
        return case.centres

    def shift(self, volume: Node, levels: int) -> None:
        """With 1, the vertebra named L1 becomes L2. Its mask and its tick go with it."""
        case = Case.of(volume)
        points, masks, settings = CentrePoints(case), VertebraMasks(case), case.settings
        names = {name: NAMES[n + levels] for n, name in enumerate(NAMES) if 0 <= n + levels < len(NAMES)}
        if not points.own():
            raise InputError("There are no labels to shift. Find the levels first.")
        if not {*points.own(), *masks.ids(), *masks.edited(), *settings.exclude, *settings.include} <= names.keys():
            raise InputError("The labels cannot be shifted any further.")
        points.rename(names)
        masks.rename(names)
        exclude, include = (tuple(names[level] for level in own) for own in (settings.exclude, settings.include))
        case.store(replace(settings, exclude=exclude, include=include))


class SegmentationLogic(StageLogic):
    """Gives the segmentation. Masks that were edited by hand are kept."""

    def steps(self, case: Case) -> Steps[Node]:
        yield from steps.update(self.worker, case, Stage.MASKS)
        return case.masks

    def discardEdits(self, volume: Node) -> None:
        """The next run replaces the masks that were edited by hand."""
        masks = VertebraMasks(Case.of(volume))
        masks.giveUp(masks.edited())


class EstimationLogic(StageLogic):
    """Gives the result, from the points and masks that there are."""

    def steps(self, case: Case) -> Steps[Result]:
        if not case.masks:
            raise InputError("There are no masks yet. Make them first.")
        return (yield from steps.resultOf(self.worker, case))


class BoneDensityCTLogic(StageLogic):
    """Gives the result, by all three stages. Every correction is kept."""

    def __init__(self) -> None:
        super().__init__()
        self.localization, self.segmentation, self.estimation = (
            LocalizationLogic(),
            SegmentationLogic(),
            EstimationLogic(),
        )

    def steps(self, case: Case) -> Steps[Result]:
        return steps.resultOf(self.worker, case)

    def open(self, path: Path | str, series: str | int | None = None, acquisition: int | None = None) -> Node:
        """A new volume node, from a file or a DICOM folder, read as the command line reads it."""
        chosen = None if series is None else str(series)
        return self.runner.run(steps.openScan(self.worker, Path(path), chosen, acquisition, Settings()))

    def export(self, volume: Node, folder: Path | str, dicom: bool = False, reviewed: Result | None = None) -> None:
        """Write the files of `osteoglia bone estimate`. `reviewed` is the result that a person has checked."""
        case = Case.of(volume)
        self.runner.run(steps.export(self.worker, case, Path(folder), case.source if dicom else None, reviewed))

    def addToTraining(self, volume: Node, folder: Path | str) -> str:
        """Add the case to a data folder for `osteoglia bone train`, and give its name there."""
        return self.runner.run(steps.addToTraining(self.worker, Case.of(volume), Path(folder)))
