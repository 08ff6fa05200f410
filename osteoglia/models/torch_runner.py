"""The GPU runner: the same weights file, in PyTorch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from osteoglia.models.networks import build


def has_cuda() -> bool:
    return torch.cuda.is_available()


def load_network(architecture: dict[str, Any], weights: Path) -> nn.Module:
    network = build(architecture)
    graph = onnx.load(weights, load_external_data=False).graph
    stored = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    state = network.state_dict()
    network.load_state_dict({k: v if k.endswith("num_batches_tracked") else stored[k] for k, v in state.items()})
    return network.eval()


def torch_runner(architecture: dict[str, Any], weights: Path, device: str) -> Callable[[np.ndarray], np.ndarray]:
    network = load_network(architecture, weights).to(device)

    @torch.inference_mode()
    def run(batch: np.ndarray) -> np.ndarray:
        return network(torch.from_numpy(batch).to(device)).cpu().numpy()

    return run
