"""Finding the studies in a folder tree, or reading them from a table."""

import json
import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from osteoglia.cohort.executors import Pool
from osteoglia.cohort.item import Item, stamp
from osteoglia.cohort.lanes import Lost
from osteoglia.errors import InputError
from osteoglia.imaging.files import SUFFIXES
from osteoglia.outputs import write_whole
from osteoglia.progress import Progress
from osteoglia.tables import read_table

MAX_STUDIES = 100_000
LAST_TAG = 0x0020000D
"""StudyInstanceUID. Reading stops after it."""
Index = dict[str, list[str]]
"""The names of a folder's DICOM files, by patient and study."""


def from_table(table: Path, path_columns: Sequence[str], columns: Sequence[str]) -> list[Item]:
    """Paths start from the table's folder."""
    rows = read_table(table, "The table", [path_columns])
    _check_count(len(rows))
    items = []
    for row in rows:
        given = next((row[column] for column in path_columns if row.get(column)), "")
        settings = {column: row[column] for column in (*columns, "patient") if row.get(column)}
        for column in path_columns:
            path = table.parent.absolute() / row.get(column, "").replace("\\", "/")
            # A series' number or UID is no path.
            is_series = re.fullmatch(r"[\d.]+", row.get(column, "")) and not path.exists()
            settings |= {column: row[column] if is_series else str(path)} if row.get(column) else {}
        name = row.get("case") or row.get("id") or " ".join([given, row.get("series", ""), row.get("acquisition", "")])
        items.append(Item(name.strip(), settings=settings))
    if twice := [name for name, count in Counter(item.name for item in items).items() if count > 1]:
        rows_at = [str(n) for n, item in enumerate(items, 1) if item.name == twice[0]]
        raise InputError(f"Rows {' and '.join(rows_at[:2])} of the table are the same case. Give each its own `case`.")
    return items


def _folders_below(root: Path, output: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder and its files, but for hidden ones and our results. A link that leads back up is not followed."""
    for place, folders, files in os.walk(root.absolute(), followlinks=True):
        folder = Path(place)
        above = {parent.resolve() for parent in (folder, *folder.parents)} if folders else set()
        is_ours = "result.json" in files and "overview.png" in files and "cases" not in folders
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and not name.endswith(".private")
            and (folder / name).resolve() not in {*above, output.resolve()}
        )
        names = sorted(name for name in files if not name.startswith(".") and (folder / name).is_file())
        yield folder, [name for name in names if not (is_ours and name.startswith(("tumour.", "vertebrae.")))]


def index_dicom(folder: Path, names: list[str], cache: Path) -> Index:
    """Reads only the start of each file, and only when the folder has changed."""
    from pydicom.filereader import read_partial

    stored = cache / f"{stamp(folder / name for name in names)}.json"
    if stored.is_file():
        return dict(json.loads(stored.read_bytes()))
    index: Index = defaultdict(list)
    for name in names:
        try:
            with (folder / name).open("rb") as file, warnings.catch_warnings(action="ignore"):
                start = file.read(132)
                file.seek(0)
                # Old scanners leave out the preamble.
                if start[128:] == b"DICM" or start[:2] in (b"\x02\0", b"\x08\0"):
                    head = read_partial(file, lambda tag, vr, length: tag > LAST_TAG, force=True)
                    index[f"{head.get('PatientID', '')}\n{head.StudyInstanceUID}"].append(name)
        except Exception:  # Whatever is wrong with a file, it is not a slice. A series that lacks it says so.
            continue
    write_whole(stored, json.dumps(index).encode())
    return dict(index)


def in_tree(
    root: Path,
    output: Path,
    cache: Path,
    group: Callable[[list[str]], dict[str, list[str]]],
    lanes: Pool,
    watch: Callable[[Progress], None],
) -> list[Item]:
    """`group` sorts a folder's image files into cases. A folder that cannot be read becomes a case too."""
    folders = list(_folders_below(root, output))
    indexes: list[Index | None] = [{}] * len(folders)
    calls = [
        (number, (folder, others, cache))
        for number, (folder, names) in enumerate(folders)
        if (others := [name for name in names if not name.lower().endswith((*SUFFIXES, ".zip", ".csv"))])
    ]
    for done, (number, index) in enumerate(lanes.map(index_dicom, calls), 1):
        indexes[number] = None if isinstance(index, Lost) else index
        watch(Progress("Sorting files", done, len(calls)))

    root, items = root.absolute(), []
    studies: dict[str, list[str]] = defaultdict(list)

    def add(place: Path, files: Iterable[Path]) -> None:
        items.append(Item(place.relative_to(root).as_posix(), list(map(str, files))))

    for (folder, names), index in zip(folders, indexes, strict=True):
        for case, own in group(names).items():
            add(folder / case, (folder / name for name in own))
        for name in names:
            if name.lower().endswith(".zip"):
                add(folder / name, [folder / name])
        if index is None:
            add(folder, [folder])
        for study, own in (index or {}).items():
            studies[study] += (str(folder / name) for name in own)
    for study, files in studies.items():
        places = sorted({Path(file).parent for file in files})
        shared = Path(os.path.commonpath(places))
        shared = places[0] if shared == root else shared
        items.append(Item(shared.relative_to(root).as_posix(), files, {}, *study.rsplit("\n", 1)))
    _check_count(len(items))
    return sorted(items, key=lambda item: (item.name, item.identity))


def _check_count(count: int) -> None:
    if not count:
        raise InputError("No study was found. Give a folder of DICOM, NIfTI, NRRD or zip files, or a table of them.")
    if count > MAX_STUDIES:
        raise InputError(f"There are {count:,} studies, and the limit is {MAX_STUDIES:,}. Split them.")
