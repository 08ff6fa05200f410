"""A study's work in the worker. The logics run these steps, blocking or in the background."""

from pathlib import Path
from typing import Any

import slicer

from GliomaSegmentLib.case import Case, Sequence, Volumes, referenceOf, requestFor
from GliomaSegmentLib.exchange import Findings, Opened, Outline, Settings
from GliomaSegmentLib.masks import TumourMasks
from osteoglia.errors import InputError
from osteoglia.glioma.regions import TITLES
from osteoglia.mrml import volumes as transfer
from osteoglia.mrml.worker import Steps, Worker

JOBS = "GliomaSegmentLib.jobs"

_latest: dict[str, tuple[tuple, Findings]] = {}
"""By case: the inputs of its last measurement, and what that found."""


def inputsOf(case: Case) -> tuple:
    """All that the numbers depend on. They are current for just as long as this stays equal."""
    if not case.masks:
        raise InputError("There is no outline yet. Segment the study first.")
    case.followTransform()
    return (
        {name: transfer.stamp(volume) for name, volume in case.volumes.items()},
        requestFor(case.volumes, case.settings),
        case.get("Origin"),
        case.get("Made"),
        {label: (mask.digest, mask.middle_mm) for label, mask in TumourMasks(case).read().items()},
    )


def currentFindings(case: Case) -> Findings | None:
    inputs, findings = _latest.get(case.node.GetID(), ((), None))
    return findings if inputs == inputsOf(case) else None


def openStudy(worker: Worker, path: Path, settings: Settings) -> Steps[Volumes]:
    return (yield from load(worker, (yield from worker.call(f"{JOBS}:open_study", path.resolve(), settings))))


def load(worker: Worker, opened: Opened) -> Steps[Volumes]:
    """All of the sequences, or none."""
    records: dict[str, Sequence] = {}
    try:
        for name, (offered, chosen) in opened.items():
            records[name] = yield from Sequence.load(worker, name, offered, TITLES[name])
            records[name].set("Chosen", {name: chosen})
    except BaseException:
        for node in [node for record in records.values() for node in (record.volume, record.node) if node]:
            slicer.mrmlScene.RemoveNode(node)
        raise
    return {name: record.volume for name, record in records.items()}


def call(worker: Worker, volumes: Volumes, settings: Settings, job: str, *arguments: Any) -> Steps[Any]:
    """The job gets the study's request, and then the arguments."""
    requestFor(volumes, settings)
    for volume in volumes.values():
        yield from Sequence.of(volume).readHeader(worker)
    process = worker.ready()
    for name, volume in volumes.items():
        yield from transfer.send(worker, name, volume, 0)
    return (yield from worker.call(job, requestFor(volumes, settings), *arguments, within=process))


def segment(worker: Worker, volumes: Volumes, settings: Settings, job: str = f"{JOBS}:find", *more: Any) -> Steps[Case]:
    """In place of the case's outline, unless that is edited in the meantime."""
    requestFor(volumes, settings)
    case = Case.of(referenceOf(volumes))
    masks = TumourMasks(case)
    before = case.masks and masks.digests()
    outline: Outline = yield from call(worker, volumes, settings, job, *more)
    node = yield from masks.build(outline)
    if case.masks and masks.digests() != before:
        slicer.mrmlScene.RemoveNode(node)
        raise InputError("The outline was edited while a new one was being made, so yours is kept.")
    masks.adopt(node, outline)
    case.use(volumes, settings)
    return case


def measure(worker: Worker, case: Case) -> Steps[Findings]:
    """An answer to inputs that were changed in the meantime is dropped, and the work is done again."""
    while not (findings := currentFindings(case)):
        inputs = inputsOf(case)
        try:
            _latest[case.node.GetID()] = inputs, (yield from withOutline(worker, case, f"{JOBS}:measure"))
        except InputError:
            if inputsOf(case) == inputs:
                raise
    return findings


def export(worker: Worker, case: Case, folder: Path, source: tuple[Path, ...] | None = None) -> Steps[None]:
    yield from withOutline(worker, case, f"{JOBS}:write_result", folder.resolve(), source)


def addToTraining(worker: Worker, case: Case, folder: Path, patientId: str | None) -> Steps[str]:
    return (yield from withOutline(worker, case, f"{JOBS}:add_to_training", folder.resolve(), patientId))


def withOutline(worker: Worker, case: Case, job: str, *arguments: Any) -> Steps[Any]:
    inputsOf(case)
    return (yield from call(worker, case.volumes, case.settings, job, TumourMasks(case).outline(), *arguments))
