"""From the localizer's peaks to one run of vertebrae, numbered as a whole."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from osteoglia.bone.levels import SPINE, level_class

L1, S1 = SPINE.index("L1"), SPINE.index("S1")
STEP_MM, STEP_LOG_SD = 30.0, 0.3
THORACIC, LUMBAR, SACRAL = (
    slice(0, level_class(L1)),
    slice(level_class(L1), level_class(S1)),
    slice(level_class(S1), None),
)
# The network sees well whether a vertebra has ribs or is sacral. Which lumbar one it is, it guesses from shape.
SHAPE_WEIGHT = 0.25
SURE = 0.9
CLEAR = 0.4
"""The strength under which a peak is too faint to rely on."""


@dataclass(frozen=True, eq=False)
class Peak:
    position_mm: np.ndarray
    strength: float
    log_classes: np.ndarray

    def region_probability(self, level: int) -> float:
        """That it is thoracic, lumbar or sacral, whichever that level is."""
        return float(np.exp(self.log_classes[THORACIC if level < L1 else LUMBAR if level < S1 else SACRAL]).sum())

    def vote(self, level: int) -> float:
        region = np.log(self.region_probability(level))
        shape = self.log_classes[level_class(level)] - region
        return self.strength * float(region + SHAPE_WEIGHT * shape - 1.5 * max(level - S1, 0))


@dataclass(frozen=True, eq=False)
class Numbering:
    peaks: dict[int, Peak]
    """By index into SPINE, from the top down."""
    probability: float
    """That the run should not be shifted up or down."""

    @property
    def evidence(self) -> float:
        return sum(peak.strength * peak.region_probability(n) for n, peak in self.peaks.items())

    def doubts(self) -> list[str]:
        if min(self.peaks) >= L1 and max(self.peaks) < S1:
            return ["Neither the last ribs nor the sacrum are in view, so the levels are a guess."]
        against = any(
            peak.region_probability(n) < 0.5 for n, peak in self.peaks.items() if n >= L1 - 2 and peak.strength > CLEAR
        )
        if self.probability < SURE or against:
            return ["The levels are in doubt, as with very short last ribs, or four or six lumbar vertebrae."]
        clear = {n: peak.position_mm for n, peak in self.peaks.items() if L1 - 1 <= n < S1 and peak.strength > CLEAR}
        steps = np.array([np.linalg.norm(point - clear[n + 1]) for n, point in clear.items() if n + 1 in clear])
        if len(steps) and steps.max() > 1.5 * steps.min():
            return ["The vertebrae are unevenly spaced: one may be collapsed, missed or counted twice."]
        return []


def number(peaks: list[Peak]) -> Numbering | None:
    """None where the peaks do not line up as a spine."""
    chain = _chain(sorted(peaks, key=lambda peak: -peak.position_mm[2]))
    if sum(peak.strength for peak in chain) < 1:
        return None
    places = _places(chain)
    firsts = np.arange(-12, S1 + 1)
    scores = np.array([sum(peak.vote(first + at) for peak, at in zip(chain, places, strict=True)) for first in firsts])
    odds = np.exp(scores - scores.max())
    levels = firsts[scores.argmax()] + places
    return Numbering({int(n): peak for n, peak in zip(levels, chain, strict=True) if n <= S1}, float(1 / odds.sum()))


def _link_cost(upper: Peak, lower: Peak) -> float:
    """How unlike neighbours two peaks are, allowing for vertebrae between them that were missed or not scanned."""
    step = upper.position_mm - lower.position_mm
    length = float(np.linalg.norm(step))
    if abs(step[0]) > 0.6 * length or step[2] < 0.3 * length:
        return np.inf
    return min(0.25 * (np.log(length / n / STEP_MM) / STEP_LOG_SD) ** 2 + 0.6 * (n - 1) for n in range(1, 6))


def _chain(peaks: list[Peak]) -> list[Peak]:
    """The run of peaks, top down, with the most strength for the least odd spacing."""
    best: list[tuple[float, list[Peak]]] = []
    for peak in peaks:
        options = [(0.0, []), *((score - _link_cost(run[-1], peak), run) for score, run in best)]
        score, run = max(options, key=lambda option: option[0])
        best.append((score + 2 * peak.strength - 0.3, [*run, peak]))
    return max(best, key=lambda option: option[0])[1] if best else []


def _places(chain: list[Peak]) -> np.ndarray:
    """How many vertebrae each peak lies below the first, judged by the spacing near it."""
    steps = np.array([np.linalg.norm(a.position_mm - b.position_mm) for a, b in pairwise(chain)])
    counts = []
    for at, step in enumerate(steps):
        near = np.delete(steps, at)[max(at - 2, 0) : at + 2]
        usual = np.median([*near[near < 46], STEP_MM])
        counts.append(max(int(step / usual + 0.4), 1))
    return np.cumsum([0, *counts])
