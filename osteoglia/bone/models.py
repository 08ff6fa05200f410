"""The three models of the bone pipeline."""

from dataclasses import dataclass
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.models.card import CARD_FILE, SHIPPED
from osteoglia.models.model import Model, available_device

STAGES = ("localizer", "segmenter", "regressor")


@dataclass(frozen=True)
class BoneModels:
    localizer: Model
    segmenter: Model
    regressor: Model

    @classmethod
    def load(cls, folder: Path | str | None = None, device: str = "auto") -> "BoneModels":
        """`folder` is one model, or holds models in folders named for their stages. The shipped ones fill in."""
        device = available_device(device)
        own: dict[str, Model] = {}
        if folder is not None:
            places = [Path(folder), *(Path(folder, stage) for stage in STAGES)]
            found = [Model(place, device) for place in places if (place / CARD_FILE).exists() or place.name in STAGES and place.is_dir()]
            own = {model.card.role: model for model in found}
            if not any(f"bone {stage}" in own for stage in STAGES):
                raise InputError("The model folder holds no bone model. Give the output folder of `bone train`.")
        return cls(*(own.get(f"bone {stage}") or Model(SHIPPED / "bone" / stage, device) for stage in STAGES))

    @property
    def ids(self) -> dict[str, str]:
        return {stage: getattr(self, stage).card.id for stage in STAGES}
