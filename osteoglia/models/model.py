"""Running a model's networks, on the CPU with ONNX Runtime or on a GPU with PyTorch."""

import os
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from osteoglia.errors import InputError
from osteoglia.models.card import Card

Runner = Callable[[np.ndarray], np.ndarray]
GPU_START_SECONDS = 6
"""Importing PyTorch and the networks, and an allowance for starting CUDA."""

onnxruntime.disable_telemetry_events()


class Model:
    """A model folder. Each network is loaded when it is first run, and kept."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.folder, self.device, self.card = folder, device, Card.read(folder)
        self._runners: dict[tuple[tuple[str, ...], str], Runner] = {}
        self._loading = threading.Lock()

    def weights(self, network: str) -> Path:
        return self.folder / f"{network}.onnx"

    def run(self, network: str, batch: np.ndarray) -> np.ndarray:
        return self.run_each((network,), batch)[0]

    def run_each(self, networks: tuple[str, ...], batch: np.ndarray) -> np.ndarray:
        """[network, ...]. A GPU that is too old or too full is given up, and `device` then says `cpu`."""
        batch, device = np.ascontiguousarray(batch, np.float32), self.device
        try:
            with self._loading:
                if (networks, device) not in self._runners:
                    self._runners[networks, device] = self._load(networks, device)
            return self._runners[networks, device](batch)
        except RuntimeError:
            if device == "cpu":
                raise
        self.device, self._runners = "cpu", {}
        return self.run_each(networks, batch)

    def _load(self, networks: tuple[str, ...], device: str) -> Runner:
        if device == "cuda":
            from osteoglia.models.torch_runner import torch_runner

            return torch_runner([(self.card.networks[name], self.weights(name)) for name in networks], device)
        sessions = list(map(self._session, networks))
        return lambda batch: np.stack([session.run(None, {"input": batch})[0] for session in sessions])

    def _session(self, network: str) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # As numpy and PyTorch do. Workers that share a machine are each told their part of it.
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        # Idle threads that spin would take the cores from the resampling between two networks.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_cpu_mem_arena = False
        try:
            return onnxruntime.InferenceSession(self.weights(network).read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise InputError(
                f"The model's {network}.onnx is missing or damaged. Copy the whole folder again."
            ) from error


def available_device(asked: str, cpu_seconds: float = 0) -> str:
    """`auto` is a GPU for networks that would keep the CPU busy for longer than a GPU takes to start."""
    # Where there is no driver, asking PyTorch would cost a second to hear no.
    is_worth_it = asked == "auto" and cpu_seconds > GPU_START_SECONDS and shutil.which("nvidia-smi")
    if asked != "cuda" and not is_worth_it:
        return "cpu"
    try:
        from osteoglia.models.torch_runner import has_cuda
    except ImportError:
        return "cpu"
    return "cuda" if has_cuda() else "cpu"


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
