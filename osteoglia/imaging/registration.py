"""Rigid alignment of two scans of one head."""

import numpy as np
import SimpleITK as sitk

from osteoglia.imaging.image import Image

POINTS = 12_000


def register(fixed: Image, region: np.ndarray, moving: Image, shift_mm: np.ndarray) -> np.ndarray:
    """The matrix that moves `moving` onto `fixed`, by mutual information within a region of `fixed`.

    The search starts with each point of `fixed` matched to the point of `moving` that lies `shift_mm` from it.
    It uses one thread, so that it always gives the same answer.
    """
    centre = fixed.point_mm(np.argwhere(region).mean(0))
    transform = sitk.Euler3DTransform(centre.tolist(), 0, 0, 0, shift_mm.tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfThreads(1)
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(Image(region.astype(np.uint8), fixed.affine).to_sitk())
    method.SetMetricSamplingStrategy(method.RANDOM)
    share = POINTS / np.count_nonzero(region)
    method.SetMetricSamplingPercentagePerLevel([min(3 * share, 1), min(share, 1)], 1)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetShrinkFactorsPerLevel([2, 1])
    method.SetSmoothingSigmasPerLevel([3, 0])
    method.SetOptimizerAsRegularStepGradientDescent(1.5, 0.02, 100, 0.6, 1e-9)
    # A turn by a sixtieth of a radian moves the brain's surface by about a millimetre.
    method.SetOptimizerScales([60**2] * 3 + [1] * 3)
    method.SetInitialTransform(transform, inPlace=True)
    method.Execute(fixed.to_sitk(), moving.to_sitk())
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    matrix[:3, 3] = transform.TransformPoint((0, 0, 0))
    return np.linalg.inv(matrix)
