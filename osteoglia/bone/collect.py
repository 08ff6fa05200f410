"""Adding a corrected case to a data folder that `bone train` reads."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from osteoglia.bone.cases import CASE_COLUMNS, CENTRE_COLUMNS, VERSE_VALUES, read_rows
from osteoglia.bone.corrections import check_order
from osteoglia.bone.exclusions import CUT
from osteoglia.bone.levels import MEASURED, SPINE
from osteoglia.bone.pipeline import Analysis
from osteoglia.imaging.image import Image
from osteoglia.imaging.pseudonyms import pseudonym
from osteoglia.outputs import staged
from osteoglia.tables import write_table


def collect(analysis: Analysis, neighbours_mm: dict[str, np.ndarray], data: Path) -> str:
    """Gives the case's name. The same scan again replaces its earlier files and rows. No identifier is written."""
    scan, posture = analysis.scan, analysis.centres.posture
    points = neighbours_mm | analysis.centres.points_mm
    points = {level: points[level] for level in SPINE if level in points}
    check_order(replace(analysis.centres, points_mm=points), "centres")
    cut = [vertebra.level for vertebra in analysis.result.vertebrae if vertebra.exclusion == CUT]
    values = np.array([0, *(VERSE_VALUES[level] for level in MEASURED)], np.uint8)
    labels = Image(values[analysis.masks.voxels], analysis.masks.affine, is_labels=True)

    with staged(data / "ct") as tables:
        cases, centres = _rows(data, "cases.csv", CASE_COLUMNS), _rows(data, "centres.csv", CENTRE_COLUMNS)
        content = hashlib.sha256(scan.image.volume.thinned(4).values.tobytes()).digest()
        name = f"case-{pseudonym(data, content)}"
        patient = pseudonym(data, scan.header.patient_id.encode() if scan.header.patient_id else content)
        with staged(data / "ct" / name) as files:
            for file, image in (("ct.nrrd", scan.image), ("labels.nrrd", labels)):
                sitk.WriteImage(image.turned(posture).to_sitk(), str(files / file), True, 1)
        case = {
            "case": name,
            "patient": patient,
            "split": next((row["split"] for row in cases if row["patient"] == patient), "train"),
            "image": f"ct/{name}/ct.nrrd",
            "labels": f"ct/{name}/labels.nrrd",
            "labelled_by": "OsteoGlia, as accepted or corrected in 3D Slicer",
        }
        own = [
            {"case": name, "level": level}
            | {f"{axis}_lps_mm": f"{mm:.2f}" for axis, mm in zip("xyz", point * posture, strict=True)}
            | {"whole_in_view": "no" if level in cut else "yes"}
            for level, point in points.items()
        ]
        write_table(tables / "cases.csv", [row for row in cases if row["case"] != name] + [case])
        write_table(tables / "centres.csv", [row for row in centres if row["case"] != name] + own)
    return name


def _rows(data: Path, name: str, columns: tuple[str, ...]) -> list[dict[str, str]]:
    return read_rows(data, name, columns) if (data / "ct" / name).exists() else []
