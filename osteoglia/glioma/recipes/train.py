"""`glioma train`: from labelled cases to a model folder."""

import copy
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from torch import nn

from osteoglia.errors import InputError
from osteoglia.glioma.cases import Case, read_cases
from osteoglia.glioma.head import VOXEL_MM
from osteoglia.glioma.labelled import read_labelled
from osteoglia.glioma.models import GliomaModels
from osteoglia.glioma.recipes import anatomy, naming
from osteoglia.glioma.recipes.augment import draw_example
from osteoglia.glioma.recipes.heads import bare_head, read_head
from osteoglia.glioma.recipes.presets import PRESETS, region_loss, sample_of
from osteoglia.glioma.regions import REGIONS, SEQUENCES
from osteoglia.models.card import Card
from osteoglia.training.job import Job


def train_tumour(
    source: Path, job: Job, preset: str = "shipped", split: str | None = None, labels: str | None = None
) -> None:
    """The same call again resumes a run that was stopped."""
    cases = read_cases(source, split)
    read = read_labelled(cases, GliomaModels().head, labels, trust_names=True)
    if preset != "paper" and any(one.is_whole_only for one in read):
        raise InputError("Masks of the whole tumour only cannot teach three regions. Use --preset paper, or finetune.")
    card = tumour_card(cases, job, preset)
    job.begin(card.training)
    networks: dict[str, nn.Module] = {}
    for name, recipe in PRESETS[preset].items():
        samples = [sample_of(one).coarser(recipe.voxel_mm) for one in read]
        draw = partial(draw_example, samples=samples, size=recipe.patch, tumour_share=recipe.tumour_share)
        # The coarse network starts from what the fine one has learnt.
        networks[name] = copy.deepcopy(networks["fine"]) if networks else job.network(name, recipe.architecture)
        job.fit(name, networks[name], draw, region_loss, recipe.schedule)
    job.write(networks, card)


def train_head(source: Path, heads: Sequence[Path], job: Job, split: str | None = None) -> None:
    """From cases without a skull, and from folders of whole heads without a tumour."""
    cases = read_cases(source, split)
    if not all((folder / "flair.nii.gz").is_file() for folder in heads):
        raise InputError("Each folder of --heads needs a flair.nii.gz. Check their paths.")
    card = head_card(cases, len(heads), job)
    job.begin(card.training)
    brains = [bare_head(case.read_study()) for case in cases]
    whole = [read_head(folder) for folder in heads]
    networks = {name: job.network(name, architecture) for name, architecture in card.networks.items()}
    random = np.random.default_rng(job.seed)
    examples = [anatomy.made_head(random, brains, whole) for _ in range(math.ceil(anatomy.EXAMPLES * job.effort))]
    job.fit(
        "brain", networks["brain"], partial(anatomy.draw_head, examples=examples), anatomy.head_loss, anatomy.SCHEDULE
    )
    draw = partial(naming.draw_slice, volumes=naming.volumes_of([*brains, *whole]))
    job.fit("sequence", networks["sequence"], draw, naming.naming_loss, naming.SCHEDULE)
    job.write(networks, card)


def tumour_card(cases: Sequence[Case], job: Job, preset: str) -> Card:
    recipes = PRESETS[preset]
    preprocessing = {
        "voxel_mm": {name: recipe.voxel_mm for name, recipe in recipes.items()},
        "sequences": SEQUENCES,
        "regions": REGIONS[: recipes["fine"].architecture["outputs"]],
        # At a new site the networks doubt enhancement more than they should.
        "leaning": [0] if preset == "paper" else [0, 0, 0.1],
    }
    training = job.record(cases) | {"preset": preset, "steps": {n: job.steps(r.schedule) for n, r in recipes.items()}}
    if preset == "paper":
        training["ours_not_the_papers"] = ["dropout rate", "batch normalisation", "loss", "augmentation", "steps"]
    return Card("glioma tumour", {n: r.architecture for n, r in recipes.items()}, preprocessing, training=training)


def head_card(cases: Sequence[Case], heads: int, job: Job) -> Card:
    steps = {"brain": job.steps(anatomy.SCHEDULE), "sequence": job.steps(naming.SCHEDULE)}
    training = job.record(cases) | {"whole_heads": heads, "steps": steps}
    preprocessing = {"voxel_mm": VOXEL_MM, "sequences": SEQUENCES}
    return Card(
        "glioma head",
        {"brain": anatomy.ARCHITECTURE, "sequence": naming.ARCHITECTURE},
        preprocessing,
        training=training,
    )
