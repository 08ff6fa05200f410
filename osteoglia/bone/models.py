"""The three models of the bone pipeline."""

from osteoglia.bone.protocol import Phantom
from osteoglia.models.family import Family
from osteoglia.models.model import Model

STAGES = ("localizer", "segmenter", "regressor")


class BoneModels(Family):
    name = "bone"
    stages = STAGES
    seconds = 0.3

    @property
    def localizer(self) -> Model:
        return self.model("localizer")

    @property
    def segmenter(self) -> Model:
        return self.model("segmenter")

    @property
    def regressor(self) -> Model:
        return self.model("regressor")

    @property
    def phantom(self) -> Phantom | None:
        fields = self.regressor.card.training.get("phantom")
        return Phantom(**fields) if fields else None

    @property
    def allowed(self) -> str | None:
        """The kind of series with altered HU that the phantom has calibrated."""
        return self.phantom.alteration if self.phantom else None
