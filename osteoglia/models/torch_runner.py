"""The GPU runner: the same weights file, in PyTorch."""

from collections.abc import Callable, Sequence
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


def torch_runner(members: Sequence[tuple[dict[str, Any], Path]], device: str) -> Callable[[np.ndarray], np.ndarray]:
    """Gives [member, ...]. Members of one architecture run in one pass, with their weights stacked."""
    networks = [load_network(*member).to(device) for member in members]
    is_ensemble = len(members) > 1 and all(architecture == members[0][0] for architecture, _ in members)
    stacked = torch.func.stack_module_state(networks) if is_ensemble else None

    @torch.no_grad()
    @torch.backends.cudnn.flags(enabled=True, allow_tf32=False)  # Which keeps only three digits.
    def run(batch: np.ndarray) -> np.ndarray:
        x = torch.from_numpy(batch).to(device)
        if stacked is None:
            return torch.stack([network(x) for network in networks]).cpu().numpy()
        return torch.vmap(lambda state: torch.func.functional_call(networks[0], state, x))(stacked).cpu().numpy()

    return run
