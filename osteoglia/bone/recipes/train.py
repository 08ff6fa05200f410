"""`bone train`: from a data set to a model folder."""

import hashlib
import importlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

from osteoglia.bone.cases import check_files, of_patients, read_cases
from osteoglia.bone.models import BoneModels
from osteoglia.bone.recipes.run import Run
from osteoglia.errors import InputError
from osteoglia.models.card import CARD_FILE, patient_digest
from osteoglia.models.model import Model, available_device
from osteoglia.outputs import staged
from osteoglia.training.export import export_model


def train(
    stage: str,
    data: Path,
    output: Path,
    hold_out: list[str],
    start_from: Path | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    bfloat16: bool = True,
) -> Path:
    """Train one stage on the `train` split, less the patients held out, and write it to `output/stage`.

    The same call again resumes a run that was stopped.
    """
    folder = output / stage
    if (folder / CARD_FILE).exists():
        raise InputError(f"The output folder already holds a {stage}. Choose another folder.")
    if effort <= 0 or seed < 0:
        raise InputError("--effort must be over 0, and --seed must be 0 or more.")
    listed = read_cases(data)
    left_out = {case.patient for case in (*of_patients(listed, hold_out), *(c for c in listed if c.split != "train"))}
    cases = [case for case in listed if case.patient not in left_out]
    check_files(cases)
    parent = Model(start_from / stage) if start_from else None
    record = {
        "cases": len(cases),
        "patient_digests": sorted({patient_digest(case.patient) for case in cases}),
        "collections": {
            case.row["collection"]: case.row.get("licence") for case in cases if case.row.get("collection")
        },
        "effort": effort,
        "seed": seed,
    }
    lineage = {"id": parent.card.id, "training": parent.card.training, "parent": parent.card.parent} if parent else None
    checkpoints = (
        output / f"checkpoints-{hashlib.sha256(json.dumps([stage, record, lineage]).encode()).hexdigest()[:8]}"
    )
    checkpoints.mkdir(parents=True, exist_ok=True)
    run = Run(
        cases,
        checkpoints,
        parent,
        BoneModels(output if (output / "segmenter").is_dir() else None),
        effort,
        seed,
        available_device("cpu" if device == "cpu" else "cuda"),
        bfloat16,
    )
    networks, card = importlib.import_module(f"{__package__}.{stage}").train(run)
    with staged(folder, CARD_FILE) as staging:
        export_model(networks, replace(card, parent=lineage, training=card.training | record), staging)
    shutil.rmtree(checkpoints)
    return folder
