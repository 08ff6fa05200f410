"""A made-up site: real CTs with their bone made thinner or denser, and DXA values from a known line with noise.

python Testing/simulated_site.py DATA OUT
"""

import sys
from pathlib import Path

import numpy as np
from scans import save, upright

from osteoglia.bone.cases import read_cases
from osteoglia.bone.estimate import Options, examine_all
from osteoglia.bone.memo import Memo
from osteoglia.bone.models import BoneModels
from osteoglia.bone.pipeline import analyse
from osteoglia.bone.surrogate import surrogate
from osteoglia.errors import InputError
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan
from osteoglia.tables import write_table

SLOPE, OFFSET, NOISE = 0.7, 0.12, 0.03
"""The noise is for each patient, in g/cm2. Each vertebra has a third as much again of its own."""


def write_site(scans, folder, models, patients):
    """Writes `scans/` and `dxa.csv`, and gives the table's rows. The DXA is made from the surrogate, not the model."""
    random, rows, spines = np.random.default_rng(0), [], []
    for scan in scans:
        try:
            found = analyse(scan, models, Options())
        except InputError:
            continue
        if not found.centres.doubts and sum(vertebra.included for vertebra in found.result.vertebrae) > 2:
            spines.append(found)
    (folder / "scans").mkdir(parents=True)
    for n in range(patients):
        found = spines[n % len(spines)]
        image = upright(found.scan.image)
        reach = np.array([[-110, -130, -60], [110, 60, 60]])
        corners = found.masks.corners_mm
        image = image.cropped(image.box_around(np.array([corners.min(0), corners.max(0)]) + reach))
        values = image.voxels + np.maximum(image.voxels - 50, 0) * np.float32(random.uniform(-0.45, 0.25))
        image = Image(values.astype(np.int16), image.affine)
        save(image, folder / "scans" / f"{n + 1:04}.nrrd")
        masks = found.masks.resampled(image.affine, image.size, 0)
        examined = examine_all(image, found.centres, masks, None, Memo())[1]
        true = surrogate({v.level: examined[v.level].specimen for v in found.result.vertebrae if v.included})
        own = OFFSET + random.normal(0, NOISE)
        dxa = {level: round(SLOPE * value + own + random.normal(0, NOISE / 3), 3) for level, value in true.items()}
        rows.append({"Patient ID": n + 1, "Maker": "Hologic", **dict.fromkeys(("L1", "L2", "L3", "L4")), **dxa})
    write_table(folder / "dxa.csv", rows)
    return rows


if __name__ == "__main__":
    cases = {case.patient: case for case in read_cases(Path(sys.argv[1])) if case.image}
    write_site((Scan(case.read_scan().image) for case in cases.values()), Path(sys.argv[2]), BoneModels(), 45)
