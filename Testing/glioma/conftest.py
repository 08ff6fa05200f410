import pytest
from raw_studies import raw_study

from osteoglia.glioma.pipeline import analyse
from osteoglia.glioma.recipes.heads import read_head


@pytest.fixture(scope="session")
def unseen(glioma_cases):
    return glioma_cases["TCGA-02-0047"]


@pytest.fixture(scope="session")
def images(unseen):
    return {name: scan.image for name, scan in unseen.read_study().scans.items()}


@pytest.fixture(scope="session")
def analysis(unseen, glioma_models):
    return analyse(unseen.read_study(), glioma_models)


@pytest.fixture(scope="session")
def raw(data, unseen):
    """The unseen case at 6.5 mm, moved and shaded, in the skull of a patient that nothing was trained on."""
    return raw_study(unseen, read_head(data / "head" / "patient01-study1", 1))
