"""The models of one pipeline: a site's own where it has them, and the shipped ones for the rest."""

import shutil
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.models.card import CARD_FILE, SHIPPED, Card
from osteoglia.models.model import Model, available_device
from osteoglia.outputs import staged

PAPER_SECONDS = 7
NO_GPU = "No GPU could be used (it needs PyTorch with CUDA, and free memory), so this ran on the CPU."


class Family:
    """Keep one for many scans: its networks stay loaded.

    `folder` is one model, or holds models in folders named for their stages.
    `cases` is how many it is to see, from which `auto` judges whether a GPU would repay its start-up.
    """

    name: str
    stages: tuple[str, ...]
    seconds: float
    """About how long the shipped networks take for one case, on two cores."""

    def __init__(self, folder: Path | str | None = None, device: str = "auto", cases: int = 1) -> None:
        places = [] if folder is None else [Path(folder), *(Path(folder, stage) for stage in self.stages)]
        # Weights without their card are a damaged model, which the shipped one must not quietly replace.
        held = [place for place in places if (place / CARD_FILE).exists() or any(place.glob("*.onnx"))]
        self.own_folders = {Card.read(place).role: place for place in held}
        if folder is not None and not any(f"{self.name} {stage}" in self.own_folders for stage in self.stages):
            raise InputError(f"The model folder holds no {self.name} model. Give the folder that training wrote.")
        is_paper = any(Card.read(place).training.get("preset") == "paper" for place in held)
        self._asked = device
        self._device = available_device(device, cases * (PAPER_SECONDS if is_paper else self.seconds))
        self._models: dict[str, Model] = {}

    @property
    def device(self) -> str:
        return "cpu" if any(model.device == "cpu" for model in self._models.values()) else self._device

    @property
    def notes(self) -> list[str]:
        """For a result, if a GPU was asked for or chosen and did not make it."""
        return [NO_GPU] if "cuda" in (self._asked, self._device) and self.device != "cuda" else []

    def model(self, stage: str) -> Model:
        if stage not in self._models:
            folder = self.own_folders.get(f"{self.name} {stage}", SHIPPED / self.name / stage)
            self._models[stage] = Model(folder, self.device)
        return self._models[stage]

    def copy_own(self, folder: Path, but: str) -> None:
        """A model that was fitted on top of a site's other stages needs them beside it."""
        for stage in self.stages:
            own = self.own_folders.get(f"{self.name} {stage}")
            if own and stage != but and not (folder / stage / CARD_FILE).exists():
                with staged(folder / stage, CARD_FILE) as staging:
                    for name in (CARD_FILE, *(f"{network}.onnx" for network in self.model(stage).card.networks)):
                        shutil.copyfile(own / name, staging / name)

    @property
    def ids(self) -> dict[str, str]:
        return {stage: self.model(stage).card.id for stage in self.stages}
