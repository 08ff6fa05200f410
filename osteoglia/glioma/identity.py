"""Checking the sequences' names against their looks."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.head import Look
from osteoglia.glioma.regions import SEQUENCES, TITLES

SURE, DOUBTFUL = 4.0, 1.5
"""Logarithms of the odds against the given names."""


def fit(looks: Sequence[Look], names: Sequence[str]) -> float:
    return sum(look.votes[name] for look, name in zip(looks, names, strict=True))


def check_names(looks: Mapping[str, Look], trusted: bool) -> list[str]:
    """Refuses names that are surely wrong, unless they are `trusted`, and returns its doubts."""
    names, seen = tuple(looks), list(looks.values())
    for a, b in permutations(names, 2):
        if np.array_equal(looks[a].small.voxels, looks[b].small.voxels):
            raise InputError(f"The {TITLES[a]} and the {TITLES[b]} are the same image. Give each sequence once.")
    best = max(permutations(SEQUENCES, len(names)), key=lambda other: fit(seen, other))
    odds = fit(seen, best) - fit(seen, names)
    if odds < DOUBTFUL:
        return []
    wrong = {name: other for name, other in zip(names, best, strict=True) if name != other}
    if len(wrong) == 2 and set(wrong) == set(wrong.values()):
        doubt = f"The {' and the '.join(TITLES[name] for name in wrong)} seem to be swapped."
    else:
        doubt = " ".join(f"The {TITLES[name]} looks like a {TITLES[other]}." for name, other in wrong.items())
    if odds > SURE and not trusted:
        raise InputError(f"{doubt} Correct the names, or add --trust-names if they are right.")
    return [f"{doubt} Check the sequences in the overview."]
