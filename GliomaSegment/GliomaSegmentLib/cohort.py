"""Opening a case of `glioma batch`, and saving its correction back."""

from dataclasses import asdict
from pathlib import Path

from GliomaSegmentLib import steps
from GliomaSegmentLib.case import Case, Sequence, Volumes
from GliomaSegmentLib.exchange import Settings
from osteoglia.errors import InputError
from osteoglia.mrml.cohorts import Link
from osteoglia.mrml.worker import Steps, Worker

JOBS = "GliomaSegmentLib.cohortjobs"


def openCase(worker: Worker, folder: Path, device: str) -> Steps[tuple[Volumes, Settings, Link]]:
    """Without its outline, so that a study that the batch refused can still be looked at."""
    opened, settings, link = yield from worker.call(f"{JOBS}:open_case", folder.resolve(), device)
    volumes = yield from steps.load(worker, opened)
    for volume in volumes.values():
        Sequence.of(volume).set("Cohort", {"link": asdict(link), "sequences": sorted(volumes)})
    return volumes, settings, link


def outline(worker: Worker, volumes: Volumes, settings: Settings, link: Link) -> Steps[Case]:
    return steps.segment(worker, volumes, settings, f"{JOBS}:outline", link)


def isInCohort(case: Case) -> bool:
    return Sequence.of(case.volume).get("Cohort") is not None


def saveBack(worker: Worker, case: Case, reviewed: dict | None) -> Steps[bool]:
    """Gives whether the result was still the one that was reviewed."""
    isReviewed = (yield from steps.measure(worker, case)).result == reviewed
    Sequence.of(case.volume).checkAsRead()
    stored = Sequence.of(case.volume).get("Cohort")
    records = {name: Sequence.of(volume) for name, volume in case.volumes.items()}
    if sorted(records) != stored["sequences"] or not all(
        own.get("Cohort") == stored and name in own.get("Chosen") for name, own in records.items()
    ):
        raise InputError("The batch has other sequences for this case. Give these in its table, and run it again.")
    link = yield from steps.withOutline(worker, case, f"{JOBS}:save_back", Link(**stored["link"]), isReviewed)
    for own in records.values():
        own.set("Cohort", stored | {"link": asdict(link)})
    return isReviewed
