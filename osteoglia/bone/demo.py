"""`osteoglia demo`: the phantom through the real pipeline."""

from pathlib import Path

import SimpleITK as sitk

from osteoglia.bone.estimate import Options
from osteoglia.bone.models import BoneModels
from osteoglia.bone.phantom import make_phantom
from osteoglia.bone.pipeline import analyse, files_to_keep, write_outputs
from osteoglia.bone.report.wording import summary
from osteoglia.imaging.header import Header
from osteoglia.imaging.scan import Scan
from osteoglia.outputs import staged

MARROW_HU = 135
PHANTOM = "phantom.nii.gz"


def phantom_scan() -> Scan:
    note = f"This is a synthetic phantom and not a patient. Its marrow is {MARROW_HU} HU; its age and sex are made up."
    return Scan(make_phantom(MARROW_HU).image, Header(patient_id="SYNTHETIC PHANTOM"), (note,))


def run_demo(folder: Path) -> str:
    kept = files_to_keep(folder, folder / PHANTOM)
    scan = phantom_scan()
    analysis = analyse(scan, BoneModels(), Options(age=65, sex="F", kvp=120))
    write_outputs(analysis, folder, kept)
    with staged(folder) as staging:
        sitk.WriteImage(scan.image.to_sitk(), str(staging / PHANTOM))
    return f"{summary(analysis.result)}\nThe report and the phantom are in {folder}."
