"""One implementation of each network. A card's `architecture` gives its sizes."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from osteoglia.models.residual import ResidualUNet

CONV = {2: nn.Conv2d, 3: nn.Conv3d}
GROW = {2: nn.ConvTranspose2d, 3: nn.ConvTranspose3d}
NORM = {2: nn.BatchNorm2d, 3: nn.BatchNorm3d}
POOL = {2: nn.MaxPool2d, 3: nn.MaxPool3d}


class ChannelAttention(nn.Module):
    def __init__(self, dims: int, width: int) -> None:
        super().__init__()
        self.gate = CONV[dims](width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.gate(x.mean(tuple(range(2, x.ndim)), keepdim=True)))


def unit(dims: int, inputs: int, width: int, halve: bool = False) -> nn.Sequential:
    kernel, stride = (4, 2) if halve else (3, 1)
    return nn.Sequential(CONV[dims](inputs, width, kernel, stride, 1, bias=False), NORM[dims](width), nn.ReLU(True))


class Encoder(nn.Module):
    """VGG's stages of convolutions, with channel attention before each pooling. Gives every stage's features.

    Unless `depths` gives each stage's number of convolutions, there are two, and the very first has a stride of two,
    which removes most of the arithmetic.
    """

    def __init__(
        self, dims: int, inputs: int, widths: Sequence[int], attention: bool, depths: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(
                POOL[dims](2) if level else nn.Identity(),
                unit(dims, before, width, halve=not (level or depths)),
                *(unit(dims, width, width) for _ in range(depths[level] - 1 if depths else 1)),
                ChannelAttention(dims, width) if attention else nn.Identity(),
            )
            for level, (before, width) in enumerate(pairwise([inputs, *widths]))
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        return features


class UNet(nn.Module):
    """Gives logits at half the input's resolution, or at all of it if it has `fine_width` channels to work with there.

    A `plain` one is the original: all at the input's resolution, with two convolutions in every block.
    Each side of the input must be a multiple of `multiple`.
    """

    def __init__(
        self,
        dims: int,
        inputs: int,
        outputs: int,
        widths: Sequence[int],
        attention: bool = False,
        fine_width: int = 0,
        plain: bool = False,
    ) -> None:
        super().__init__()
        self.multiple = 2 ** (len(widths) - plain)
        self.encoder = Encoder(dims, inputs, widths, attention, [2] * len(widths) * plain)
        steps = list(pairwise(widths[::-1]))
        self.grow = nn.ModuleList(GROW[dims](deep, width, 2, 2) for deep, width in steps)
        self.merge = nn.ModuleList(
            nn.Sequential(*unit(dims, 2 * width, width), *(unit(dims, width, width) if plain else ()))
            for _, width in steps
        )
        self.fine = GROW[dims](widths[0], fine_width, 2, 2) if fine_width else None
        self.detail = CONV[dims](inputs, fine_width, 1) if fine_width else None
        self.head = CONV[dims](fine_width or widths[0], outputs, 1)

    def forward(self, image: Tensor) -> Tensor:
        *skips, x = self.encoder(image)
        for grow, merge in zip(self.grow, self.merge, strict=True):
            x = merge(torch.cat([grow(x), skips.pop()], 1))
        if self.fine is not None and self.detail is not None:
            x = torch.relu(self.fine(x) + self.detail(image))
        return self.head(x)


class VGG(nn.Module):
    """For pictures of one `size`, since a fully connected layer reads the last features."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        widths: Sequence[int],
        depths: Sequence[int],
        attention: bool,
        size: Sequence[int],
    ) -> None:
        super().__init__()
        self.encoder = Encoder(2, inputs, widths, attention, depths)
        self.head = nn.Linear(widths[-1] * math.prod(side >> len(widths) for side in size), outputs)

    def forward(self, x: Tensor) -> Tensor:
        pooled = nn.functional.max_pool2d(self.encoder(x)[-1], 2).float().flatten(1)
        with torch.autocast(x.device.type, enabled=False):
            return self.head(pooled)


class DenseRegressor(nn.Module):
    """DenseNet features, then fully connected blocks down to one number."""

    def __init__(
        self,
        inputs: int,
        stem_width: int,
        growth: int,
        blocks: Sequence[int],
        head: Sequence[int],
        glorot: bool = False,
        size: Sequence[int] = (),
    ) -> None:
        """`size` is the only size of picture that its exported form takes. Without it, any multiple of 32 does."""
        from monai.networks.nets import DenseNet  # Takes seconds to import, and only this network needs it.

        super().__init__()
        dense = DenseNet(2, inputs, 1, init_features=stem_width, growth_rate=growth, block_config=blocks)
        self.features = dense.features
        widths = [dense.class_layers.out.in_features, *head]
        hidden = (nn.Sequential(nn.Linear(a, b), nn.ReLU(), nn.BatchNorm1d(b)) for a, b in pairwise(widths))
        self.head = nn.Sequential(*hidden, nn.Linear(widths[-1], 1))
        for layer in self.modules() if glorot else ():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.xavier_uniform_(layer.weight)

    def forward(self, x: Tensor) -> Tensor:
        pooled = torch.relu(self.features(x)).float().mean((2, 3))
        # bfloat16 has steps of 0.008 around 1 g/cm2.
        with torch.autocast(x.device.type, enabled=False):
            return self.head(pooled)


def build(architecture: dict[str, Any]) -> nn.Module:
    sizes = dict(architecture)
    return {"unet": UNet, "residual": ResidualUNet, "vgg": VGG, "densenet": DenseRegressor}[sizes.pop("kind")](**sizes)
