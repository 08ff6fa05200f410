"""What the values in a site's masks mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.regions import CONVENTIONS, WHOLE
from osteoglia.imaging.masks import rim

COLUMNS = ("oedema_label", "necrosis_label", "enhancing_label")
ASK = "Say which they are with --labels brats2021, brats2023, msd or whole."
CLEAR_LEAD, LEAST_VOXELS = 0.25, 200

Meaning = tuple[int, ...] | None
"""As in CONVENTIONS, or None where any value stands for the whole tumour."""


@dataclass(frozen=True)
class Evidence:
    values: frozenset[int]
    outermost: int | None
    """Of 1 and 2, the one that clearly lies more to the outside, as oedema does."""
    brightest: int | None
    """The value that is clearly the brightest on T1c."""

    @classmethod
    def of(cls, mask: np.ndarray, t1c: np.ndarray | None) -> "Evidence":
        """Both on a grid of 1 mm, with `t1c` normalised."""
        counts = np.bincount(mask.ravel())
        values = frozenset(np.flatnonzero(counts).tolist()) - {0}
        sizeable = [value for value in values if counts[value] >= LEAST_VOXELS]
        outermost = brightest = None
        if {1, 2} <= set(sizeable):
            surface = mask[rim(mask != 0)]
            lead = (np.count_nonzero(surface == 1) - np.count_nonzero(surface == 2)) / len(surface)
            outermost = None if abs(lead) < CLEAR_LEAD else 1 if lead > 0 else 2
        if t1c is not None and len(sizeable) > 1:
            *_, (second, _), (first, value) = sorted((float(t1c[mask == value].mean()), value) for value in sizeable)
            brightest = value if first > max(second + 0.5, 1.5) else None
        return cls(values, outermost, brightest)


def meanings(evidence: Sequence[Evidence], stated: Sequence[Meaning], convention: str | None) -> list[Meaning | str]:
    """For each case its meaning, or what is wrong with it. `stated` is from a table, which the convention overrules."""
    if convention not in (None, WHOLE, *CONVENTIONS):
        raise InputError(f"The label convention {convention!r} is unknown. {ASK}")
    if convention == WHOLE:
        return [None] * len(evidence)
    open_cases = [one for one, own in zip(evidence, stated, strict=True) if not own]
    # A tumour with a core and no enhancement can have either label outermost, so it has no say.
    votes = [one.outermost for one in open_cases if 3 in one.values and one.outermost]
    has_four = any(4 in one.values for one in open_cases)
    shared = None
    if votes and max(votes.count(1), votes.count(2)) >= 0.8 * len(votes):
        shared = "msd" if votes.count(1) > votes.count(2) else "brats2023"
    elif has_four and not any(3 in one.values for one in open_cases):
        shared = "brats2021"

    def meaning(one: Evidence, own: Meaning) -> Meaning | str:
        if convention or own:
            return _checked(one, CONVENTIONS[convention] if convention else own or ())
        if len(one.values) == 1 and not (shared and one.values == {CONVENTIONS[shared][0]} != {1}):
            return None
        if 4 in one.values:
            return _checked(one, CONVENTIONS["brats2021"])
        if not shared:
            return f"The images do not tell whether its label 1 or its label 2 is oedema. {ASK}"
        return _checked(one, CONVENTIONS[shared])

    return [meaning(one, own) for one, own in zip(evidence, stated, strict=True)]


def _checked(one: Evidence, meaning: tuple[int, ...]) -> Meaning | str:
    enhancing = meaning[2]
    if strangers := one.values - set(meaning):
        return f"Its mask has the label {min(strangers)}, which is not among {sorted(meaning)}. {ASK}"
    if enhancing in one.values and one.brightest not in (None, enhancing):
        return f"Label {one.brightest} is what enhances on its T1c, not label {enhancing}. Relabel it."
    return meaning


def contradicts(evidence: Sequence[Evidence], found: Sequence[Meaning]) -> bool:
    """Whether most cases have what is called necrosis around what is called oedema."""
    pairs = zip(evidence, found, strict=True)
    wrong = [one.outermost == own[1] for one, own in pairs if own and one.outermost and own[2] in one.values]
    return sum(wrong) > len(wrong) / 2


def depth_of(mask: np.ndarray, meaning: Meaning) -> np.ndarray:
    if meaning is None:
        return (mask != 0).astype(np.uint8)
    table = np.zeros(256, np.uint8)
    table[list(meaning)] = (1, 2, 3)
    return table[mask]
