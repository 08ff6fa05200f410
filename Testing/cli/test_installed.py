"""Both main jobs from an installed copy, away from the checkout, with no PyTorch and no network."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
GUARDED = """
import os, sys

def guard(event, arguments):
    assert not event.startswith(("socket.connect", "socket.getaddrinfo", "socket.send")), event

sys.addaudithook(guard)
sys.modules.update(dict.fromkeys(["torch", "monai", "onnx", "tensorflow"]))
sys.path.insert(0, "site")

from osteoglia.cli import main

assert main.__file__.startswith(os.path.abspath("site"))
sys.exit(main.main())
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    shutil.copytree(CHECKOUT / "osteoglia", folder / "source" / "osteoglia")
    for name in ("pyproject.toml", "README.md", "LICENSE.txt"):
        shutil.copy(CHECKOUT / name, folder / "source")
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "./source"], cwd=folder, check=True)
    subprocess.run([*pip, "install", *offline, "--target", "site", *folder.glob("*.whl")], cwd=folder, check=True)

    def run(*arguments):
        subprocess.run([sys.executable, "-c", GUARDED, *arguments, "-o", arguments[0]], cwd=folder, check=True)
        return json.loads((folder / arguments[0] / "result.json").read_bytes())

    return run


def test_bone_density_from_the_wheel(installed):
    assert installed("demo")["spine"]["levels"] == ["L1", "L2", "L3", "L4"]


def test_a_glioma_from_the_wheel(installed, glioma_cases):
    assert installed("glioma", "segment", glioma_cases["TCGA-CS-4942"].folder)["volumes_ml"]["whole"] > 30
