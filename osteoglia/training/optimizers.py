"""The optimizers that a schedule can name. The loop sets their learning rate and weight decay."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for convolution kernels, and AdamW for the rest.

    PyTorch's own Muon takes only matrices, and is missing from the versions that some Slicer builds are held to.
    """

    MOMENTUM = 0.95
    NARROWEST = 16

    def __init__(self, parameters: list[Tensor]) -> None:
        kernels = [p for p in parameters if p.ndim > 2 and min(p.shape[:2]) >= self.NARROWEST]
        rest = [p for p in parameters if not any(p is kernel for kernel in kernels)]
        super().__init__([{"params": rest}, {"params": kernels}])

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[1]
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            self.state[kernel].setdefault("step", torch.zeros(()))  # AdamW looks for it when it loads a checkpoint.
            momentum.lerp_(kernel.grad, 1 - self.MOMENTUM)
            update = _orthogonalised(kernel.grad.lerp(momentum, self.MOMENTUM).flatten(1))
            # Scaled to the size of a typical AdamW step, so that one learning rate serves both.
            size = 0.2 * max(update.shape) ** 0.5
            kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                update.view(kernel.shape), alpha=group["lr"] * size
            )
            kernel.grad = None
        super().step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring every singular value near one."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x


OPTIMIZERS: dict[str, Callable[[list[Tensor]], torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, fused=True),
    "adam": torch.optim.Adam,
    "keras adam": partial(torch.optim.Adam, eps=1e-7),
    "adagrad": torch.optim.Adagrad,
    "muon": Muon,
}
