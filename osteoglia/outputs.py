"""Writing a folder's files all together or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osteoglia.errors import InputError


@contextmanager
def staged(folder: Path, last: str | None = None) -> Iterator[Path]:
    """Give an empty folder to write in, and move its files into `folder` once the block has ended well.

    The file named `last` is removed first and arrives last, so it is there only beside a whole set.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            yield Path(name)
            if last:
                (folder / last).unlink(missing_ok=True)
            for path in sorted(Path(name).iterdir(), key=lambda path: path.name == last):
                path.replace(folder / path.name)
    except OSError as error:
        raise InputError(f"The output folder cannot be written ({error.strerror}). Choose another.") from error
