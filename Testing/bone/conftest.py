import pytest
from scans import save

from osteoglia.imaging.image import Image

CASES = """case,patient,split,image,labels,labelled_by
masked,a,train,ct/ct.nrrd,ct/labels.nrrd,the shipped model
unmasked,b,train,ct/ct.nrrd,,
shape,c,train,,ct/labels.nrrd,the shipped model
held,d,train,ct/absent.nrrd,,
unseen,e,test,ct/ct.nrrd,ct/labels.nrrd,the shipped model
"""


@pytest.fixture(scope="session")
def dataset(phantom, phantom_analysis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "ct"
    folder.mkdir()
    masks = phantom_analysis.masks
    save(phantom.image, folder / "ct.nrrd")
    save(Image((masks.voxels + 19) * (masks.voxels > 0), masks.affine), folder / "labels.nrrd")
    (folder / "cases.csv").write_text(CASES)
    rows = [
        f"{case},{level},{x},{y},{z},190"
        for case in ("masked", "unmasked", "unseen")
        for level, (x, y, z) in phantom.centres_mm.items()
    ]
    (folder / "centres.csv").write_text("\n".join(["case,level,x_lps_mm,y_lps_mm,z_lps_mm,trabecular_hu", *rows]))
    return folder.parent
