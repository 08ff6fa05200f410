"""What the recipes share: the cases, the starting weights and the choices of one training run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import nn
from tqdm import tqdm

from osteoglia.bone.cases import Case
from osteoglia.bone.models import BoneModels
from osteoglia.bone.recipes.samples import Sample, load
from osteoglia.errors import InputError
from osteoglia.models.model import Model
from osteoglia.models.torch_runner import load_network
from osteoglia.training.job import Job


@dataclass(frozen=True)
class Choices:
    preset: str = "shipped"
    width: float = 1.0
    """Multiplies the `paper` networks' numbers of channels."""
    attention: bool = True
    mumford_shah: bool = True
    candidates: int = 30

    def __post_init__(self) -> None:
        if self.preset != "paper" and (self.width, self.attention, self.mumford_shah, self.candidates) != (1, 1, 1, 30):
            raise InputError("--width, --candidates, --no-attention and --no-mumford-shah go with --preset paper.")
        if not 0 < self.width <= 2 or not 0 < self.candidates <= 1000:
            raise InputError("--width must be over 0 and at most 2, and --candidates from 1 to 1000.")

    def widths(self, published: Sequence[int]) -> list[int]:
        return [max(round(width * self.width), 2) for width in published]


@dataclass(frozen=True)
class Run:
    job: Job
    parent: Model | None
    models: BoneModels
    """The stages before this one: from the output folder, or else the shipped ones."""
    choices: Choices
    cases: list[Case] = field(default_factory=list)

    def samples(self) -> Iterator[Sample]:
        return map(load, tqdm(self.cases, "reading", mininterval=5))

    def network(self, name: str, architecture: dict[str, Any]) -> nn.Module:
        if not self.parent:
            return self.job.network(name, architecture)
        if self.parent.card.networks.get(name) != architecture:
            raise InputError("The model of --from has other networks than this preset. Leave one of the two out.")
        return load_network(architecture, self.parent.weights(name))
