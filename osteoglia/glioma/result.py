"""What `result.json` holds, and its words. Field names are the file's keys."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from osteoglia import __version__
from osteoglia.glioma.measure import Diameters
from osteoglia.glioma.prepare import SequenceRecord
from osteoglia.glioma.regions import REGION_TITLES, TITLES
from osteoglia.outputs import USE

FORMAT_VERSION = 1
SMALLEST_ML = 15
SCOPE = f"For adult glioma before surgery. The smallest tumour in the model's data is {SMALLEST_ML} mL."


@dataclass(frozen=True)
class Result:
    needs_review: bool
    warnings: list[str]
    volumes_ml: dict[str, float | None]
    diameters: dict[str, Diameters | None]
    foci_ml: list[float]
    certainty: float | None
    corrected: bool
    brain_ml: float
    sequences: dict[str, SequenceRecord]
    reference: str
    study_date: str | None
    study_uid: str | None
    series_uid: str | None
    """The reference's."""
    models: dict[str, str]
    device: str

    def to_json(self, **more: Any) -> str:
        head = {"format_version": FORMAT_VERSION, "use": USE, "scope": SCOPE, "software": f"OsteoGlia {__version__}"}
        return json.dumps(head | asdict(self) | more, indent=1, allow_nan=False) + "\n"

    def summary(self) -> str:
        lines = ["NEEDS REVIEW"] if self.needs_review else []
        for region, ml in self.volumes_ml.items():
            size = "cannot be judged" if ml is None else f"{ml:.1f} mL"
            if across := self.diameters[region]:
                size += f", {across.longest_mm:.0f} x {across.perpendicular_mm:.0f} mm {across.plane}"
            lines.append(f"{REGION_TITLES[region]}: {size}")
        for name, record in self.sequences.items():
            steps = [f"{record.slice_mm:g} mm slices", *["skull removed"] * record.had_skull]
            steps += [f"moved by {record.moved_mm:g} mm"] if record.moved_mm else []
            lines.append(f"{TITLES[name]}: {record.source}; {', '.join(steps)}")
        return "\n".join([*lines, *(f"Note: {warning}" for warning in self.warnings), f"{SCOPE} {USE}"])
