"""The stages on MRML nodes. `run` blocks, for scripts. `start` returns at once, and calls back from the event loop.

A study is a dictionary of volume nodes, with any of the keys `t1`, `t1c`, `t2` and `flair`.
Refused input raises `osteoglia.errors.InputError`.
"""

from pathlib import Path
from typing import Any

from GliomaSegmentLib import steps
from GliomaSegmentLib.case import Case, Sequence, Volumes, referenceOf
from GliomaSegmentLib.exchange import Preparation, Settings
from GliomaSegmentLib.masks import TumourMasks
from osteoglia.errors import InputError
from osteoglia.glioma.followup import FollowUp, follow_up, read_earlier
from osteoglia.glioma.schemes import DEFAULT_SCHEME
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.logic import WorkerLogic
from osteoglia.mrml.runner import OnDone, OnError
from osteoglia.mrml.worker import Steps


def settingsOf(model: Path | str | None = None, device: str = "auto", trustNames: bool = False) -> Settings:
    return Settings(None if model is None else str(Path(model).resolve()), device, trustNames)


class StageLogic(WorkerLogic):
    """Keywords: `model`, `device` and `trustNames`."""

    FOLDER = Path(__file__).resolve().parents[1]

    def run(self, subject: Any, **options: Any) -> Any:
        return self.runner.run(self.steps(subject, **options))

    def start(self, subject: Any, onDone: OnDone = None, onError: OnError = None, **options: Any) -> None:
        needs = list(subject.values()) if isinstance(subject, dict) else []
        self.runner.start(self.steps(subject, **options), needs, onDone, onError)

    def steps(self, subject: Any, /, **options: Any) -> Steps[Any]:
        raise NotImplementedError


class PreparationLogic(StageLogic):
    """Gives the brain's mask, the matrix that aligns each sequence, and any doubts about them."""

    def steps(self, study: Volumes, /, **options: Any) -> Steps[Preparation]:
        return steps.call(self.worker, study, settingsOf(**options), f"{steps.JOBS}:check")


class SegmentationLogic(StageLogic):
    """Gives a new segmentation node. An outline that was edited by hand is replaced only with `discardEdits`."""

    def steps(self, study: Volumes, /, discardEdits: bool = False, **options: Any) -> Steps[Node]:
        case = Case.find(referenceOf(study))
        if case and TumourMasks(case).areEdited and not discardEdits:
            raise InputError("The outline was edited by hand. Measure it, or pass discardEdits=True to replace it.")
        return (yield from steps.segment(self.worker, study, settingsOf(**options))).masks


class FineTuningLogic(StageLogic):
    """From a training folder, gives the tuned model's. Its card holds the comparison with `model`, the base."""

    IS_LONG = True

    def steps(
        self, folder: Path | str, /, scheme: str = DEFAULT_SCHEME, effort: float = 1.0, **options: Any
    ) -> Steps[Path]:
        job, settings = "GliomaSegmentLib.tuningjobs:tune", settingsOf(**options)
        try:
            return (yield from self.worker.call(job, Path(folder).resolve(), scheme, effort, settings))
        finally:
            self.worker.stop()  # It holds PyTorch and every case.


class GliomaSegmentLogic(StageLogic):
    """Segments and measures, and gives what `result.json` would hold."""

    def __init__(self) -> None:
        super().__init__()
        self.preparation, self.segmentation, self.fineTuning = (
            PreparationLogic(),
            SegmentationLogic(),
            FineTuningLogic(),
        )

    def steps(self, study: Volumes, /, **options: Any) -> Steps[dict[str, Any]]:
        yield from self.segmentation.steps(study, **options)
        return (yield from steps.measure(self.worker, _caseOf(study))).result

    def open(self, path: Path | str) -> Volumes:
        """New volume nodes, from a study's folder, read as the command line reads it."""
        return self.runner.run(steps.openStudy(self.worker, Path(path), Settings()))

    def measure(self, study: Volumes) -> dict[str, Any]:
        """The result for the outline as it now is."""
        return self.runner.run(steps.measure(self.worker, _caseOf(study))).result

    def export(self, study: Volumes, folder: Path | str, dicom: bool = False) -> None:
        """Write the files of `osteoglia glioma segment`."""
        case = _caseOf(study)
        source = Sequence.of(case.volume).source if dicom else None
        self.runner.run(steps.export(self.worker, case, Path(folder), source))

    def addToTraining(self, study: Volumes, folder: Path | str, patientId: str | None = None) -> str:
        """Add the case to a training folder, and give its name there."""
        return self.runner.run(steps.addToTraining(self.worker, _caseOf(study), Path(folder), patientId))

    def followUp(self, study: Volumes, earlierResult: Path | str) -> FollowUp:
        return follow_up(read_earlier(Path(earlierResult)), self.measure(study))


def _caseOf(study: Volumes) -> Case:
    case = Case.of(referenceOf(study))
    if case.volumes != study:
        raise InputError("These sequences have not been segmented together. Segment them first.")
    return case
