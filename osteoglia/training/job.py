"""One run of training: where it writes, how hard it works, and the checkpoints that let it resume."""

import hashlib
import json
import shutil
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import nn

from osteoglia.errors import InputError
from osteoglia.models.card import CARD_FILE, Card, check_unused, patient_digest
from osteoglia.models.model import Model, available_device
from osteoglia.models.networks import build
from osteoglia.outputs import staged, writable
from osteoglia.training.export import export_model
from osteoglia.training.loop import SEEDING, Draw, Loss, fit
from osteoglia.training.schedule import Schedule

MAX_EFFORT = 1000


class Job:
    def __init__(self, output: Path, effort: float = 1.0, seed: int = 0, device: str = "auto") -> None:
        """`effort` multiplies every schedule's steps."""
        check_unused(output)
        if not 0 < effort <= MAX_EFFORT or seed < 0:
            raise InputError(f"--effort must be over 0 and at most {MAX_EFFORT}, and --seed must be 0 or more.")
        self.output, self.effort, self.seed = output, effort, seed
        self.device = available_device("cpu" if device == "cpu" else "cuda")
        self.checkpoints = output / ".checkpoints"

    def begin(self, inputs: Any) -> None:
        """Only a run with the same inputs, which must be JSON, goes on from this one's checkpoints."""
        self.checkpoints = self.output / ".checkpoints" / hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:8]
        with writable():
            self.checkpoints.mkdir(parents=True, exist_ok=True)

    def record(self, cases: Sequence[Any]) -> dict[str, Any]:
        """For a card. Each case has a `patient`, and its `row` of the table."""
        return {
            "cases": len(cases),
            "patient_digests": sorted({patient_digest(case.patient) for case in cases}),
            "collections": {c.row["collection"]: c.row.get("licence") for c in cases if c.row.get("collection")},
            "effort": self.effort,
            "seed": self.seed,
        }

    def steps(self, schedule: Schedule) -> int:
        return schedule.shortened(self.effort).steps

    def network(self, name: str, architecture: dict[str, Any]) -> nn.Module:
        with SEEDING:
            torch.manual_seed(self._seed(name))
            return build(architecture)

    def fit(
        self,
        phase: str,
        network: nn.Module,
        draw: Draw,
        loss: Loss,
        schedule: Schedule,
        watch: Callable[[int, float], None] | None = None,
        validate: Callable[[nn.Module], float] | None = None,
    ) -> float | None:
        schedule = replace(schedule.shortened(self.effort), bfloat16=_has_bfloat16(self.device))
        checkpoint = self.checkpoints / f"{phase}.pt"
        return fit(network, draw, loss, schedule, checkpoint, self._seed(phase), self.device, watch, validate)

    def write(
        self,
        networks: dict[str, nn.Module],
        card: Card,
        parent: Model | None = None,
        beside: Callable[[Path], None] = lambda folder: None,
    ) -> None:
        """End the job with its model, and with what `beside` writes to the same folder."""
        with staged(self.output, CARD_FILE) as staging:
            export_model(networks, replace(card, parent=parent.card.lineage if parent else None), staging, parent)
            beside(staging)
        shutil.rmtree(self.output / ".checkpoints", ignore_errors=True)

    def _seed(self, name: str) -> int:
        return self.seed * 2**32 + zlib.crc32(name.encode())


@cache
def _has_bfloat16(device: str) -> bool:
    """A processor without it emulates it, many times slower than float32. PyTorch has no public way to ask."""
    if device != "cpu":
        return torch.cuda.get_device_capability(device)[0] >= 8

    def seconds(kind: torch.dtype) -> float:
        x, kernel = torch.ones(1, 32, 16, 16, 16, dtype=kind), torch.ones(32, 32, 3, 3, 3, dtype=kind)
        x, start = x.contiguous(memory_format=torch.channels_last_3d), time.perf_counter()
        nn.functional.conv3d(x, kernel)
        return time.perf_counter() - start

    return min(seconds(torch.bfloat16) for _ in range(8)) < 1.2 * min(seconds(torch.float32) for _ in range(8))
