"""The one training loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from osteoglia.training.optimizers import OPTIMIZERS

Draw = Callable[[np.random.Generator], Sequence[Tensor]]
"""Makes one random example: the network's input, then whatever the loss needs."""
Loss = Callable[..., Tensor]
"""Takes the network's output, then a batch of everything that `Draw` makes."""

CHECKPOINT_STEPS = 50


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.05
    bfloat16: bool = True
    optimizer: str = "adamw"
    """One of `optimizers.OPTIMIZERS`."""
    decays: bool = True
    settled_share: float = 0
    """The last share of the steps runs on fixed normalisation statistics, as inference will."""

    def rate(self, step: int) -> float:
        """A linear warm-up over the first twentieth, and a linear fall to zero."""
        if not self.decays:
            return self.learning_rate
        return self.learning_rate * min((step + 1) / (self.steps / 20), 1 - step / self.steps)


def fit(
    network: nn.Module,
    draw: Draw,
    loss: Loss,
    schedule: Schedule,
    checkpoint: Path,
    seed: int,
    device: str,
    watch: Callable[[int, float], None] | None = None,
) -> None:
    """Train in place, going on from `checkpoint` if it is there. A stopped run ends as an unbroken one would.

    Parameters that need no gradient stay exactly as they are, and so do the statistics of their normalisation layers.
    `watch` is told the number of steps done and the last loss, in place of a progress bar.
    """
    is_3d = any(parameter.ndim == 5 for parameter in network.parameters())
    layout = torch.channels_last_3d if is_3d else torch.channels_last
    network.to(device, memory_format=layout).train()  # type: ignore[call-overload]
    optimizer = OPTIMIZERS[schedule.optimizer]([p for p in network.parameters() if p.requires_grad])
    norms = [module for module in network.modules() if isinstance(module, nn.modules.batchnorm._BatchNorm)]
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["done"]

    recent = []
    steps = range(done, schedule.steps)
    progress = tqdm(steps, checkpoint.stem, schedule.steps, initial=done, mininterval=5, disable=watch is not None)
    for step in progress:
        for norm in norms:
            norm.train(norm.weight.requires_grad and step < schedule.steps * (1 - schedule.settled_share))
        random = np.random.default_rng([seed, step])
        torch.manual_seed(int(random.integers(2**62)))
        examples = [draw(random) for _ in range(schedule.batch)]
        batch = [torch.stack(parts).to(device) for parts in zip(*examples, strict=True)]
        with torch.autocast(device, torch.bfloat16, enabled=schedule.bfloat16):
            output = network(batch[0].contiguous(memory_format=layout))
        value = loss(output.float(), *batch)
        optimizer.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for group in optimizer.param_groups:
            group.update(lr=schedule.rate(step), weight_decay=schedule.weight_decay)
        optimizer.step()
        recent.append(value.item())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == schedule.steps:
            progress.set_postfix(loss=f"{np.mean(recent[-CHECKPOINT_STEPS:]):.4f}", refresh=False)
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "done": step + 1}, partial
            )
            partial.replace(checkpoint)
        if watch:
            watch(step + 1, recent[-1])
    network.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
