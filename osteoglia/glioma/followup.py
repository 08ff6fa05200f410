"""The change between two results of one patient, each as `result.json` holds it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osteoglia.errors import InputError
from osteoglia.glioma.regions import REGIONS, SEQUENCES, TITLES

Fields = dict[str, Any]
UNVALIDATED = "The model knows only tumours before surgery. Its results after any treatment are unvalidated."
KEPT = ("models", "corrected", "needs_review", "study_date", "study_uid")
MAX_BYTES = 1_000_000
SAME_SLICE_MM, SAME_BRAIN_SHARE = 0.25, 0.1


@dataclass(frozen=True)
class Change:
    earlier_ml: float | None
    later_ml: float | None

    @property
    def ml(self) -> float | None:
        """None if either study cannot show the region."""
        return None if self.earlier_ml is None or self.later_ml is None else round(self.later_ml - self.earlier_ml, 2)

    @property
    def percent(self) -> float | None:
        return 100 * self.ml / self.earlier_ml if self.ml is not None and self.earlier_ml else None


@dataclass(frozen=True)
class FollowUp:
    changes: dict[str, Change]
    cautions: list[str]


def read_earlier(path: Path) -> Fields:
    """Only what a comparison needs."""
    try:
        with path.open("rb") as file:
            fields = json.loads(file.read(MAX_BYTES))
        if fields["format_version"] != 1:
            raise InputError("That result was written by a later release of OsteoGlia. Upgrade it.")
        volumes = fields["volumes_ml"]
        return {key: fields[key] for key in KEPT} | {
            "volumes_ml": {region: None if volumes[region] is None else float(volumes[region]) for region in REGIONS},
            "sequences": {name: {"slice_mm": float(own["slice_mm"])} for name, own in fields["sequences"].items()},
            "brain_ml": float(fields["brain_ml"]),
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError("That file is not a glioma result. Choose the result.json of the earlier study.") from error


def follow_up(earlier: Fields, later: Fields) -> FollowUp:
    before, now = earlier["sequences"], later["sequences"]
    cautions = []
    if abs(earlier["brain_ml"] - later["brain_ml"]) > SAME_BRAIN_SHARE * later["brain_ml"]:
        cautions.append(
            f"The brains measure {earlier['brain_ml']:.0f} and {later['brain_ml']:.0f} mL. "
            "Check that this is the same patient."
        )
    if earlier["study_uid"] and earlier["study_uid"] == later["study_uid"]:
        cautions.append("Both results are of the same study.")
    if earlier["study_date"] and later["study_date"] and str(earlier["study_date"]) > later["study_date"]:
        cautions.append(f"The earlier result is of {earlier['study_date']}, after this one, so the signs are reversed.")
    if earlier["models"] != later["models"]:
        cautions.append("The models differ.")
    if before.keys() != now.keys():
        cautions.append(f"The sequences differ: {_titles(before)} then, {_titles(now)} now.")
    for name in SEQUENCES:
        if name in before and name in now:
            a, b = before[name]["slice_mm"], now[name]["slice_mm"]
            if abs(a - b) > SAME_SLICE_MM:
                cautions.append(f"The {TITLES[name]}'s slice thickness differs: {a:g} mm then, {b:g} mm now.")
    if earlier["corrected"] != later["corrected"]:
        cautions.append(f"Only {'the earlier' if earlier['corrected'] else 'this'} outline was edited by hand.")
    if earlier["needs_review"]:
        cautions.append("The earlier result needed review.")
    changes = {region: Change(earlier["volumes_ml"][region], later["volumes_ml"][region]) for region in REGIONS}
    return FollowUp(changes, [*cautions, UNVALIDATED])


def _titles(sequences: Fields) -> str:
    return ", ".join(TITLES[name] for name in SEQUENCES if name in sequences)
