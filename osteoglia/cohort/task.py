"""One case, from its files to its row. This is what runs in a lane."""

import importlib
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from osteoglia.cohort.item import CaseFolder, Item
from osteoglia.cohort.pseudonyms import patient_key, pseudonymized, scrubbed
from osteoglia.errors import InputError
from osteoglia.imaging.scan import Scan
from osteoglia.models.family import Family

Row = dict[str, Any]
OK, NEEDS_REVIEW, REVIEWED, REFUSED, FAILED = "ok", "needs_review", "reviewed", "refused", "failed"


@dataclass(frozen=True)
class Batch:
    """What holds for every case of a run."""

    kind: str
    salt: str
    model: str | None
    model_ids: str
    device: str
    pseudonymize: bool
    dicom: bool


@dataclass
class Task:
    batch: Batch
    item: Item
    folder: CaseFolder
    settings: dict[str, str]
    """The table's, and over them a reviewer's."""
    reviewed: bool
    patient_id: str | None = None
    last_scan: Scan | None = None

    @property
    def patient(self) -> str:
        """The table's, or else the header's, or else the case."""
        return self.settings.get("patient") or self.patient_id or self.item.patient_id or self.item.name

    def seen(self, scan: Scan) -> Scan:
        """Every scan passes through here as it is read."""
        self.patient_id = self.patient_id or scan.header.patient_id
        self.last_scan = pseudonymized(scan, self.batch.salt, self.patient) if self.batch.pseudonymize else scan
        return self.last_scan

    def row(self, status: str, reason: str = "", message: str = "", values: Row | None = None) -> Row:
        hidden, header = self.batch.pseudonymize, self.last_scan.header if self.last_scan else None
        return {
            "case": self.folder.path.name if hidden else self.item.name,
            "key": self.folder.path.name,
            "patient": patient_key(self.batch.salt, self.patient) if hidden else self.patient,
            "study_uid": header.study_uid if header else None if hidden else self.item.study_uid,
            "series_uid": header and header.series_uid,
            "date": header and header.study_date and header.study_date.isoformat(),
            "status": status,
            "reason": reason,
            **dict.fromkeys(kind_named(self.batch.kind).COLUMNS),
            **(values or {}),
            "model": self.batch.model_ids,
            "message": scrubbed(message) if hidden else message,
        }


@dataclass(frozen=True)
class Outcome:
    values: Row
    needs_review: bool
    warnings: list[str]


class Kind(Protocol):
    """What `cohort.bone` and `cohort.glioma` each have."""

    PATHS: tuple[str, ...]
    SETTINGS: tuple[str, ...]
    """A table's columns: those that hold paths, and the rest."""
    COLUMNS: tuple[str, ...]
    CORRECTIONS: tuple[str, ...]
    OUTPUTS: tuple[str, ...]
    Models: Callable[..., Family]

    def group(self, names: list[str]) -> dict[str, list[str]]: ...

    def run(self, task: Task, models: Any, edited: dict[str, Path]) -> Outcome: ...


def kind_named(name: str) -> Kind:
    return importlib.import_module(f"{__package__}.{name}")


@lru_cache(1)
def models_for(family: Any, folder: str | None, ids: str, device: str, cases: int = 1) -> Any:
    """Loaded once in each lane, and again if the folder has come to hold others."""
    return family(folder, device, cases)


def run_task(task: Task, lane_cases: int) -> Row:
    """`lane_cases` is about how many this lane gets in the run."""
    batch, kind = task.batch, kind_named(task.batch.kind)
    try:
        models = models_for(kind.Models, batch.model, batch.model_ids, batch.device, lane_cases)
        outcome = kind.run(task, models, task.folder.edited(kind.CORRECTIONS))
    except InputError as error:
        return task.row(REFUSED, error.code, str(error))
    except Exception as error:  # One case's fault must not stop the rest. Its message could hold a path.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
        return task.row(FAILED, "fault", f"A fault of ours ({where}). Run this case alone, and report it.")
    status = REVIEWED if task.reviewed else NEEDS_REVIEW if outcome.needs_review else OK
    return task.row(status, "", " ".join(outcome.warnings), outcome.values)


def drop_results(folder: CaseFolder, kind: Kind) -> None:
    """An earlier run's results must not stand beside a refusal. A person's corrections stay."""
    edited = folder.edited(kind.CORRECTIONS)
    for name in kind.OUTPUTS:
        if name not in edited:
            (folder.path / name).unlink(missing_ok=True)
