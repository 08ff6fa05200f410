"""Opening a case of `bone batch`, and saving its corrections back."""

from dataclasses import asdict
from pathlib import Path

from BoneDensityCTLib import steps
from BoneDensityCTLib.case import Case
from BoneDensityCTLib.centres import CentrePoints
from BoneDensityCTLib.exchange import Reopened, Stage
from BoneDensityCTLib.masks import VertebraMasks
from osteoglia.bone.result import Result
from osteoglia.mrml.cohorts import Link
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.worker import Steps, Worker

JOBS = "BoneDensityCTLib.cohortjobs"


def openCase(worker: Worker, folder: Path, device: str) -> Steps[Node]:
    """The scan, with the settings and corrections that the next run of the batch would use."""
    found: Reopened = yield from worker.call(f"{JOBS}:open_case", folder.resolve(), device)
    case = Case.of((yield from steps.load(worker, found.scan, found.settings)))
    case.set("Cohort", asdict(found.link))
    if found.points_mm:
        CentrePoints(case).add(found.points_mm)
    if found.masks:
        VertebraMasks(case).draw(found.masks)
    return case.volume


def saveBack(worker: Worker, case: Case, reviewed: Result | None) -> Steps[bool]:
    """Gives whether the result was still the one that was reviewed."""
    case.checkAsRead()
    isReviewed = (yield from steps.resultOf(worker, case)) == reviewed
    arguments = steps.requestOf(case, Stage.RESULT), Link(**case.get("Cohort")), isReviewed
    case.set("Cohort", asdict((yield from steps.call(worker, case, f"{JOBS}:save_back", *arguments))))
    return isReviewed
