"""Replacing a scan's identifiers before anything is made from it."""

import re
from dataclasses import replace
from datetime import timedelta

from osteoglia.imaging.pseudonyms import salted
from osteoglia.imaging.scan import Scan

MOST_DAYS = 730


def patient_key(salt: str, patient: str) -> str:
    return salted(salt, f"patient {patient}")[:12]


def pseudonymized(scan: Scan, salt: str, patient: str) -> Scan:
    """Dates move back by a number of days that is the patient's own, so the time between visits holds."""

    def uid(text: str | None) -> str | None:
        return text and f"2.25.{int(salted(salt, text)[:30], 16)}"

    header = scan.header
    shift = timedelta(1 + int(salted(salt, f"dates {patient}"), 16) % MOST_DAYS)
    header = replace(
        header,
        patient_id=patient_key(salt, patient),
        study_uid=uid(header.study_uid),
        series_uid=uid(header.series_uid),
        study_date=header.study_date and header.study_date - shift,
        age_years=header.age_years and min(header.age_years, 90),
    )
    return Scan(scan.image, header, tuple(map(scrubbed, scan.notes)))


def scrubbed(text: str) -> str:
    """Our messages name a series by its date and UID."""
    return re.sub(r" of \d{4}-\d\d-\d\d|, UID [^)]*", "", text)
