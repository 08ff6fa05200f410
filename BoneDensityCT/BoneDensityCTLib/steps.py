"""Bringing a case up to date in the worker. The logics run these steps, blocking or in the background."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from BoneDensityCTLib.case import Case
from BoneDensityCTLib.centres import CentrePoints, measuredOnly
from BoneDensityCTLib.exchange import SLOT, Answer, Findings, Request, Settings, Stage
from BoneDensityCTLib.masks import VertebraMasks
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.result import Result
from osteoglia.errors import InputError
from osteoglia.imaging.volume import OUTSIDE_HU
from osteoglia.mrml import volumes
from osteoglia.mrml.geometry import Node, toWorld
from osteoglia.mrml.messages import Offered, Progress
from osteoglia.mrml.models import folder_stamp
from osteoglia.mrml.worker import Steps, Worker

JOBS = "BoneDensityCTLib.jobs"
LONGEST_STEP_S = 0.03

_latest: dict[str, tuple[tuple, Stage, Findings | None]] = {}
"""By volume: the inputs of its last update, how far that went, and what it found."""


def inputsOf(case: Case) -> tuple:
    """All that the numbers depend on. They are current for just as long as this stays equal."""
    toWorld(case.volume)
    case.followTransform()
    masks = VertebraMasks(case)
    return (
        volumes.stamp(case.volume),
        case.facts,
        case.settings,
        folder_stamp(case.settings.model),
        {level: point.round(4).tolist() for level, point in measuredOnly(CentrePoints(case).inScan()).items()},
        {level: mask and (mask.digest, mask.middle_mm) for level, mask in masks.read().items()},
        list(masks.edited()),
    )


def isDue(case: Case) -> bool:
    inputs, stage, _ = _latest.get(case.volume.GetID(), ((), Stage.NONE, None))
    return inputsOf(case) != inputs or stage < case.stage


def currentFindings(case: Case) -> Findings | None:
    return None if isDue(case) or case.stage < Stage.RESULT else _latest[case.volume.GetID()][2]


def openScan(
    worker: Worker, path: Path, series: str | None, acquisition: int | None, settings: Settings
) -> Steps[Node]:
    opened = yield from worker.call(f"{JOBS}:open_scan", path.resolve(), series, acquisition, settings)
    return (yield from load(worker, opened, settings))


def load(worker: Worker, offered: Offered, settings: Settings) -> Steps[Node]:
    case = yield from Case.load(worker, SLOT, offered, "CT")
    case.store(settings)
    return case.volume


def update(worker: Worker, case: Case, stage: Stage, findAgain: bool = False) -> Steps[Findings | None]:
    """An answer to inputs that were changed in the meantime is dropped, and the work is done again."""
    yield from case.readHeader(worker)
    while True:
        inputs, request = inputsOf(case), requestOf(case, stage)
        if findAgain:
            request = replace(request, placed_mm=None)
        try:
            answer = yield from call(worker, case, f"{JOBS}:update", request)
        except InputError:
            if inputsOf(case) == inputs:
                raise
            continue
        if inputsOf(case) == inputs and (yield from _apply(case, request, answer, findAgain)):
            break
    if answer.findings or isDue(case):
        _latest[case.volume.GetID()] = inputsOf(case), stage, answer.findings
    return answer.findings


def resultOf(worker: Worker, case: Case) -> Steps[Result]:
    findings = yield from update(worker, case, Stage.RESULT)
    assert findings is not None
    return findings.result


def export(
    worker: Worker, case: Case, folder: Path, source: tuple[Path, ...] | None = None, reviewed: Result | None = None
) -> Steps[None]:
    """It counts as reviewed only if its result is still the one that was."""
    findings = currentFindings(case)
    isReviewed = (findings.result if findings else (yield from resultOf(worker, case))) == reviewed
    arguments = requestOf(case, Stage.RESULT), folder.resolve(), source, isReviewed
    yield from call(worker, case, f"{JOBS}:write_report", *arguments)


def addToTraining(worker: Worker, case: Case, folder: Path) -> Steps[str]:
    yield from update(worker, case, Stage.RESULT)
    arguments = requestOf(case, Stage.RESULT), CentrePoints(case).inScan(), folder.resolve()
    return (yield from call(worker, case, f"{JOBS}:add_to_training", *arguments))


def call(worker: Worker, case: Case, job: str, *arguments: Any) -> Steps[Any]:
    process = yield from volumes.send(worker, SLOT, case.volume, OUTSIDE_HU)
    return (yield from worker.call(job, *arguments, within=process))


def requestOf(case: Case, stage: Stage) -> Request:
    points, settings = CentrePoints(case), case.settings
    exclude, include = (tuple(v for v in MEASURED if v in levels) for levels in (settings.exclude, settings.include))
    return Request(
        stage,
        case.facts,
        replace(settings, exclude=exclude, include=include),
        points.inScan() if points.arePlaced else None,
        {level: mask and mask.voxels for level, mask in measuredOnly(VertebraMasks(case).edited()).items()},
    )


def _apply(case: Case, request: Request, answer: Answer, findAgain: bool) -> Steps[bool]:
    """False if the user changed something while the masks were being written."""
    points, masks = CentrePoints(case), VertebraMasks(case)
    shown, leftBehind = measuredOnly(points.inScan()), masks.leftBehind()
    given = measuredOnly(answer.points_mm)
    if request.placed_mm is not None:
        points.add({level: point for level, point in given.items() if level not in shown})
    elif findAgain or shown.keys() != given.keys() or any(np.abs(shown[v] - given[v]).max() > 1e-4 for v in given):
        points.replace(answer.points_mm)
    if request.stage >= Stage.MASKS:
        # A point that followed its mask was not moved by the user, so there is nothing to ask.
        masks.keep([level for level in masks.leftBehind() if level not in leftBehind])
        since = time.monotonic()
        for _ in masks.write(answer.masks):
            if time.monotonic() - since > LONGEST_STEP_S:
                inputs = inputsOf(case)
                yield Progress("Showing the masks", 0.95)
                if inputsOf(case) != inputs:
                    return False
                since = time.monotonic()
    case.reach(request.stage)
    return True
