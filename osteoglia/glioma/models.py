"""The two models of the glioma pipeline."""

from osteoglia.models.family import Family
from osteoglia.models.model import Model


class GliomaModels(Family):
    name = "glioma"
    stages = ("head", "tumour")
    seconds = 1.0

    @property
    def head(self) -> Model:
        return self.model("head")

    @property
    def tumour(self) -> Model:
        return self.model("tumour")
