import pytest

pytest.register_assert_rewrite("bone_panel.checks")

from bone_panel.checks import open_and_run
from scans import save
from SlicerHost.application import CHECKOUT
from SlicerHost.fixtures import host, open_panel  # noqa: F401


@pytest.fixture
def user(open_panel):  # noqa: F811
    return open_panel("BoneDensityCT")


@pytest.fixture
def logic(host):  # noqa: F811
    host.load(CHECKOUT / "BoneDensityCT")
    from BoneDensityCT import BoneDensityCTLogic

    return BoneDensityCTLogic()


@pytest.fixture(scope="session")
def phantom_file(phantom, tmp_path_factory):
    return save(phantom.image, tmp_path_factory.mktemp("phantom") / "ct.nrrd")


@pytest.fixture
def measured(user, phantom_file):
    """The panel, with a result."""
    open_and_run(user, phantom_file)
    return user
