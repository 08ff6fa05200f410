"""Masks as Slicer's `.seg.nrrd`."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.files import read_file
from osteoglia.imaging.image import Image


@dataclass(frozen=True)
class Segment:
    name: str
    value: int
    colour: tuple[int, int, int]
    terminology: str


def write_segmentation(path: Path, labels: Image, scan: Image, segments: list[Segment]) -> None:
    """Write labels that lie on a part of the scan's grid, on the whole of it."""
    image = sitk.Image(scan.size.tolist(), sitk.sitkUInt8)
    box = scan.box_for(labels)[::-1]
    image[box] = sitk.GetImageFromArray(labels.voxels)
    scan.place(image)
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for n, segment in enumerate(segments):
        fields |= {
            f"Segment{n}_ID": segment.name,
            f"Segment{n}_Name": segment.name,
            f"Segment{n}_Color": " ".join(f"{part / 255:.3f}" for part in segment.colour),
            f"Segment{n}_LabelValue": str(segment.value),
            f"Segment{n}_Layer": "0",
            f"Segment{n}_Extent": " ".join(f"{side.start} {side.stop - 1}" for side in box),
            f"Segment{n}_Tags": f"TerminologyEntry:{segment.terminology}|",
        }
    for key, value in fields.items():
        image.SetMetaData(key, value)
    sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)


def read_segments(path: Path, what: str) -> list[tuple[str | float, Image]]:
    """Each segment that is not empty, as a cropped mask. It goes by its name, or in a plain label map by its value.

    Slicer renumbers and layers segments as they are edited, so only names can be trusted in its files.
    """
    stored = read_file(path, what)
    whole = Image.from_sitk(stored, is_labels=True)
    layers = whole.voxels.reshape(*whole.voxels.shape[:3], -1)
    fields = {key: stored.GetMetaData(key) for key in stored.GetMetaDataKeys()}
    listed: list[tuple[str | float, int, float]] = [
        (
            fields[f"Segment{n}_Name"],
            int(fields.get(f"Segment{n}_Layer", n)),
            int(fields.get(f"Segment{n}_LabelValue", 1)),
        )
        for n in itertools.takewhile(lambda n: f"Segment{n}_Name" in fields, itertools.count())
    ]
    listed = listed or [(value, 0, value) for value in np.unique(layers[layers != 0])[:256].tolist()]
    segments = []
    for name, layer, value in listed:
        inside = layers[..., layer] == value
        if inside.any():
            part = Image(inside, whole.affine).cropped(box_of(inside))
            segments.append((name, Image(part.voxels.astype(np.uint8), part.affine, is_labels=True)))
    return segments
