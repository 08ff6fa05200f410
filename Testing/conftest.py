import os
from pathlib import Path

import pytest
from hypothesis import settings

from osteoglia.bone.cases import read_cases
from osteoglia.bone.estimate import Options
from osteoglia.bone.models import BoneModels
from osteoglia.bone.phantom import make_phantom
from osteoglia.bone.pipeline import analyse
from osteoglia.glioma.cases import read_cases as glioma_cases_in
from osteoglia.glioma.models import GliomaModels
from osteoglia.imaging.files import read_image
from osteoglia.imaging.scan import Scan

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("OSTEOGLIA_DATA"):
        pytest.skip("OSTEOGLIA_DATA is not set")
    return Path(os.environ["OSTEOGLIA_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_scan(data):
    """A case by name. The sample data holds some cases as NIfTI copies, and others not at all."""
    cases = {case.name: case for case in read_cases(data)}

    def read(name):
        case, copy = cases[name], data / "ct" / name / "ct.nii.gz"
        if case.image.exists():
            return case.read_scan(), case
        if copy.exists():
            return Scan(read_image(copy)), case
        pytest.skip(f"{name} is only in the full data set")

    return read


@pytest.fixture(scope="session")
def models():
    return BoneModels()


@pytest.fixture(scope="session")
def phantom():
    return make_phantom(marrow_hu=190, seed=1)


@pytest.fixture(scope="session")
def measure(models):
    def run(image, **options):
        scan = image if isinstance(image, Scan) else Scan(image)
        return analyse(scan, models, Options(**options)).result

    return run


@pytest.fixture(scope="session")
def phantom_analysis(phantom, models):
    return analyse(Scan(phantom.image), models, Options(age=60, sex="F", kvp=120))


@pytest.fixture(scope="session")
def glioma_models():
    return GliomaModels()


@pytest.fixture(scope="session")
def glioma_cases(data):
    """The three of the sample data. The shipped model has not seen TCGA-02-0047."""
    cases = [case for split in ("train", "test") for case in glioma_cases_in(data / "glioma", split)]
    return {case.name: case for case in cases if case.name in ("TCGA-02-0006", "TCGA-CS-4942", "TCGA-02-0047")}
