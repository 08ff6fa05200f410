"""`bone import-keras`: regressors of the paper's form, from TensorFlow to a model folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from osteoglia.bone import surrogate
from osteoglia.bone.inputs import PAPER_MOSAIC
from osteoglia.bone.site.dxa import to_hologic
from osteoglia.errors import InputError
from osteoglia.models.card import Card
from osteoglia.models.networks import build
from osteoglia.training.job import Job

BASIS = "DXA, by networks that were trained elsewhere and have not been validated with this software"
FORM = (
    "a DenseNet on 98 x 98 pixels, average pooling, blocks of Dense with ReLU and then BatchNormalization, one output"
)
AGREES_WITHIN = 1e-3
MAX_BYTES = 2 * 10**9


def import_keras(files: Sequence[Path], output: Path, maker: str | None = None, clockwise: bool = True) -> Path:
    """One file for each member. `maker` is that of the DXA that they learnt."""
    job = Job(output / "regressor", device="cpu")
    networks, sizes = {}, {}
    for number, path in enumerate(files, 1):
        networks[f"member{number}"], sizes[f"member{number}"] = _converted(_load(path, number), number)
    offset, scale = to_hologic(0, maker or "hologic"), "" if maker else "; their DXA is taken to be Hologic"
    record = {"basis": BASIS + scale, "t_score_95": surrogate.T_SCORE_95, "preset": "paper", "imported_from": "Keras"}
    record |= {"line": {"slope": to_hologic(1, maker or "hologic") - offset, "offset": offset}}
    inputs = (
        PAPER_MOSAIC if clockwise else replace(PAPER_MOSAIC, tile_order=np.transpose(PAPER_MOSAIC.tile_order).tolist())
    )
    job.write(networks, Card("bone regressor", sizes, asdict(inputs), training=record))
    return job.output


def _load(path: Path, number: int) -> Any:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"Keras file {number} does not exist, or is over {MAX_BYTES // 10**9} GB. Check its path.")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import keras

    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Keras raises what its many readers raise.
        raise InputError(
            f"Keras file {number} is not a whole model of standard layers. Save it with model.save, as .keras or .h5."
        ) from error


def _layers(model: Any) -> Iterator[Any]:
    for layer in model.layers:
        if hasattr(layer, "layers"):
            yield from _layers(layer)
        elif layer.weights:
            yield layer


def _converted(model: Any, number: int) -> tuple[nn.Module, dict[str, Any]]:
    refusal = InputError(f"Keras file {number} does not have the paper's form: {FORM}.")
    layers, generator = list(_layers(model)), np.random.default_rng(0)
    pictures = generator.random((4, 1, 98, 98), np.float32)
    try:
        sizes = _architecture(layers)
        network = build(sizes).eval()
        ours = [m for m in network.modules() if isinstance(m, nn.Conv2d | nn.Linear | nn.BatchNorm1d | nn.BatchNorm2d)]
        for module, layer in zip(ours, layers, strict=True):
            _copy(layer, module)
        # A network for colour pictures was given the grey one three times.
        theirs = np.asarray(model(np.moveaxis(pictures, 1, -1).repeat(model.input_shape[-1], -1), training=False))
    except (ValueError, RuntimeError, IndexError, AttributeError, TypeError) as error:
        raise refusal from error
    with torch.inference_mode():
        # The weights' shapes say nothing of activations, pooling or rescaling.
        if not np.allclose(network(torch.from_numpy(pictures)).numpy(), theirs, rtol=0, atol=AGREES_WITHIN):
            raise refusal
    return network, sizes


def _architecture(layers: list[Any]) -> dict[str, Any]:
    stem, *kernels = (layer.kernel.shape for layer in layers if type(layer).__name__ == "Conv2D")
    # Each dense layer is a 1 x 1 and a 3 x 3 convolution. Two 1 x 1 in a row mark a transition.
    is_transition = [a[0] == b[0] == 1 for a, b in zip(kernels, [*kernels[1:], (0,)], strict=True)]
    blocks = [len(list(run)) // 2 for between, run in groupby(is_transition) if not between]
    head = [layer.units for layer in layers if type(layer).__name__ == "Dense"][:-1]
    sizes = {"stem_width": stem[3], "growth": kernels[1][3], "blocks": blocks, "head": head}
    return {"kind": "densenet", "inputs": 1, **sizes, "size": [98, 98]}


def _copy(layer: Any, module: Any) -> None:
    values = [torch.tensor(weights) for weights in layer.get_weights()]
    if isinstance(module, nn.Conv2d):
        kernel = values[0].permute(3, 2, 0, 1)
        state = {"weight": kernel.sum(1, keepdim=True) if module.in_channels == 1 else kernel}
    elif isinstance(module, nn.Linear):
        state = {"weight": values[0].T, "bias": values[1]}
    else:
        state = dict(zip(("weight", "bias", "running_mean", "running_var"), values, strict=True))
        state["running_var"] += layer.epsilon - module.eps
    module.load_state_dict(module.state_dict() | state)
