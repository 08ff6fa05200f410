"""`glioma finetune`: from a site's cases to its own model, and whether to use it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from osteoglia.errors import InputError
from osteoglia.glioma.cases import read_cases
from osteoglia.glioma.comparison import Comparison, Pair
from osteoglia.glioma.labelled import Labelled, depth_on, read_labelled
from osteoglia.glioma.models import GliomaModels
from osteoglia.glioma.recipes.augment import Sample, draw_example
from osteoglia.glioma.recipes.presets import PRESETS, TUNING, region_loss, sample_of
from osteoglia.glioma.schemes import DEFAULT_SCHEME, SCHEMES
from osteoglia.glioma.scores import found_depth, score_case
from osteoglia.imaging.image import Image
from osteoglia.models.model import Model
from osteoglia.models.torch_runner import load_network
from osteoglia.progress import Progress, Tracker
from osteoglia.training.export import export_model
from osteoglia.training.job import Job

FOLDS = 3
PLOT = "comparison.png"
Networks = dict[str, nn.Module]


def finetune(
    source: Path | str,
    output: Path | str,
    *,
    scheme: str = DEFAULT_SCHEME,
    labels: str | None = None,
    split: str | None = None,
    effort: float = 1.0,
    seed: int = 0,
    trust_names: bool = False,
    base: Path | str | None = None,
    device: str = "auto",
    watch: Callable[[Progress], None] = lambda progress: None,
) -> Comparison:
    """Tune once for each third of the patients, with that third held out and scored. The model is the runs' mean.

    The same call again resumes a run that was stopped.
    """
    if scheme not in SCHEMES:
        raise InputError(f"The scheme {scheme!r} is unknown. Choose among {', '.join(SCHEMES)}.")
    job, models = Job(Path(output), effort, seed, device), GliomaModels(base)
    parent, cases = models.tumour, read_cases(Path(source), split)
    read = read_labelled(
        cases, models.head, labels, trust_names, watch=lambda done: watch(Progress("Checking", done, len(cases)))
    )
    patients = _patient_numbers(read)
    if max(patients) < 2:
        raise InputError("Fine-tuning needs two or more patients, so that one can be held out. Add cases.")
    # The base model's score on a patient that it has learnt would say nothing.
    is_new = [not parent.card.has_seen(one.case.patient) for one in read]
    order = np.random.default_rng(seed).permutation(max(patients))
    folds = [int(order[patient - 1]) % FOLDS for patient in patients]
    samples = [_sample(one, parent) for one in read]
    record = job.record(cases) | {"scheme": scheme}
    job.begin([record, parent.card.id, folds, [_digest(sample) for sample in samples]])
    tuning = _Tuning(job, parent, scheme, Tracker(watch, len(set(folds)) * _work(job, parent)))

    # The base model leans toward tumour because it is a stranger at the site. The tuned one is not.
    settings = parent.card.preprocessing
    card = replace(parent.card, preprocessing=settings | {"leaning": [0] * len(settings["leaning"])})
    pairs, tuned = [], []
    for fold in sorted(set(folds)):
        networks = tuning.run(fold, [sample for sample, own in zip(samples, folds, strict=True) if own != fold])
        tuned.append(networks)
        scratch = job.checkpoints / f"fold{fold}"
        scratch.mkdir(exist_ok=True)
        export_model(networks, card, scratch, parent)
        model = Model(scratch)
        for one, patient, own, counts in zip(read, patients, folds, is_new, strict=True):
            if own == fold and (counts or not any(is_new)):
                tuning.tracker.tell("Scoring")
                dice = [{r: s.dice for r, s in score_case(one, m, distances=False).items()} for m in (parent, model)]
                pairs += [Pair(one.case.number, patient, *dice)] if dice[0] else []
    if not pairs:
        raise InputError("No case has a FLAIR or a T2, which a mask of the whole tumour needs. Add them.")
    comparison = Comparison.of(sorted(pairs, key=lambda pair: pair.case))
    card = replace(card, training=record, scores=asdict(comparison))
    job.write(_mean(tuned), card, parent, lambda folder: comparison.picture().save(folder / PLOT))
    return comparison


@dataclass(frozen=True)
class _Tuning:
    job: Job
    parent: Model
    scheme: str
    tracker: Tracker

    def run(self, fold: int, samples: Sequence[Sample]) -> Networks:
        networks = {}
        for name, architecture in self.parent.card.networks.items():
            network = networks[name] = load_network(architecture, self.parent.weights(name))
            for block, module in network.get_submodule("blocks").named_children():
                module.requires_grad_(block in SCHEMES[self.scheme])
            recipe, (schedule, cost) = PRESETS["shipped"][name], TUNING[name]
            own = [sample.coarser(recipe.voxel_mm) for sample in samples]
            draw = partial(draw_example, samples=own, size=recipe.patch, tumour_share=recipe.tumour_share)
            watch = self.tracker.part("Tuning", self.job.steps(schedule), cost, plotted=name == "fine")
            self.job.fit(f"{name}{fold}", network, draw, region_loss, schedule, watch)
        return networks


def _work(job: Job, parent: Model) -> int:
    return sum(job.steps(TUNING[name][0]) * TUNING[name][1] for name in parent.card.networks)


def _patient_numbers(read: Sequence[Labelled]) -> list[int]:
    """From 1. Cases with an image in common are one patient's, whatever they are called."""
    keys = [{one.case.patient, *(hashlib.sha256(c).digest() for c in one.channels if c.any())} for one in read]
    groups = list(range(len(read)))
    for later, own in enumerate(keys):
        for earlier in range(later):
            if own & keys[earlier]:
                groups = [groups[earlier] if group == groups[later] else group for group in groups]
    return [list(dict.fromkeys(groups)).index(group) + 1 for group in groups]


def _sample(one: Labelled, parent: Model) -> Sample:
    """Inside a mask of the whole tumour only, the base model's own regions are the target, so that they are kept."""
    sample = sample_of(one)
    if not one.is_whole_only:
        return sample
    found = depth_on(Image(found_depth(one, parent), one.grid.affine), one.place)
    return replace(sample, depth=sample.depth * torch.from_numpy(found).clamp(min=1))


def _digest(sample: Sample) -> str:
    return hashlib.sha256(sample.channels.numpy().tobytes() + sample.depth.numpy().tobytes()).hexdigest()


def _mean(runs: Sequence[Networks]) -> Networks:
    """Taken as a change to the first run, so that what no run changed stays exactly as it was."""
    for name, network in runs[0].items():
        states = [run[name].state_dict() for run in runs]
        for key, first in network.state_dict().items():
            if first.is_floating_point():
                first += torch.stack([state[key] - first for state in states]).mean(0)
    return runs[0]
