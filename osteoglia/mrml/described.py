"""A record that knows what a volume's files say of it, and where those files are."""

from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from osteoglia.errors import InputError
from osteoglia.imaging.header import Header
from osteoglia.mrml import volumes
from osteoglia.mrml.geometry import affineOf
from osteoglia.mrml.messages import Facts, Offered
from osteoglia.mrml.record import Record
from osteoglia.mrml.worker import Steps, Worker

NO_HEADER = "The DICOM files are no longer in Slicer's database, so the kind of scan could not be checked."

_sources: dict[Header, tuple[Path, ...]] = {}
"""Paths may name the patient, so no scene holds them."""


class Described(Record):
    MODALITY: ClassVar[str]

    @classmethod
    def load(cls, worker: Worker, slot: str, offered: Offered, name: str) -> Steps[Self]:
        """With a new volume. It is not named for its file, which may be named for the patient."""
        day = offered.facts.header.study_date
        volume = yield from volumes.fetch(
            worker, slot, offered.layout, f"{name} {day}" if day else name, offered.window
        )
        record = cls.of(volume)
        record.describe(offered.facts)
        record.set("Grid as read", offered.layout.affine.tolist())
        record.source = offered.source
        return record

    @property
    def isDescribed(self) -> bool:
        return self.get("Header") is not None

    @property
    def header(self) -> Header:
        stored = self.get("Header", {})
        return Header(**stored | {"study_date": stored.get("study_date") and date.fromisoformat(stored["study_date"])})

    @property
    def facts(self) -> Facts:
        return Facts(self.header, tuple(self.get("Notes", ())))

    def describe(self, facts: Facts) -> None:
        header = facts.header
        self.set("Notes", list(facts.notes))
        self.set("Header", asdict(header) | {"study_date": header.study_date and header.study_date.isoformat()})

    def readHeader(self, worker: Worker) -> Steps[None]:
        """Of a volume that Slicer's DICOM module loaded."""
        if self.isDescribed:
            return
        facts = None
        if path := volumes.dicomSlice(self.volume):
            try:
                facts = yield from worker.call(f"{volumes.SERVED}:describe", path, self.MODALITY)
            except InputError as refusal:
                self.set("Refusal", str(refusal))
                raise
        if facts is None and self.get("Refusal"):
            raise InputError(self.get("Refusal"))
        self.describe(facts or Facts(Header(), (NO_HEADER,) if volumes.instanceUids(self.volume) else ()))

    def checkAsRead(self) -> None:
        """Corrections that are made on another grid would be out of place on the scan's own files."""
        if not np.allclose(affineOf(self.volume), self.get("Grid as read"), rtol=0, atol=1e-3):
            raise InputError("The volume was moved or resampled after it was opened. Open the case again.")

    @property
    def isDicom(self) -> bool:
        return self.header.series_uid is not None

    @property
    def source(self) -> tuple[Path, ...]:
        """The series' files, or one path that leads to them. Empty if they are not known, or have gone."""
        known = _sources.get(self.header, ())
        paths = known if known and known[0].exists() else (volumes.dicomSlice(self.volume),)
        return tuple(path for path in paths if path)

    @source.setter
    def source(self, paths: tuple[Path, ...]) -> None:
        _sources[self.header] = paths
