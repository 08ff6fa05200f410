import numpy as np
import pytest
from scans import reoriented

from osteoglia.glioma.measure import measure
from osteoglia.glioma.regions import REGIONS
from osteoglia.glioma.scores import score
from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import Grid


def tumour(spacing):
    """Oedema of 60 x 40 x 50 mm, turned by 30 degrees about z, around a core and an enhancing rim."""
    grid = Grid.covering(-40, 40, spacing)
    x, y, z = grid.offsets(0.1)
    u, v = x * np.cos(np.pi / 6) + y / 2, y * np.cos(np.pi / 6) - x / 2
    radius = np.sqrt((u / 30) ** 2 + (v / 20) ** 2 + (z / 25) ** 2)
    return Image(np.select([radius < 0.4, radius < 0.6, radius < 1], [1, 3, 2]).astype(np.uint8), grid.affine)


@pytest.mark.parametrize("spacing", [1, 0.5, (0.6, 0.6, 6.5)])
@pytest.mark.parametrize("axes", ["LPS", "AIR"])
def test_an_ellipsoid_has_its_known_size(spacing, axes):
    found = measure(reoriented(tumour(spacing), axes), REGIONS)
    whole = 4 / 3 * np.pi * 30 * 20 * 25 / 1000
    expected = {"whole": whole, "core": whole * 0.6**3, "enhancing": whole * (0.6**3 - 0.4**3)}
    assert found.volumes_ml == pytest.approx(expected, rel=0.06)
    across = found.diameters["whole"]
    assert across.plane == "axial"
    assert (across.longest_mm, across.perpendicular_mm) == pytest.approx((60, 40), abs=1.2)
    line = np.subtract(*across.longest_ends_lps_mm)
    assert abs(line @ [np.cos(np.pi / 6), 0.5, 0]) == pytest.approx(60, abs=1.5)


def test_thick_slices_are_measured_in_their_own_plane():
    assert measure(tumour((6, 0.7, 0.7)), REGIONS).diameters["core"].plane == "sagittal"


def test_two_foci_are_not_spanned_by_one_diameter():
    one = tumour(1)
    found = measure(Image(np.concatenate([one.voxels] * 2, 2), one.affine), REGIONS)
    assert len(found.foci_ml) == 2
    assert found.diameters["whole"].longest_mm < 62


def test_what_cannot_be_judged_is_none_and_what_is_absent_is_zero():
    found = measure(Image(np.zeros((4, 4, 4), np.uint8), np.eye(4)), ("whole",))
    assert found.volumes_ml == {"whole": 0, "core": None, "enhancing": None}
    assert not any(found.diameters.values())


def test_scores_of_a_shifted_cube():
    true = np.zeros((30, 30, 30), bool)
    true[5:15, 5:15, 5:15] = True
    shifted = score(np.roll(true, 2, 0), true, 0.003, np.array([3.0, 1, 1]))
    assert (shifted.dice, shifted.hd95_mm, shifted.true_ml) == (0.8, 6, 3)
    missed, rightly_absent = (score(true & False, truth, 1, np.ones(3)) for truth in (true, true & False))
    assert (missed.dice, missed.hd95_mm, rightly_absent.dice, rightly_absent.hd95_mm) == (0, None, 1, 0)
