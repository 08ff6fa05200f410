"""One DICOM image: its header, and its pixels."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from osteoglia.errors import InputError
from osteoglia.imaging.files import check_size
from osteoglia.imaging.header import TAGS
from osteoglia.imaging.volume import OUTSIDE_HU

PIXEL_DATA = b"\xe0\x7f\x10\0"
FRAME_TAGS = {
    "thickness": ("PixelMeasuresSequence", "SliceThickness"),
    "kvp": ("CTXRayDetailsSequence", "KVP"),
    "filter": ("CTXRayDetailsSequence", "FilterType"),
    "slope": ("PixelValueTransformationSequence", "RescaleSlope"),
    "intercept": ("PixelValueTransformationSequence", "RescaleIntercept"),
    "rescale_type": ("PixelValueTransformationSequence", "RescaleType"),
    "acquisition": ("FrameContentSequence", "FrameAcquisitionNumber"),
}
"""Where an enhanced multi-frame file keeps what a single slice has among its tags."""


@dataclass(frozen=True, eq=False)
class DicomFile:
    """A slice, a frame of an enhanced multi-frame file, or an older file that holds a whole stack."""

    path: Path
    tags: dict[str, str]
    size: tuple[int, int, int]
    spacing_mm: tuple[float, float, float]
    direction: np.ndarray
    position_mm: np.ndarray
    frame: int | None = None
    decoded_rescale: tuple[float, float] = (1, 0)
    """For a frame, the slope and intercept that the decoder applies to the whole file: those of the first frame."""


def read_headers(path: Path) -> list[DicomFile]:
    """Empty for anything that is not a DICOM image."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO("GDCMImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        return []
    tags = {
        name: reader.GetMetaData(tag).strip(" \0") if reader.HasMetaDataKey(tag) else "" for name, tag in TAGS.items()
    }
    if reader.GetNumberOfComponents() != 1:
        return []
    direction = np.reshape(reader.GetDirection(), (3, 3))
    file = DicomFile(path, tags, reader.GetSize(), reader.GetSpacing(), direction, np.array(reader.GetOrigin()))
    if tags["position"]:
        return [file]
    return _frames(file) if tags["modality"].upper() in ("CT", "MR") else [file] * (file.size[2] > 1)


def _frames(file: DicomFile) -> list[DicomFile]:
    """The decoder would take the frames to be evenly spaced, in order, and rescaled alike."""
    import pydicom  # Takes a fifth of a second, and most scans do without it.

    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = pydicom.dcmread(file.path, stop_before_pixels=True, force=True)
            shared = (dataset.get("SharedFunctionalGroupsSequence") or [{}])[0]
            frames = [_frame(file, n, (own, shared)) for n, own in enumerate(dataset.PerFrameFunctionalGroupsSequence)]
    except (AttributeError, TypeError, ValueError, OSError):
        return []  # Without a position for each frame there is no volume.
    if len(frames) != file.size[2]:
        return []
    check_size(file.size, (0, 0, 0))
    return [replace(frame, decoded_rescale=_rescale(frames[0])) for frame in frames]


def _frame(file: DicomFile, number: int, groups: tuple[Any, Any]) -> DicomFile:
    def value(sequence: str, name: str) -> Any:
        return next((group[sequence][0].get(name) for group in groups if group.get(sequence)), None)

    tags = {name: str(found) for name, where in FRAME_TAGS.items() if (found := value(*where)) is not None}
    if kind := value("CTImageFrameTypeSequence", "FrameType") or value("MRImageFrameTypeSequence", "FrameType"):
        tags["image_type"] = "\\".join(kind)
    axes = np.array(value("PlaneOrientationSequence", "ImageOrientationPatient"), float).reshape(2, 3)
    between_rows, between_columns = map(float, value("PixelMeasuresSequence", "PixelSpacing"))
    return DicomFile(
        file.path,
        file.tags | tags,
        (*file.size[:2], 1),
        (between_columns, between_rows, file.spacing_mm[2]),
        np.column_stack([*axes, np.cross(*axes)]),
        np.array(value("PlanePositionSequence", "ImagePositionPatient"), float).reshape(3),
        number,
    )


def decode(file: DicomFile) -> np.ndarray:
    """Every frame of the file."""
    try:
        plain = _plain_pixels(file)
        return (
            plain
            if plain is not None
            else sitk.GetArrayFromImage(sitk.ReadImage(str(file.path), imageIO="GDCMImageIO"))
        )
    except (RuntimeError, OSError) as error:
        raise InputError(
            f"The slice at {file.position_mm[2]:.1f} mm is damaged or cannot be decoded. Export the series again.",
            "damaged",
        ) from error


def _plain_pixels(file: DicomFile) -> np.ndarray | None:
    """Nearly every slice ends in its bare pixels. The decoder would parse the header twice more to reach them."""
    tags, length = file.tags, 2 * file.size[0] * file.size[1]
    bits = int(tags["bits_stored"]) if tags["bits_stored"].isdecimal() else 0
    form = tags["bits_allocated"], tags["photometric"], tags["high_bit"], file.size[2], file.frame
    if form != ("16", "MONOCHROME2", str(bits - 1), 1, None) or tags["signed"] not in ("0", "1"):
        return None
    tail = file.path.read_bytes()[-length - 12 :]
    count = length.to_bytes(4, "little")
    if not (tail[:12] == PIXEL_DATA + b"OW\0\0" + count or tail[4:12] == PIXEL_DATA + count) or len(tail) < length + 12:
        return None
    stored = np.frombuffer(tail, "<i2" if tags["signed"] == "1" else "<u2", offset=12).reshape(1, *file.size[1::-1])
    if bits < 16:
        stored = stored << (16 - bits) >> (16 - bits)
    slope, intercept = _rescale(file)
    if (
        slope == 1
        and intercept.is_integer()
        and int(stored.min()) + intercept >= -(2**15)
        and stored.max() < 2**14 > abs(intercept)
    ):
        return stored.view(np.int16) + np.int16(intercept)
    return stored * slope + intercept


def pixels_of(file: DicomFile, decoded: np.ndarray) -> np.ndarray:
    """[slice, row, column]: HU as int16, or MRI values, which have no set range, as float32."""
    slope, intercept = _rescale(file)
    if file.frame is not None:
        decoded = decoded[file.frame : file.frame + 1]
        if (slope, intercept) != file.decoded_rescale:
            decoded = (decoded - file.decoded_rescale[1]) / file.decoded_rescale[0] * slope + intercept
    if file.tags["modality"].upper() == "MR":
        return decoded.astype(np.float32)
    if file.tags["padding"].lstrip("-").isdecimal():
        # Scanners write the same sixteen bits as signed or as unsigned, whichever the pixels are.
        stored = int(file.tags["padding"]) % 2**16
        if (padding := stored * slope + intercept) > 3000 and decoded.max() >= padding - abs(slope) / 2:
            decoded = np.where(np.abs(decoded - padding) <= abs(slope) / 2, OUTSIDE_HU, decoded.astype(np.float32))
    if decoded.dtype.kind == "f":
        decoded = np.rint(decoded)
    return decoded if decoded.dtype == np.int16 else np.clip(decoded, -32768, 32767).astype(np.int16)


def _rescale(file: DicomFile) -> tuple[float, float]:
    try:
        return float(file.tags["slope"] or 1) or 1.0, float(file.tags["intercept"] or 0)
    except ValueError as error:
        raise InputError(
            "A slice's rescale slope or intercept is damaged. Export the series again.", "damaged"
        ) from error
