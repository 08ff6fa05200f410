"""Zip files, unpacked for as long as they are needed."""

import shutil
import tempfile
import weakref
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from osteoglia.errors import InputError
from osteoglia.imaging.files import SUFFIXES

MAX_FILES, MAX_BYTES = 50_000, 8 * 10**9


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


class Unpacked:
    """A temporary folder, which is removed when the last reference to this goes, or when Python ends."""

    def __init__(self, path: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="osteoglia-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        try:
            with zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
                    raise InputError(
                        f"The zip file holds over {MAX_FILES:,} files or {MAX_BYTES // 10**9} GB. Give one study.",
                        "too_large",
                    )
                for number, member in enumerate(members):
                    name = PurePosixPath(member.filename.replace("\\", "/")).name
                    # Only an image file's name says anything, and the others may name the patient.
                    name = name if name.lower().endswith(SUFFIXES) else str(number)
                    with archive.open(member) as source, (self.folder / name).open("xb") as target:
                        shutil.copyfileobj(source, target)
        except FileExistsError as error:
            raise InputError("The zip file holds several cases. Unpack it, and give one.", "ambiguous") from error
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
            raise InputError(
                "The zip file is damaged, or has a password. Unpack it, and give its folder.", "damaged"
            ) from error
