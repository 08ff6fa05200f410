"""`bone train`: from a data set to a model folder."""

import importlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from osteoglia.bone.cases import check_files, of_patients, read_cases
from osteoglia.bone.models import BoneModels
from osteoglia.bone.recipes.run import Choices, Run
from osteoglia.models.card import CARD_FILE
from osteoglia.training.job import Job


def train(
    stage: str,
    data: Path,
    output: Path,
    hold_out: Sequence[str] = (),
    start_from: Path | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    choices: Choices | None = None,
) -> Path:
    """Train one stage on the `train` split, less the patients held out, and write it to `output/stage`.

    The same call again resumes a run that was stopped.
    """
    job, choices = Job(output / stage, effort, seed, device), choices or Choices()
    listed = read_cases(data)
    others = (case for case in listed if case.split != "train")
    left_out = {case.patient for case in (*of_patients(listed, list(hold_out)), *others)}
    cases = [case for case in listed if case.patient not in left_out]
    check_files(cases)
    parent = BoneModels(own_folder(start_from)).model(stage) if start_from else None
    record = job.record(cases)
    job.begin([record, asdict(choices), parent and parent.card.id])
    models = BoneModels(output if (output / "segmenter" / CARD_FILE).exists() else None)
    recipe = importlib.import_module(f"{__package__}{'.paper' * (choices.preset == 'paper')}.{stage}")
    networks, card = recipe.train(Run(job, parent, models, choices, cases))
    job.write(networks, replace(card, training=card.training | record), parent)
    return job.output


def own_folder(start_from: Path | None) -> Path | None:
    """The word `shipped` stands for the shipped models."""
    return None if str(start_from) == "shipped" else start_from
