"""The residual 3D U-Net of Takahashi et al. (2021), in its ten named blocks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

DEPTHS = range(1, 6)
BLOCKS = (*(f"down{depth}" for depth in DEPTHS), *(f"up{depth}" for depth in reversed(DEPTHS)))


def _unit(layer: nn.Conv3d | nn.ConvTranspose3d) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm3d(layer.out_channels), nn.ReLU(True))


def _conv(inputs: int, width: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return _unit(nn.Conv3d(inputs, width, kernel, stride, (kernel - 1) // 2, bias=False))


class Down(nn.Module):
    def __init__(self, entry: nn.Module, width: int, dropout: float) -> None:
        super().__init__()
        self.entry = entry
        self.context = nn.Sequential(_conv(width, width), nn.Dropout3d(dropout), _conv(width, width))

    def forward(self, x: Tensor) -> Tensor:
        x = self.entry(x)
        return x + self.context(x)


class ResidualUNet(nn.Module):
    """Gives logits on the input's grid, whose sides must be multiples of 16.

    A `slim` network has the same blocks for a third of the arithmetic. Its first down block packs the input into
    half the resolution, and its first up block unpacks it. Its other up blocks narrow before they convolve.
    """

    multiple = 16

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], dropout: float, slim: bool = False) -> None:
        super().__init__()
        width = dict(enumerate([inputs, *widths]))

        def merge(depth: int) -> list[nn.Module]:
            first, second = (1, 3) if slim else (3, 1)
            return [_conv(2 * width[depth], width[depth], first), _conv(width[depth], width[depth], second)]

        def grow(depth: int) -> list[nn.Module]:
            if not slim:
                return [nn.Upsample(scale_factor=2), _conv(width[depth], width[depth - 1])]
            return [_unit(nn.ConvTranspose3d(width[depth], width[depth - 1], 2, 2, bias=False))] if depth > 2 else []

        def down(depth: int) -> nn.Module:
            if slim and depth == 1:
                return _conv(inputs, width[1], 4, 2)
            if slim and depth == 2:
                return Down(nn.Identity(), width[2], 0)
            return Down(_conv(width[depth - 1], width[depth], 3, min(depth, 2)), width[depth], dropout)

        blocks = {f"down{depth}": down(depth) for depth in DEPTHS}
        blocks["up5"] = nn.Sequential(*grow(5))
        blocks |= {f"up{depth}": nn.Sequential(*merge(depth), *grow(depth)) for depth in (4, 3, 2)}
        head = nn.ConvTranspose3d(width[1], outputs, 2, 2) if slim else nn.Conv3d(width[1], outputs, 1)
        blocks["up1"] = nn.Sequential(merge(1)[0], head)
        self.blocks = nn.ModuleDict(blocks)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for depth in DEPTHS:
            x = self.blocks[f"down{depth}"](x)
            skips.append(x)
        x = self.blocks["up5"](skips.pop())
        for depth in (4, 3, 2, 1):
            x = self.blocks[f"up{depth}"](torch.cat([x, skips.pop()], 1))
        return x
