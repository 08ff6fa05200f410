"""What the three recipes share: the cases, the starting weights and the checkpoints of one training run."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from osteoglia.bone.cases import Case
from osteoglia.bone.models import BoneModels
from osteoglia.bone.recipes.samples import Sample, load
from osteoglia.models.model import Model
from osteoglia.models.networks import build
from osteoglia.models.torch_runner import load_network
from osteoglia.training.loop import Draw, Loss, Schedule, fit


@dataclass(frozen=True)
class Run:
    cases: list[Case]
    checkpoints: Path
    parent: Model | None
    models: BoneModels
    """The stages before this one: from the output folder, or else the shipped ones."""
    effort: float
    """Multiplies every schedule's steps."""
    seed: int
    device: str
    bfloat16: bool

    def samples(self) -> Iterator[Sample]:
        return map(load, tqdm(self.cases, "reading", mininterval=5))

    def network(self, name: str, architecture: dict[str, Any]) -> nn.Module:
        if self.parent:
            return load_network(architecture, self.parent.weights(name))
        torch.manual_seed(self._seed(name))
        return build(architecture)

    def fit(self, phase: str, network: nn.Module, draw: Draw, loss: Loss, schedule: Schedule) -> None:
        schedule = replace(schedule, steps=max(round(schedule.steps * self.effort), 1), bfloat16=self.bfloat16)
        fit(network, draw, loss, schedule, self.checkpoints / f"{phase}.pt", self._seed(phase), self.device)

    def _seed(self, name: str) -> int:
        return self.seed * 2**32 + zlib.crc32(name.encode())
