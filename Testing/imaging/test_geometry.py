import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from osteoglia.imaging.image import Image
from osteoglia.imaging.volume import OUTSIDE_HU, Grid, Volume

SLOPES = np.array([2.0, -3.0, 5.0])
PROBE = Grid.centred((1, -2, 0.5), (5, 6, 4), 1.3)


def ramp(steps, size=(44, 40, 36)):
    """An image centred on the origin whose value is a linear function of position."""
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = steps, -steps @ (np.array(size) - 1) / 2
    points = np.moveaxis(np.indices(size[::-1])[::-1], 0, -1) @ steps.T + affine[:3, 3]
    return Image((points @ SLOPES).astype(np.float32), affine)


def expected(grid):
    return sum(slope * offset for slope, offset in zip(SLOPES, grid.offsets(0), strict=True))


@given(st.permutations(range(3)), st.tuples(*[st.sampled_from([-2.5, -0.7, 0.7, 2.5])] * 3))
def test_a_point_keeps_its_value_however_the_axes_are_stored(order, spacing):
    image = ramp(np.eye(3)[:, order] * spacing)
    assert np.shares_memory(image.volume.values, image.voxels)
    np.testing.assert_allclose(image.volume.sample(PROBE).values, expected(PROBE), atol=0.05)


@given(st.tuples(*[st.integers(-60, 60)] * 3), st.sampled_from([0, 0.3]))
def test_a_point_keeps_its_value_on_an_oblique_or_sheared_grid(degrees, shear):
    steps = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() @ [[1, 0, 0], [0, 1, shear], [0, 0, 1.5]]
    np.testing.assert_allclose(ramp(steps).volume.sample(PROBE).values, expected(PROBE), atol=0.05)


def test_outside_the_scan_is_air_and_padding_does_not_bleed():
    values = np.full((4, 4, 4), -3024)
    values[:, :, :2] = 100
    line = Volume(values, Grid.centred(0, 4, 1)).sample(Grid.centred(0, (7, 1, 1), 1)).values.ravel()
    np.testing.assert_allclose(line[[0, 2, 3, 6]], [OUTSIDE_HU, 100, (100 + OUTSIDE_HU) / 2, OUTSIDE_HU], atol=0.01)


@pytest.mark.parametrize("spacing", [0.5, 1.0, 2.0])
def test_fine_scans_come_out_at_the_asked_resolution(spacing):
    values = np.zeros((81, 1, 1))
    values[40] = 1
    grid = Grid.centred(0, (1, 1, 401), (1, 1, 0.1))
    profile = Volume(values, Grid.centred(0, (1, 1, 81), (1, 1, spacing))).sample(grid, (1, 1, 5), 0).values.ravel()
    variance = np.average(grid.coordinates(2) ** 2, weights=profile) + spacing**2 / 12
    assert variance == pytest.approx(5**2 / 4, rel=0.03)
