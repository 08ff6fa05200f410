"""The three models of the bone pipeline."""

from functools import cached_property
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.models.card import CARD_FILE, SHIPPED, Card
from osteoglia.models.model import Model, available_device

STAGES = ("localizer", "segmenter", "regressor")


class BoneModels:
    """Keep one for many scans: its networks stay loaded.

    `folder` is one model, or holds models in folders named for their stages. The shipped ones fill in for the rest.
    """

    def __init__(self, folder: Path | str | None = None, device: str = "auto") -> None:
        self.device = available_device(device)
        self.lacks_gpu = device == "cuda" and self.device != "cuda"
        places = [] if folder is None else [Path(folder, stage) for stage in STAGES if Path(folder, stage).is_dir()]
        if folder is not None and Path(folder, CARD_FILE).exists():
            places.append(Path(folder))
        self.own_folders = {Card.read(place).role: place for place in places}
        if folder is not None and not any(f"bone {stage}" in self.own_folders for stage in STAGES):
            raise InputError("The model folder holds no bone model. Give the output folder of `bone train`.")

    def _model(self, stage: str) -> Model:
        return Model(self.own_folders.get(f"bone {stage}", SHIPPED / "bone" / stage), self.device)

    @cached_property
    def localizer(self) -> Model:
        return self._model("localizer")

    @cached_property
    def segmenter(self) -> Model:
        return self._model("segmenter")

    @cached_property
    def regressor(self) -> Model:
        return self._model("regressor")

    @property
    def ids(self) -> dict[str, str]:
        return {stage: getattr(self, stage).card.id for stage in STAGES}
