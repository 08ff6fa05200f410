"""How long a network trains, and at what rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Plateau:
    """Counted in epochs without a new lowest validation loss."""

    factor: float
    patience: int
    least_rate: float
    stop_after: int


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
    """A linear warm-up over the first twentieth, and a linear fall to zero."""
    settled_share: float = 0
    """The last share of the steps runs on fixed normalisation statistics, as inference will."""
    clip: float = 2.0
    halving_steps: int = 0
    epoch_steps: int = 1
    plateau: Plateau | None = None

    @classmethod
    def by_epochs(
        cls, epochs: int, examples: int, batch: int, learning_rate: float, halving_epochs: int = 0
    ) -> "Schedule":
        """Plain Adam."""
        steps = -(-examples // batch)
        plain = cls(epochs * steps, batch, learning_rate, 0, optimizer="adam", decays=False, clip=0)
        return replace(plain, halving_steps=halving_epochs * steps, epoch_steps=steps)

    def shortened(self, effort: float) -> "Schedule":
        halving = self.halving_steps and max(round(self.halving_steps * effort), 1)
        return replace(self, steps=max(round(self.steps * effort), 1), halving_steps=halving)

    def rate(self, step: int, history: Sequence[float] = ()) -> float:
        """`history` has the validation loss of each epoch so far."""
        if self.decays:
            return self.learning_rate * min((step + 1) / (self.steps / 20), 1 - step / self.steps)
        rate = self.learning_rate / 2 ** (self.halving_steps and step // self.halving_steps)
        for stale in _stale_epochs(history):
            if self.plateau and stale and stale % self.plateau.patience == 0:
                rate = max(rate * self.plateau.factor, self.plateau.least_rate)
        return rate

    def has_stalled(self, history: Sequence[float]) -> bool:
        return bool(self.plateau and history and _stale_epochs(history)[-1] >= self.plateau.stop_after)


def _stale_epochs(history: Sequence[float]) -> list[int]:
    counts: list[int] = []
    lowest = float("inf")
    for loss in history:
        counts.append(0 if loss < lowest or not counts else counts[-1] + 1)
        lowest = min(lowest, loss)
    return counts
