"""The one training loop."""

import copy
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from osteoglia.training.optimizers import OPTIMIZERS
from osteoglia.training.schedule import Schedule

Draw = Callable[[np.random.Generator], Sequence[Tensor]]
"""Makes one random example: the network's input, then whatever the loss needs."""
Loss = Callable[..., Tensor]
"""Takes the network's output, then a batch of everything that `Draw` makes."""

CHECKPOINT_STEPS = 50
SEEDING = threading.Lock()
"""PyTorch has one random generator, which trainings on several devices at once must take in turn."""


def fit(
    network: nn.Module,
    draw: Draw,
    loss: Loss,
    schedule: Schedule,
    checkpoint: Path,
    seed: int,
    device: str,
    watch: Callable[[int, float], None] | None = None,
    validate: Callable[[nn.Module], float] | None = None,
) -> float | None:
    """Train in place, going on from `checkpoint` if it is there. A stopped run ends as an unbroken one would.

    Parameters that need no gradient stay exactly as they are, and so do the statistics of their normalisation layers.
    `watch` is told the number of steps done and the last loss, in place of a progress bar.
    `validate` gives a loss after each epoch. The network then ends as it was at the lowest, which is returned.
    """
    is_3d = any(parameter.ndim == 5 for parameter in network.parameters())
    layout = torch.channels_last_3d if is_3d else torch.channels_last
    network.to(device, memory_format=layout).train()  # type: ignore[call-overload]
    optimizer = OPTIMIZERS[schedule.optimizer]([p for p in network.parameters() if p.requires_grad])
    norms = [module for module in network.modules() if isinstance(module, nn.modules.batchnorm._BatchNorm)]
    done, history, best = 0, [], None
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        done, history, best = saved["done"], saved["history"], saved["best"]

    recent = []
    steps = range(done, schedule.steps)
    progress = tqdm(steps, checkpoint.stem, schedule.steps, initial=done, mininterval=5, disable=watch is not None)
    for step in progress:
        if schedule.has_stalled(history):
            break
        for norm in norms:
            norm.train(norm.weight.requires_grad and step < schedule.steps * (1 - schedule.settled_share))
        random = np.random.default_rng([seed, step])
        with SEEDING:
            torch.manual_seed(int(random.integers(2**62)))
            examples = [draw(random) for _ in range(schedule.batch)]
        batch = [torch.stack(parts).to(device) for parts in zip(*examples, strict=True)]
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=schedule.bfloat16):
            output = network(batch[0].contiguous(memory_format=layout))
        value = loss(output.float(), *batch)
        optimizer.zero_grad()
        value.backward()
        if schedule.clip:
            nn.utils.clip_grad_norm_(network.parameters(), schedule.clip)
        for group in optimizer.param_groups:
            group.update(lr=schedule.rate(step, history), weight_decay=schedule.weight_decay)
        optimizer.step()
        recent.append(value.item())
        if validate and ((step + 1) % schedule.epoch_steps == 0 or step + 1 == schedule.steps):
            with torch.no_grad():
                history.append(validate(network.eval()))
            network.train()
            if best is None or history[-1] < min(history[:-1]):
                best = copy.deepcopy(network.state_dict())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == schedule.steps or schedule.has_stalled(history):
            progress.set_postfix(loss=f"{np.mean(recent[-CHECKPOINT_STEPS:]):.4f}", refresh=False)
            states = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save(
                states | {"done": step + 1, "history": history, "best": best}, checkpoint.with_suffix(".partial")
            )
            checkpoint.with_suffix(".partial").replace(checkpoint)
        if watch:
            watch(step + 1, recent[-1])
    if best is not None:
        network.load_state_dict(best)
    network.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return min(history, default=None)
