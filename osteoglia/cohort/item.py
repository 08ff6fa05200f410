"""One study of a cohort, and its folder among the results."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from osteoglia.errors import InputError
from osteoglia.outputs import RESULT, digest, finish, write_whole

FORMAT_VERSION = 1
CASES, PRIVATE = "cases", "private"
ROW, REVIEW = "row.json", "review.json"


@dataclass(frozen=True)
class Item:
    name: str
    """A path from the cohort's root, or the table's case. It may name the patient."""
    files: list[str] = field(default_factory=list)
    """Those found in a folder tree. A table gives paths among the settings."""
    settings: dict[str, str] = field(default_factory=dict)
    patient_id: str | None = None
    study_uid: str | None = None

    @property
    def identity(self) -> str:
        """The same from one run to the next."""
        return f"{self.patient_id}\n{self.study_uid}" if self.study_uid else self.name

    @property
    def paths(self) -> list[Path]:
        return list(map(Path, self.files))


def stamp(paths: Iterable[Path]) -> str:
    """Changes when a file among these, or in one of these folders, does."""
    total = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            state = file.stat() if file.is_file() else None
            total.update(os.fsencode(file) + repr(state and (state.st_size, state.st_mtime_ns)).encode())
    return total.hexdigest()


def private_folder(output: Path, is_pseudonymized: bool) -> Path:
    """Beside pseudonymized results and not among them, since those are passed on."""
    return output.with_name(f"{output.name}.{PRIVATE}") if is_pseudonymized else output / PRIVATE


@dataclass(frozen=True)
class CaseFolder:
    """`cases/<key>` in a cohort's output. What could name the patient is kept apart, in the private folder."""

    path: Path

    @property
    def _source(self) -> Path:
        output = self.path.resolve().parent.parent
        return private_folder(output, not (output / PRIVATE).is_dir()) / CASES / f"{self.path.name}.json"

    def remember(self, kind: str, item: Item, model: str | None) -> None:
        _write(self._source, {"kind": kind, "item": asdict(item), "model": model})

    def source(self) -> tuple[str, Item, str | None]:
        """`bone` or `glioma`, the study, and the site model's folder."""
        if not (stored := _read(self._source)):
            raise InputError("This is not a case of a batch whose private folder is beside it. Choose one in cases.")
        return stored["kind"], Item(**stored["item"]), stored["model"]

    def record(self) -> dict[str, Any]:
        """The last run's `row`, the `basis` that it rests on, and its `fingerprint`, which adds the corrections."""
        return _read(self.path / ROW)

    def keep(self, row: dict[str, Any], basis: str, fingerprint: str | None) -> None:
        _write(self.path / ROW, {"row": row, "basis": basis, "fingerprint": fingerprint})

    def edited(self, names: Iterable[str]) -> dict[str, Path]:
        """Those of the files that a person has changed or put here."""
        finish(self.path, RESULT)
        generated = _read(self.path / RESULT).get("generated_sha256", {})
        present = {name: self.path / name for name in names if (self.path / name).is_file()}
        return {name: path for name, path in present.items() if digest(path) != generated.get(name)}

    def review(self) -> dict[str, Any]:
        """The `settings` that a reviewer chose, and the `basis` of the result that they passed, if they did.

        That mark does not hold for corrections that were made after it.
        """
        review = _read(self.path / REVIEW)
        return review | {"basis": None} if review and review.get("edits") != self._edits() else review

    def _edits(self) -> dict[str, str]:
        names = (path.name for path in self.path.iterdir() if path.name.endswith((".mrk.json", ".nrrd", ".nii.gz")))
        return {name: digest(path) for name, path in self.edited(names).items()}

    def set_review(self, settings: dict[str, str], reviewed: bool) -> None:
        """The settings are those of a table's columns. Another input or model needs a new review."""
        basis = self.record().get("basis") if reviewed else None
        _write(self.path / REVIEW, {"settings": settings, "basis": basis, "edits": self._edits()})


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _write(path: Path, fields: dict[str, Any]) -> None:
    write_whole(path, json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=1).encode())
