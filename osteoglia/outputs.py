"""Writing a folder's files all together or not at all, and never over an input or a correction."""

import hashlib
import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from osteoglia.errors import InputError

RESULT = "result.json"
PARTIAL, WHOLE = ".partial-", ".whole"
USE = "Research use only. Not a medical device."


@contextmanager
def writable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"The output folder cannot be written ({error.strerror}). Choose another.") from error


@contextmanager
def staged(folder: Path, last: str | None = None, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Give an empty folder to write in, and move its files into `folder` once the block has ended well.

    The file named `last` is removed first and arrives last, so it is there only beside a whole set.
    Files named in `outdated` belong to the set before, and are removed.
    """
    with writable():
        folder.mkdir(parents=True, exist_ok=True)
        finish(folder, last)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as name:
            (staging := Path(name, "files")).mkdir()
            yield staging
            for old in outdated:
                (folder / old).unlink(missing_ok=True)
            staging.rename(folder / WHOLE)
        finish(folder, last)


def finish(folder: Path, last: str | None) -> None:
    """Move in a whole set that is waiting, as one is if its process was killed while it moved them."""
    if (folder / WHOLE).is_dir():
        waiting = sorted((folder / WHOLE).iterdir(), key=lambda path: path.name == last)
        if waiting and waiting[-1].name == last:
            (folder / last).unlink(missing_ok=True)
        for path in waiting:
            path.replace(folder / path.name)
        (folder / WHOLE).rmdir()


def write_whole(path: Path, content: bytes) -> None:
    """One file. Others may write to its folder at the same time."""
    with writable():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex}")
        partial.write_bytes(content)
        partial.replace(path)


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def kept_corrections(
    folder: Path, names: Iterable[str], inputs: Iterable[Path], corrections: Mapping[str, tuple[str, Path | None]]
) -> list[str]:
    """Those of the files `names` that are read as corrections. Refuses a run that would replace an input or an edit.

    `corrections` has, for each file that a user may edit, the option that reads it back and the path given there.
    The folder's result says, under `generated_sha256`, what those files held when they were written.
    """
    with writable():
        finish(folder, RESULT)
    try:
        generated = dict(json.loads((folder / RESULT).read_bytes())["generated_sha256"])
    except (OSError, ValueError, KeyError, TypeError):
        generated = {}
    read = [path for path in (*inputs, *(path for _, path in corrections.values())) if path and path.exists()]
    kept = []
    for name in names:
        path, (option, own) = folder / name, corrections.get(name, (None, None))
        if not path.is_file():
            continue
        if own and own.exists() and path.samefile(own):
            kept.append(name)
        elif any(map(path.samefile, read)):
            raise InputError(f"An input would be replaced by {name}. Choose another output folder.")
        elif option and digest(path) not in (generated.get(name), own and own.is_file() and digest(own)):
            raise InputError(
                f"{name} in the output folder holds corrections that this run would replace. "
                f"Pass it with {option}, or choose another output folder."
            )
    return kept
