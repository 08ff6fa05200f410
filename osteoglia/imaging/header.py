"""What a scan's header says of the patient and the protocol. None stands for unknown."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

TAGS = {
    "image_type": "0008|0008",
    "date": "0008|0020",
    "modality": "0008|0060",
    "maker": "0008|0070",
    "model": "0008|1090",
    "description": "0008|103e",
    "patient_name": "0010|0010",
    "patient_id": "0010|0020",
    "birth_date": "0010|0030",
    "sex": "0010|0040",
    "age": "0010|1010",
    "contrast_agent": "0018|0010",
    "thickness": "0018|0050",
    "kvp": "0018|0060",
    "protocol": "0018|1030",
    "filter": "0018|1160",
    "study_uid": "0020|000d",
    "series_uid": "0020|000e",
    "series_number": "0020|0011",
    "acquisition": "0020|0012",
    "position": "0020|0032",
    "photometric": "0028|0004",
    "bits_allocated": "0028|0100",
    "bits_stored": "0028|0101",
    "high_bit": "0028|0102",
    "signed": "0028|0103",
    "padding": "0028|0120",
    "intercept": "0028|1052",
    "slope": "0028|1053",
    "rescale_type": "0028|1054",
}
UNITS_IN_A_YEAR = {"": 1, "Y": 1, "M": 12, "W": 52.18, "D": 365.25}


@dataclass(frozen=True)
class Header:
    modality: str | None = None
    patient_id: str | None = None
    age_years: float | None = None
    sex: str | None = None
    kvp: float | None = None
    thickness_mm: float | None = None
    study_date: date | None = None
    study_uid: str | None = None
    series_uid: str | None = None
    series_number: int | None = None
    acquisition: int | None = None
    scanner: str | None = None
    alteration: str | None = None
    """What a CT is, if its values are not ordinary HU."""

    @classmethod
    def from_tags(cls, tags: Mapping[str, str]) -> "Header":
        study_date = _date(tags["date"])
        return cls(
            modality=tags["modality"].upper() or None,
            patient_id=tags["patient_id"] or None,
            age_years=_age(tags["age"], _date(tags["birth_date"]), study_date),
            sex={"F": "F", "FEMALE": "F", "M": "M", "MALE": "M"}.get(tags["sex"].upper()),
            kvp=_positive(tags["kvp"]),
            thickness_mm=_positive(tags["thickness"]),
            study_date=study_date,
            study_uid=tags["study_uid"] or None,
            series_uid=tags["series_uid"] or None,
            series_number=_integer(tags["series_number"]),
            acquisition=_integer(tags["acquisition"]),
            scanner=" ".join(f"{tags['maker']} {tags['model']}".split()) or None,
        )


def _integer(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


def _positive(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if 0 < value < math.inf else None


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(re.sub(r"[./]", "-", text))
    except ValueError:
        return None


def _age(text: str, born: date | None, scanned: date | None) -> float | None:
    years = 0.0
    if stated := re.fullmatch(r"(\d+)\s*([YMWD]?)", text.upper()):
        years = int(stated[1]) / UNITS_IN_A_YEAR[stated[2]]
    # 1 January 1900 is what anonymisers write for an unknown date of birth.
    if not years and born and scanned and born > date(1900, 1, 1):
        years = scanned.year - born.year - ((scanned.month, scanned.day) < (born.month, born.day))
    return round(years, 2) if 0 < years <= 120 else None
