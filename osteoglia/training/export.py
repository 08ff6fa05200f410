"""Writing trained networks as a model folder."""

import hashlib
import json
import logging
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from osteoglia.models.card import Card
from osteoglia.models.model import Model


def export_network(network: nn.Module, architecture: dict[str, Any], path: Path) -> None:
    """Unoptimized, so that every weight and batch-norm statistic keeps its name and PyTorch can load the file again."""
    dims = next(network.parameters()).ndim - 2
    multiple = getattr(network, "multiple", 32)
    example = torch.zeros(2, architecture["inputs"], *architecture.get("size", [2 * multiple] * dims))
    free: dict[int, Any] = {0: torch.export.Dim("batch")}
    if "size" not in architecture:
        free |= {2 + d: multiple * torch.export.Dim(f"side{d}") for d in range(dims)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (example,),
            input_names=["input"],
            dynamic_shapes=(free,),
            opset_version=18,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes where each node came from, with the paths of the machine that trained it.
    for part in (*model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output, model.graph):
        del part.metadata_props[:]
    # It also gives a 3D convolution without a bias a row of zeros of the wrong shape, which ONNX Runtime refuses.
    weights = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Conv" and node.input[-1] not in weights:
            del node.input[2:]
    if architecture["kind"] == "residual":
        _halve_kernels(model.graph)
    onnx.save(model, path)


def _halve_kernels(graph: onnx.GraphProto) -> None:
    """Stored as float16 under their own names, and widened again as the file is loaded. Training was coarser still."""
    kernels = {node.input[1] for node in graph.node if node.op_type in ("Conv", "ConvTranspose")}
    for node in graph.node:
        node.input[:] = [f"{name}.wide" if name in kernels else name for name in node.input]
    for tensor in graph.initializer:
        if tensor.name in kernels:
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype("f2"), tensor.name))
            cast = onnx.helper.make_node("Cast", [tensor.name], [f"{tensor.name}.wide"], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
    for note in [note for note in graph.value_info if note.name in kernels]:
        graph.value_info.remove(note)


def export_model(networks: dict[str, nn.Module], card: Card, folder: Path, parent: Model | None = None) -> None:
    """The exporter is slow, so a graph that the parent or an earlier network has is used again, with new weights."""
    graphs = [(parent.card.networks[name], parent.weights(name)) for name in parent.card.networks] if parent else []
    for name, network in networks.items():
        architecture, path = json.loads(json.dumps(card.networks[name])), folder / f"{name}.onnx"
        if same := next((graph for own, graph in graphs if own == architecture), None):
            _export_like(same, network, path)
        else:
            export_network(network, architecture, path)
            graphs.append((architecture, path))
    _write_card(card, folder)


def _export_like(graph: Path, network: nn.Module, path: Path) -> None:
    model, state = onnx.load(graph, load_external_data=False), network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in state:
            values = state[tensor.name].numpy().astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    onnx.save(model, path)


def _write_card(card: Card, folder: Path) -> None:
    digest = hashlib.sha256()
    for name in card.networks:
        digest.update((folder / f"{name}.onnx").read_bytes())
    replace(card, id=digest.hexdigest()[:12]).write(folder)
