"""A model is a folder: ONNX weights, and a JSON card that says what they are."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from osteoglia.errors import InputError

FORMAT_VERSION = 1
CARD_FILE = "card.json"
SHIPPED = Path(__file__).parent / "weights"


def patient_digest(patient: str) -> str:
    """A table's key may be a name, and cards are passed on. This is enough to notice a leak between splits."""
    return hashlib.sha256(patient.encode()).hexdigest()[:6]


def check_unused(folder: Path) -> None:
    if (folder / CARD_FILE).exists() or SHIPPED.resolve() in folder.resolve().parents:
        raise InputError("The output folder already holds a model. Choose another folder.")


@dataclass(frozen=True)
class Card:
    role: str
    networks: dict[str, dict[str, Any]]
    """Each network's architecture, by the stem of its weights file."""
    preprocessing: dict[str, Any]
    id: str = ""
    """A digest of the weights."""
    parent: dict[str, Any] | None = None
    """The id and training record of the model that this one started from."""
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    terms: str = "Research use only. Not for commercial or diagnostic use."

    @property
    def lineage(self) -> dict[str, Any]:
        """What a model that starts from this one has as its `parent`."""
        return {"id": self.id, "training": self.training, "parent": self.parent}

    def has_seen(self, patient: str) -> bool:
        """Whether this model or one of its ancestors was trained on the patient."""
        record: dict[str, Any] | None = {"training": self.training, "parent": self.parent}
        while record and patient_digest(patient) not in record["training"].get("patient_digests", ()):
            record = record["parent"]
        return record is not None

    @classmethod
    def read(cls, folder: Path) -> "Card":
        try:
            fields = json.loads((folder / CARD_FILE).read_bytes())
            version = fields.pop("format_version")
            if version != FORMAT_VERSION:
                raise InputError(f"The model has format {version}, which this release cannot read. Upgrade OsteoGlia.")
            return cls(**fields)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"The model's {CARD_FILE} is missing or damaged. Copy the whole folder again.") from error

    def write(self, folder: Path) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1)
        (folder / CARD_FILE).write_text(text + "\n", encoding="utf-8")
