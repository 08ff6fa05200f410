"""`bone train regressor --dxa`: a regressor from a site's own pairs, and how good it is."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import torch
from torch import nn

from osteoglia.bone.inputs import RegressorInputs
from osteoglia.bone.models import BoneModels
from osteoglia.bone.recipes import regressor
from osteoglia.bone.recipes.paper import regressor as paper
from osteoglia.bone.recipes.regressor import Taught
from osteoglia.bone.recipes.run import Choices, Run
from osteoglia.bone.site.calibration import fit_line, on_scale
from osteoglia.bone.site.pairs import Pair, check_enough, site_record
from osteoglia.bone.site.report import write_validation
from osteoglia.bone.site.validation import Validation
from osteoglia.models.card import Card
from osteoglia.training.job import Job
from osteoglia.training.schedule import Schedule

HELD_OUT_SHARE = 1 / 3
POSES = 6
SCHEDULE = Schedule(300, 32, 1.5e-4, 0, settled_share=1)


def train_on_pairs(pairs: Sequence[Pair], job: Job, models: BoneModels, choices: Choices) -> Validation:
    """Tunes the regressor of `models`, or trains the paper's. A third of the patients are kept for the validation."""
    check_enough(pairs)
    patients = np.random.default_rng(job.seed).permutation(sorted({pair.patient for pair in pairs}))
    held = set(patients[: round(len(patients) * HELD_OUT_SHARE)])
    taught, unseen = ([pair for pair in pairs if (pair.patient in held) == side] for side in (False, True))
    parent = None if choices.preset == "paper" else models.regressor
    record = site_record(taught) | {"effort": job.effort, "seed": job.seed}
    job.begin([record, asdict(choices), models.ids, [pair.targets for pair in taught]])
    run = Run(job, parent, models, choices)
    networks, card = _tuned(taught, run) if parent else paper.train_on(list(map(_taught, taught)), run)

    inputs = RegressorInputs(**card.preprocessing)

    @torch.inference_mode()
    def estimates(pair: Pair) -> dict[str, float]:
        mosaics = torch.from_numpy(np.stack([inputs.mosaic(specimen) for specimen in pair.spine.values()]))
        mean = torch.stack([network(mosaics)[:, 0] for network in networks.values()]).mean(0)
        return dict(zip(pair.spine, mean.tolist(), strict=True))

    guess = float(np.mean([pair.dxa_total for pair in taught]))
    validation = Validation.of(unseen, list(map(estimates, unseen)), [guess] * len(unseen))
    training = card.training | record | validation.record("trained on")
    models.copy_own(job.output.parent, but="regressor")
    job.write(
        networks,
        replace(card, training=training, scores=validation.scores),
        parent,
        partial(write_validation, validation),
    )
    return validation


def _taught(pair: Pair) -> Taught:
    return Taught(pair.patient, pair.spine, pair.targets)


def _tuned(pairs: Sequence[Pair], run: Run) -> tuple[dict[str, nn.Module], Card]:
    """From the best straight line, so that the few steps go to what a line cannot do."""
    assert run.parent
    card, random = run.parent.card, np.random.default_rng(run.job.seed)
    inputs = RegressorInputs(**card.preprocessing)
    slope, offset = on_scale(fit_line(pairs), card)
    examples = [
        (torch.from_numpy(inputs.mosaic(regressor.posed(pair.spine[level], random))), torch.tensor([target]))
        for pair in pairs
        for level, target in pair.targets.items()
        for _ in range(POSES)
    ]
    networks = {name: run.network(name, architecture) for name, architecture in card.networks.items()}
    for name, network in networks.items():
        last = [layer for layer in network.modules() if isinstance(layer, nn.Linear)][-1]
        with torch.no_grad():
            last.weight.mul_(slope)
            last.bias.mul_(slope).add_(offset)
        run.job.fit(name, network, partial(regressor.draw, examples), regressor.loss, SCHEDULE)
    kept = {key: value for key, value in card.training.items() if key in ("phantom", "preset")}
    return networks, replace(card, training=kept)
