"""Checking the sequences' names against their looks."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.head import Look
from osteoglia.glioma.intensity import normalised
from osteoglia.glioma.regions import SEQUENCES, TITLES
from osteoglia.imaging.boxes import box_of
from osteoglia.models.model import Model

MULTIPLE = 8
DOUBTFUL, SURE_SWAP, SURE = 1.5, 3.0, 5.5
"""Logarithms of the odds against the given names. Two images of one head are easier to compare than one to name."""


Votes = dict[str, float]
"""The logarithm of the chance that an image is each sequence."""


def middle_slices(values: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """Normalised, from an image at 2 mm: those that hold much brain."""
    inside = brain & (values != 0)
    box = box_of(inside)
    areas = inside[box].sum((1, 2))
    return normalised(values[box], inside[box])[areas > 0.5 * areas.max()]


def votes_for(look: Look, model: Model) -> Votes:
    slices = middle_slices(look.small.voxels, look.brain.voxels > 0.5)[::2]
    slices = np.pad(slices, [(0, 0), *((0, -side % MULTIPLE) for side in slices.shape[1:])])
    inside = slices[:, ::2, ::2] != 0
    logits = np.moveaxis(model.run("sequence", slices[:, None]), 1, -1)[inside].mean(0, dtype=float)
    return dict(zip(SEQUENCES, (logits - np.logaddexp.reduce(logits)).tolist(), strict=True))


def fit(votes: Sequence[Votes], names: Sequence[str]) -> float:
    return sum(own[name] for own, name in zip(votes, names, strict=True))


def check_names(looks: Mapping[str, Look], seen: Sequence[Votes], trusted: bool) -> list[str]:
    """Refuses names that are surely wrong, unless they are `trusted`, and returns its doubts."""
    names = tuple(looks)
    for a, b in permutations(names, 2):
        if np.array_equal(looks[a].small.voxels, looks[b].small.voxels):
            raise InputError(
                f"The {TITLES[a]} and the {TITLES[b]} are the same image. Give each sequence once.", "sequences_swapped"
            )
    best = max(permutations(SEQUENCES, len(names)), key=lambda other: fit(seen, other))
    odds = fit(seen, best) - fit(seen, names)
    if odds < DOUBTFUL:
        return []
    wrong = {name: other for name, other in zip(names, best, strict=True) if name != other}
    if len(wrong) == 2 and set(wrong) == set(wrong.values()):
        doubt = f"The {' and the '.join(TITLES[name] for name in wrong)} seem to be swapped."
    else:
        doubt = " ".join(f"The {TITLES[name]} looks like a {TITLES[other]}." for name, other in wrong.items())
    # In a brain far from the usual, one image can fit no name at all. That is a doubt, and no proof of another name.
    likeliest = {name: max(own, key=own.__getitem__) for name, own in zip(names, seen, strict=True)}
    is_plain = all(likeliest[name].removesuffix("c") == other.removesuffix("c") for name, other in wrong.items())
    if is_plain and odds > (SURE_SWAP if set(best) == set(names) else SURE) and not trusted:
        raise InputError(f"{doubt} Correct the names, or add --trust-names if they are right.", "sequences_swapped")
    return [f"{doubt} Check the sequences in the overview."]
