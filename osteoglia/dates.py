"""Dates as people type them."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from osteoglia.errors import InputError

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1)}
"""Where the year, the month and the day stand."""
SPREADSHEET_EPOCH = date(1899, 12, 30)


def dates_in(cells: Sequence[str], order: str | None = None) -> list[date | None]:
    """One column's. Whether the day or the month comes first is told from the column as a whole, if it can be."""
    readings, unread = [], []
    for name in [order] if order else ORDERS:
        dates = [_date(cell, name) if cell else None for cell in cells]
        if lacking := [n for n, (cell, day) in enumerate(zip(cells, dates, strict=True), 1) if cell and not day]:
            unread.append(lacking[0])
        else:
            readings.append(dates)
    if not readings:
        raise InputError(f"Row {max(unread)} has a date that cannot be read with the others. Write it as 2024-01-31.")
    if readings[0] != readings[-1]:
        raise InputError("The dates do not show whether the day or the month comes first. Say so with --dates.")
    return readings[0]


def _date(cell: str, order: str) -> date | None:
    text = re.sub(r"[ t,]+\d\d?:\d\d.*$", "", cell.strip().lower())
    parts = re.findall(r"\d+|[a-z]{3,}", text)
    try:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            return SPREADSHEET_EPOCH + timedelta(int(parts[0]))
        if re.fullmatch(r"\d{8}", text):
            return date.fromisoformat(text)
        if words := [part for part in parts if part.isalpha()]:
            first, second = (part for part in parts if part.isdecimal())
            day, year = (second, first) if len(first) == 4 else (first, second)
            month = str(MONTHS.index(words[-1][:3]) + 1)
        else:
            first, _, _ = parts
            year, month, day = parts if len(first) == 4 else (parts[place] for place in ORDERS[order])
        century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
        return date(century + int(year), int(month), int(day))
    except (ValueError, OverflowError):
        return None
