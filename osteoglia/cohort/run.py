"""`batch`: every study of a cohort, to one table."""

import secrets
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from osteoglia import __version__
from osteoglia.cohort import discover
from osteoglia.cohort.executors import Pool, pool
from osteoglia.cohort.gallery import GALLERY, write_gallery
from osteoglia.cohort.item import CASES, PRIVATE, CaseFolder, Item, private_folder, stamp
from osteoglia.cohort.lanes import Lost
from osteoglia.cohort.task import FAILED, REFUSED, Batch, Row, Task, drop_results, kind_named, run_task
from osteoglia.errors import InputError
from osteoglia.imaging.pseudonyms import salted
from osteoglia.outputs import PARTIAL, RESULT, digest, staged, writable, write_whole
from osteoglia.progress import Progress
from osteoglia.tables import write_table

TABLE = "results.csv"
LOST = {
    "crashed": "Its worker ended twice without an answer, perhaps for lack of memory. Use fewer --workers.",
    "timed_out": "It gave no answer in time. Check its files, or raise --timeout.",
}
Watch = Callable[[Progress], None]


def run_batch(
    kind: str,
    source: Path | str,
    output: Path | str,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout_seconds: float = 600,
    pseudonymize: bool = False,
    dicom: bool = False,
    model: Path | str | None = None,
    device: str = "auto",
    watch: Watch = lambda progress: None,
) -> list[Row]:
    """What `osteoglia bone batch` and `osteoglia glioma batch` do; `kind` says which. Gives the table's rows.

    The same call again computes only the cases that failed, or whose input, corrections or model have changed.
    """
    source, output = Path(source), Path(output).resolve()
    if kind not in ("bone", "glioma"):
        raise InputError(f"A batch is of the kind bone or glioma, not {kind!r}.")
    if pseudonymize and dicom:
        raise InputError("DICOM results carry their study's identifiers. Choose --dicom or --pseudonymize.")
    if not source.exists():
        raise InputError("The cohort's folder or table does not exist. Check its path.")
    if source.resolve() in (output.resolve(), (output / TABLE).resolve()):
        raise InputError("The results would be mixed with the input. Choose another output folder.")
    module, folder = kind_named(kind), None if model is None else str(Path(model).absolute())
    ids = " ".join(f"{stage}:{key}" for stage, key in module.Models(folder, "cpu").ids.items())
    private = private_folder(output, pseudonymize)
    items = None if source.is_dir() else discover.from_table(source, module.PATHS, module.SETTINGS)
    with (
        _claimed(output, private, kind) as (salt, scratch),
        pool(workers, scheduler, timeout_seconds, scratch) as lanes,
    ):
        items = items or discover.in_tree(source, output, private / "index", module.group, lanes, watch)
        rows = _rows(items, Batch(kind, salt, folder, ids, device, pseudonymize, dicom), output, lanes, watch)
        write_gallery(output, rows, module.COLUMNS)
        with staged(output) as staging:
            write_table(staging / TABLE, rows)
    return rows


def summary(rows: list[Row]) -> str:
    counts = Counter(f"{row['status']} {row['reason']}".strip() for row in rows)
    lines = [f"{count:7} {status}" for status, count in sorted(counts.items())]
    return "\n".join([*lines, f"The table is {TABLE} in the output folder, and the pictures are in {GALLERY}."])


@contextmanager
def _claimed(output: Path, private: Path, mode: str) -> Iterator[tuple[str, Path]]:
    """The cohort's salt, and an empty folder for temporary files."""
    scratch = private / "scratch"
    if private.parent != output and (output / PRIVATE).exists():
        raise InputError("The output folder holds a batch of another kind, with identifiers. Choose another folder.")
    if not private.is_dir() and any((output / name).exists() for name in (TABLE, GALLERY, CASES)):
        raise InputError(
            "The output folder holds another kind of batch, or files that one would replace. Choose another."
        )
    with writable():
        output.mkdir(parents=True, exist_ok=True)
        private.mkdir(0o700, parents=True, exist_ok=True)
    # SQLite's lock works on every system, and goes with its process.
    with closing(sqlite3.connect(private / "lock", timeout=0)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise InputError("Another batch is writing to this output folder. Wait for it to end.") from error
        for name, first in (("mode", mode), ("salt", secrets.token_hex(16))):
            if not (private / name).exists():
                write_whole(private / name, first.encode())
        if (earlier := (private / "mode").read_text()) != mode:
            raise InputError(f"The output folder holds a batch of another kind ({earlier}). Choose another folder.")
        for path in [scratch, *output.rglob(f"{PARTIAL}*"), *private.rglob(f"{PARTIAL}*")]:
            shutil.rmtree(path, ignore_errors=True)
            path.unlink(missing_ok=True)
        scratch.mkdir()
        yield (private / "salt").read_text().strip(), scratch
        shutil.rmtree(scratch, ignore_errors=True)


def _rows(items: list[Item], batch: Batch, output: Path, lanes: Pool, watch: Watch) -> list[Row]:
    module = kind_named(batch.kind)
    rows: dict[int, Row] = {}
    due = []
    for number, item in enumerate(items):
        folder = CaseFolder(output / CASES / salted(batch.salt, item.identity)[:12])
        paths = [*item.paths, *(Path(item.settings[name]) for name in module.PATHS if name in item.settings)]
        basis = salted(batch.salt, repr([stamp(paths), item, batch.model_ids]))
        review = folder.review()
        task = Task(batch, item, folder, item.settings | review.get("settings", {}), review.get("basis") == basis)
        edits = {name: digest(path) for name, path in folder.edited(module.CORRECTIONS).items()}
        fingerprint = salted(batch.salt, repr([basis, edits, task.settings, task.reviewed, batch.dicom, __version__]))
        record = folder.record()
        if record.get("fingerprint") == fingerprint and (
            record["row"]["status"] == REFUSED or (folder.path / RESULT).is_file()
        ):
            rows[number] = record["row"]
        else:
            due.append((number, task, basis, fingerprint))

    start, lane_cases = time.monotonic(), -(-len(due) // lanes.width())
    calls = ((tag, (tag[1], lane_cases)) for tag in due)
    watch(Progress("Cases", len(rows), len(items)))
    for done, ((number, task, basis, fingerprint), row) in enumerate(lanes.map(run_task, calls), 1):
        rows[number] = row = task.row(FAILED, row.code, LOST[row.code]) if isinstance(row, Lost) else row
        if row["status"] in (REFUSED, FAILED):
            drop_results(task.folder, module)
        task.folder.remember(batch.kind, task.item, batch.model)
        task.folder.keep(row, basis, None if row["status"] == FAILED else fingerprint)
        watch(Progress("Cases", len(rows), len(items), None, (time.monotonic() - start) / done * (len(due) - done)))
    return [rows[number] for number in range(len(items))]
