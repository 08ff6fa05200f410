import pytest

pytest.register_assert_rewrite("glioma_panel.checks")

from scans import save, with_values
from SlicerHost.fixtures import host, open_panel  # noqa: F401

from osteoglia.imaging.boxes import box_of
from osteoglia.imaging.frames import grid_around, on_grid
from osteoglia.imaging.image import Image


@pytest.fixture
def user(open_panel, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return open_panel("GliomaSegment")


@pytest.fixture(scope="session")
def studies(glioma_cases):
    """Two real studies' T1c and FLAIR, at 2 mm for speed."""

    def thinned(case):
        images = {name: scan.image for name, scan in case.read_study().only(("t1c", "flair")).scans.items()}
        flair = images["flair"]
        grid = grid_around(flair.cropped(box_of(flair.voxels, 6)).corners_mm, flair, 2)
        inside = on_grid(with_values(flair, flair.voxels != 0), grid) > 0.5
        return {name: Image((on_grid(own, grid) * inside).astype("int16"), grid.affine) for name, own in images.items()}

    return [thinned(glioma_cases[name]) for name in ("TCGA-02-0006", "TCGA-CS-4942")]


@pytest.fixture(scope="session")
def folders(studies, tmp_path_factory):
    made = [tmp_path_factory.mktemp("Quillfeather") for _ in studies]
    for folder, study in zip(made, studies, strict=True):
        for name, image in study.items():
            save(image, folder / f"{folder.name}_{name}.nii.gz")
    return made
