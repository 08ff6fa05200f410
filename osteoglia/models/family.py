"""The models of one pipeline: a site's own where it has them, and the shipped ones for the rest."""

from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.models.card import CARD_FILE, SHIPPED, Card
from osteoglia.models.model import Model, available_device


class Family:
    """Keep one for many scans: its networks stay loaded.

    `folder` is one model, or holds models in folders named for their stages.
    """

    name: str
    stages: tuple[str, ...]

    def __init__(self, folder: Path | str | None = None, device: str = "auto") -> None:
        self.device = available_device(device)
        self.lacks_gpu = device == "cuda" and self.device != "cuda"
        places = [] if folder is None else [Path(folder), *(Path(folder, stage) for stage in self.stages)]
        self.own_folders = {Card.read(place).role: place for place in places if (place / CARD_FILE).exists()}
        if folder is not None and not any(f"{self.name} {stage}" in self.own_folders for stage in self.stages):
            raise InputError(f"The model folder holds no {self.name} model. Give the folder that training wrote.")
        self._models: dict[str, Model] = {}

    def model(self, stage: str) -> Model:
        if stage not in self._models:
            folder = self.own_folders.get(f"{self.name} {stage}", SHIPPED / self.name / stage)
            self._models[stage] = Model(folder, self.device)
        return self._models[stage]

    @property
    def ids(self) -> dict[str, str]:
        return {stage: self.model(stage).card.id for stage in self.stages}
