"""Segmentation losses."""

import torch
from torch import Tensor


def mumford_shah(image: Tensor, probabilities: Tensor, smoothness: float = 1.0) -> Tensor:
    """Kim and Ye's loss for each voxel, which needs no labels: classes should be even in value, with short borders.

    `image` is [batch, 1, ...] and `probabilities` is [batch, class, ...].
    """
    space = tuple(range(2, image.ndim))
    means = (image * probabilities).sum(space, keepdim=True) / probabilities.sum(space, keepdim=True).clamp(min=1e-6)
    variance = ((image - means) ** 2 * probabilities).sum()
    border = torch.stack([probabilities.diff(dim=axis).abs().sum() for axis in space]).sum()
    return (variance + smoothness * border) / image.numel()


def soft_dice(probabilities: Tensor, truth: Tensor) -> Tensor:
    """One minus Dice, for each example of a batch."""
    axes = tuple(range(1, truth.ndim))
    return 1 - (2 * (probabilities * truth).sum(axes) + 1) / ((probabilities**2 + truth**2).sum(axes) + 1)
