"""Tables as people save them, and tables that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from osteoglia.errors import InputError

MAX_BYTES = 50_000_000


def read_table(path: Path, what: str, columns: Sequence[str]) -> list[dict[str, str]]:
    """The rows under the first that names all of `columns`. Keys are in lower case, with `_` between words."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{what} is over {MAX_BYTES // 10**6} MB. Split it.")
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        for separator in ",;\t|":
            table = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator))
            for cells in table:
                header = [re.sub(r"[\s_-]+", "_", cell.lower()) for cell in cells]
                if set(columns) <= set(header):
                    return _rows(header, table, what)
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{what} is missing, or cannot be read as UTF-8 text. Save it as CSV UTF-8.") from error
    raise InputError(f"{what} needs a header row with the columns {', '.join(columns)}.")


def _rows(header: list[str], table: Iterable[list[str]], what: str) -> list[dict[str, str]]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{what} has two columns named {twice[0]}. Keep one.")
    return [dict(zip(header, row + [""] * len(header), strict=False)) for row in table if any(row)]


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        writer.writeheader()
        for row in rows:
            writer.writerow({key: _inert(value) for key, value in row.items()})


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
