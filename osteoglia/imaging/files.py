"""Reading one image file, within the size limit."""

import gzip
import math
import os
import re
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from osteoglia.errors import InputError
from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import OUTSIDE_HU

MAX_VOXELS = 1_500_000_000
MAX_EXTENT_MM = 2500
SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")

# ITK's warnings quote paths, which can hold a patient's name. What matters in them reaches the user as an InputError.
sitk.ProcessObject.SetGlobalWarningDisplay(False)
# Or ITK refuses a sheared NIfTI file. It then straightens the grid, which `_image` undoes.
os.environ["ITK_NIFTI_SFORM_PERMISSIVE"] = "1"
SFORM_AT, RAS_TO_LPS = 280, np.diag([-1.0, -1, 1, 1])


def image_files(folder: Path) -> list[Path]:
    """Those directly in the folder. Hidden ones, such as the shadows that macOS leaves, are not images."""
    return sorted(p for p in folder.iterdir() if p.name.lower().endswith(SUFFIXES) and not p.name.startswith("."))


def is_mask_name(name: str) -> bool:
    words = r"(?<![a-z])(seg|segmentation|mask|labels?|truth|gt|tumou?r)(?![a-z])"
    return bool(re.search(words, name.lower()))


def check_size(size: Sequence[int], spacing_mm: Sequence[float]) -> None:
    if math.prod(size) > MAX_VOXELS:
        raise InputError(
            f"The image has {math.prod(size):,} voxels, and the limit is {MAX_VOXELS:,}. Crop it to the region needed.",
            "too_large",
        )
    extent = max(n * mm for n, mm in zip(size, spacing_mm, strict=True))
    if extent > MAX_EXTENT_MM:
        raise InputError(
            f"The image measures {extent:,.0f} mm, and the limit is {MAX_EXTENT_MM:,} mm. Check its voxel size.",
            "too_large",
        )


def read_file(path: Path, what: str, several: bool = False) -> sitk.Image:
    """A 3D image with its metadata, or `several` along a fourth axis.

    `what` names the file in messages, since its path may name the patient.
    """
    if not path.is_file():
        raise InputError(f"The {what} file does not exist. Check its path.", "missing")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        size = reader.GetSize()
        if len(size) < 3 or min(size[:3]) < 2 or math.prod(size[3 + several :]) > 1:
            shape = " x ".join(map(str, size))
            raise InputError(
                f"The {what} is {shape} voxels, which is not one 3D volume. Give a single volume.", "not_a_volume"
            )
        check_size((*size[:3], math.prod(size[3:]) * reader.GetNumberOfComponents()), (*reader.GetSpacing()[:3], 0))
        reader.SetExtractSize([side if side > 1 else 0 for side in size])
        if reader.HasMetaDataKey("vox_offset"):
            offset, bits = (int(float(reader.GetMetaData(key))) for key in ("vox_offset", "bitpix"))
            _check_length(path, offset + math.prod(size) * bits // 8)
        return reader.Execute()
    except (RuntimeError, OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"The {what} file is damaged, or is not a NIfTI or NRRD image with a valid grid. Export it again.",
            "damaged",
        ) from error


def _check_length(path: Path, length: int) -> None:
    """ITK fills in what a truncated NIfTI file lacks, and says nothing."""
    if path.suffix.lower() == ".nii" and path.stat().st_size < length:
        raise EOFError
    if path.suffix.lower() == ".gz":
        with path.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            stated = int.from_bytes(file.read(), "little")
        # A whole gzip file ends with its length, unless it was written in several parts.
        if stated != length % 2**32:
            with gzip.open(path) as stream:
                if stream.seek(length) < length:
                    raise EOFError


def read_image(path: Path, what: str = "scan", is_labels: bool = False, air: float = OUTSIDE_HU) -> Image:
    """Values that are not finite become `air`, or zero among labels."""
    stored = read_file(path, what)
    if stored.GetNumberOfComponentsPerPixel() != 1:
        raise InputError(
            f"The {what} has several values in each voxel, as a colour image has. Give the original.", "not_a_volume"
        )
    return _image(stored, stored, is_labels, 0 if is_labels else air)


def read_volumes(path: Path, what: str) -> list[Image]:
    """The volumes of a file that holds them along a fourth axis, or as the components of each voxel."""
    stored = read_file(path, what, several=True)
    if stored.GetDimension() == 4:
        parts = [stored[:, :, :, n] for n in range(stored.GetSize()[3])]
    elif (count := stored.GetNumberOfComponentsPerPixel()) > 1:
        parts = [sitk.VectorIndexSelectionCast(stored, n) for n in range(count)]
    else:
        parts = [stored]
    return [_image(part, stored, False, 0) for part in parts]


def _image(part: sitk.Image, stored: sitk.Image, is_labels: bool, air: float) -> Image:
    image = Image.from_sitk(part, is_labels)
    if stored.HasMetaDataKey("sform_code") and int(stored.GetMetaData("sform_code")) > 0:
        rows = [np.array(stored.GetMetaData(f"srow_{axis}").split(), float) for axis in "xyz"]
        affine = RAS_TO_LPS @ np.vstack([*rows, [0, 0, 0, 1]])
        if 1e-4 < _shear(affine) < 0.9:
            image = Image(image.voxels, affine, is_labels)
    if image.voxels.dtype.kind == "f" and not np.isfinite(image.voxels.sum()):
        np.nan_to_num(image.voxels, copy=False, nan=air, posinf=air, neginf=air)
    return image


def _shear(affine: np.ndarray) -> float:
    """The largest cosine between two axes."""
    axes = affine[:3, :3] / np.maximum(np.linalg.norm(affine[:3, :3], axis=0), 1e-12)
    return float(np.abs(axes.T @ axes - np.eye(3)).max())


def write_nifti(path: Path, image: Image) -> None:
    """To a `.nii.gz` file. ITK would straighten a sheared grid, so the true one is put in the header afterwards."""
    plain = path.with_suffix("")
    sitk.WriteImage(image.to_sitk(), str(plain))
    content = bytearray(plain.read_bytes())
    plain.unlink()
    struct.pack_into("=12f", content, SFORM_AT, *(RAS_TO_LPS @ image.affine)[:3].ravel())
    path.write_bytes(gzip.compress(content, 1, mtime=0))
