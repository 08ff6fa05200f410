"""Adding a corrected case to a folder that `glioma finetune` reads."""

import hashlib
from datetime import date
from pathlib import Path

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.collection import TABLE, listed
from osteoglia.glioma.labels import COLUMNS
from osteoglia.glioma.pipeline import Analysis
from osteoglia.glioma.regions import LABEL_OF_DEPTH, SEQUENCES
from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.files import write_nifti
from osteoglia.imaging.image import Image
from osteoglia.imaging.pseudonyms import pseudonym
from osteoglia.outputs import staged, writable
from osteoglia.tables import write_table


def collect(analysis: Analysis, folder: Path, patient_id: str | None = None) -> str:
    """Gives the case's name. The same study again replaces its earlier files. No identifier and no face is written."""
    prepared, tumour = analysis.prepared, analysis.tumour
    if not tumour.labels.voxels.any():
        raise InputError("The outline is empty, so there is nothing to learn from. Outline the tumour first.")
    drawn = tumour.labels.cropped(box_of(tumour.labels.voxels, 2))
    # A mask with the one value 1, and no labels in its row, stands for the whole tumour and says nothing of the core.
    is_whole = tumour.regions == ("whole",)
    mask = (drawn.voxels != 0).astype(np.uint8) if is_whole else drawn.voxels
    images = {**prepared.images, "seg": Image(mask, drawn.affine)}

    scan = prepared.study.scans[prepared.reference]
    content = hashlib.sha256(scan.image.volume.thinned(4).values.astype(np.float32).tobytes()).digest()
    identity = (patient_id or "").strip() or scan.header.patient_id
    with writable():
        name, rows = f"case-{pseudonym(folder, content)}", listed(folder)
        earlier = next((row for row in rows if row["case"] == name), {})
        patient = pseudonym(folder, identity.encode()) if identity else earlier.get("patient", name[-12:])
        row = earlier | {
            "case": name,
            "patient": patient,
            "added": date.today().isoformat(),
            "sequences": " ".join(prepared.images),
            "tumour_ml": analysis.result.volumes_ml[tumour.regions[0]],
            "edited": "yes" if analysis.result.corrected else "no",
            **dict(zip(COLUMNS, ("",) * 3 if is_whole else LABEL_OF_DEPTH[1:].tolist(), strict=True)),
        }
        # A new case stays hidden until it is whole and has its row.
        place = folder / name if (folder / name).is_dir() else folder / f".{name}"
        with staged(place, outdated=[f"{other}.nii.gz" for other in SEQUENCES if other not in images]) as staging:
            for stem, image in images.items():
                write_nifti(staging / f"{stem}.nii.gz", image)
        with staged(folder) as staging:
            write_table(staging / TABLE, [*(other for other in rows if other is not earlier), row])
        place.rename(folder / name)
    return name
