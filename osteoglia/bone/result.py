"""What `result.json` holds. Field names are the file's keys."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from osteoglia import __version__
from osteoglia.outputs import USE

FORMAT_VERSION = 1
OSTEOPOROSIS_LIKELY, LOW, NORMAL, NOT_ASSESSABLE = "osteoporosis likely", "low bone density", "normal", "not assessable"


@dataclass(frozen=True)
class Patient:
    age_years: float | None
    sex: str | None
    postmenopausal: bool


@dataclass(frozen=True)
class Exclusion:
    code: str
    reason: str


@dataclass(frozen=True)
class Vertebra:
    level: str
    centre_lps_mm: list[float]
    confidence: float | None
    trabecular_hu: float | None
    corrected_hu: float | None
    vbmd_mg_cm3: float | None
    bmd_g_cm2: float | None
    area_cm2: float
    t_score: float | None
    z_score: float | None
    included: bool
    exclusion: Exclusion | None
    overruled: Exclusion | None = None
    """Why it would have been left out, had the user not included it."""


@dataclass(frozen=True)
class Screening:
    category: str
    trabecular_hu: float | None
    measured_hu: float | None
    levels: list[str]
    vbmd_mg_cm3: float | None
    vbmd_category: str | None
    note: str | None
    """Why the category is `not assessable`."""
    basis: str
    vbmd_basis: str


@dataclass(frozen=True)
class Spine:
    levels: list[str]
    bmd_g_cm2: float
    t_score: float | None
    t_score_interval: list[float] | None
    z_score: float | None
    category: str | None
    note: str | None
    """Why there is no category."""
    basis: str
    reference: str


@dataclass(frozen=True)
class ScanRecord:
    study_date: str | None
    study_uid: str | None
    series_uid: str | None
    series_number: int | None
    acquisition: int | None
    slice_mm: float
    kvp: float | None
    kvp_factor: float
    blood_hu: float | None
    contrast: bool | None
    contrast_correction_hu: float


@dataclass(frozen=True)
class Result:
    needs_review: bool
    alerts: list[str]
    """A suspected fracture or cement. These head the report, and are among the warnings too."""
    warnings: list[str]
    screening: Screening
    vertebrae: list[Vertebra]
    spine: Spine | None
    bmd_basis: str
    """What every g/cm2 in the result is an estimate of."""
    patient: Patient
    scan: ScanRecord
    models: dict[str, str]
    device: str

    def to_json(self, **more: Any) -> str:
        head = {"format_version": FORMAT_VERSION, "use": USE, "software": f"OsteoGlia {__version__}"}
        return json.dumps(head | asdict(self) | more, indent=1, allow_nan=False) + "\n"
