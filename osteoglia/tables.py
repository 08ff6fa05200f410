"""Tables as people save them, and tables that a spreadsheet opens safely."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from osteoglia.errors import InputError

MAX_BYTES = 50_000_000
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
YES, NO = ("yes", "y", "true", "1", "x"), ("", "no", "n", "false", "0", "-")


def read_table(path: Path, what: str, columns: Sequence[str | Sequence[str]]) -> list[dict[str, str]]:
    """The rows under the first that names all of `columns`, where a sequence of names asks for any one of them.

    Keys are in lower case, with `_` between words.
    """
    needed = [[names] if isinstance(names, str) else names for names in columns]
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{what} is over {MAX_BYTES // 10**6} MB. Split it.")
        for table in _sheets(path, what) if path.suffix.lower() in EXCEL else _by_each_separator(path):
            for cells in table:
                header = [re.sub(r"[\s_-]+", "_", cell.lower()) for cell in cells]
                if all(set(names) & set(header) for names in needed):
                    return _rows(header, table, what)
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{what} is missing, or cannot be read as UTF-8 text. Save it as CSV UTF-8.") from error
    raise InputError(f"{what} needs a header row with the columns {', '.join(map(' or '.join, needed))}.")


def _by_each_separator(path: Path) -> Iterator[Iterator[list[str]]]:
    lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    for separator in ",;\t|":
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        yield ([cell.strip() for cell in row] for row in rows)


def _sheets(path: Path, what: str) -> Iterator[Iterator[list[str]]]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        raise InputError(f"{what} is an Excel file. Save it as CSV, or run: pip install python-calamine") from error
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"{what} is damaged, or has a password. Save it again, or as CSV.") from error
    for sheet in sheets:
        yield ([str(int(c) if isinstance(c, float) and c.is_integer() else c).strip() for c in row] for row in sheet)


def _rows(header: list[str], table: Iterable[list[str]], what: str) -> list[dict[str, str]]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{what} has two columns named {twice[0]}. Keep one.")
    return [dict(zip(header, row + [""] * len(header), strict=False)) for row in table if any(row)]


def number_in(cell: str, column: str) -> float | None:
    """With a decimal point or comma. None for an empty cell, or a word for one."""
    if cell.lower() in ("", "-", "na", "n/a", "nan", "none", "null", "unknown"):
        return None
    if not re.fullmatch(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?", cell):
        raise InputError(f"In the table, {column} has a value that is no number. Correct it, or leave it empty.")
    return float(cell.replace(",", "."))


def words_in(text: str) -> list[str]:
    """A list in one cell or option."""
    return re.findall(r"[^,;\s]+", text)


def is_yes(cell: str, column: str) -> bool:
    if cell.lower() not in (*YES, *NO):
        raise InputError(f"In the table, {column} has a value that is neither yes nor no. Correct it.")
    return cell.lower() in YES


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        writer.writeheader()
        for row in rows:
            writer.writerow({key: _inert(value) for key, value in row.items()})


def _inert(value: object) -> object:
    is_formula = isinstance(value, str) and re.match(r"(?!-\d+(\.\d+)?\Z)\s*[=+@-]", value)
    return f"'{value}" if is_formula else value
