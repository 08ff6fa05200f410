"""T- and Z-scores against the NHANES 2005-2008 lumbar spine survey, for any combination of L1-L4."""

import csv
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

NAME = "NHANES 2005-2008, Hologic; T against white women aged 20-29, Z against US adults of the same sex and age"
PLAUSIBLE_G_CM2 = (0.3, 2.2)


@cache
def _rows() -> list[dict[str, str]]:
    return list(csv.DictReader(Path(__file__).with_name("nhanes.csv").read_text(encoding="ascii").splitlines()))


def _look_up(reference: str, levels: Iterable[str], age_years: float) -> tuple[float, float]:
    column = "+".join(sorted(levels))

    def statistic(name: str) -> float:
        rows = [row for row in _rows() if (row["reference"], row["statistic"]) == (reference, name)]
        return float(np.interp(age_years, [float(r["age_years"]) for r in rows], [float(r[column]) for r in rows]))

    return statistic("mean"), statistic("sd")


def young_adult(levels: Iterable[str]) -> tuple[float, float]:
    """Mean and standard deviation in g/cm2."""
    return _look_up("young", levels, 25)


def for_age(levels: Iterable[str], sex: str, age_years: float) -> tuple[float, float]:
    """Mean and standard deviation in g/cm2, interpolated between the middles of the survey's decades."""
    return _look_up(sex, levels, age_years)


def t_score(bmd_g_cm2: float, levels: Iterable[str]) -> float:
    mean, sd = young_adult(levels)
    return (bmd_g_cm2 - mean) / sd


def z_score(bmd_g_cm2: float, levels: Iterable[str], sex: str, age_years: float) -> float:
    mean, sd = for_age(levels, sex, age_years)
    return (bmd_g_cm2 - mean) / sd
