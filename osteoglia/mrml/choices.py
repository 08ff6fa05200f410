"""The choice of model and device, which is remembered for the next scan and after a restart."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt

from osteoglia.mrml.widgets import askFolder, loadPart, quietly

DEVICES = ("auto", "cpu", "cuda")


class ModelChoice:
    def __init__(self, holder: Any, moduleName: str, onChosen: Callable[[str | None, str], None]) -> None:
        self._holder, self._key, self._onChosen = holder, f"OsteoGlia/{moduleName}", onChosen
        self.ui = loadPart("Model", holder)
        self.ui.modelCombo.connect("activated(int)", self._onModel)
        self.ui.deviceCombo.connect("activated(int)", self._onDevice)
        self.show(*self.remembered)

    @property
    def remembered(self) -> tuple[str | None, str]:
        """The model's folder, or None for the shipped one; and the device."""
        settings = qt.QSettings()
        device = settings.value(f"{self._key}/Device")
        return settings.value(f"{self._key}/Model") or None, device if device in DEVICES else DEVICES[0]

    def show(self, model: str | None, device: str) -> None:
        self._model, combo = model, self.ui.modelCombo
        with quietly(combo, self.ui.deviceCombo):
            combo.setItemText(1, f"Site model: {Path(model).name}" if model else "Site model…")
            combo.currentIndex = 1 if model else 0
            self.ui.deviceCombo.currentIndex = DEVICES.index(device)

    def choose(self, model: str | None, device: str) -> None:
        settings = qt.QSettings()
        settings.setValue(f"{self._key}/Model", model or "")
        settings.setValue(f"{self._key}/Device", device)
        self.show(model, device)
        self._onChosen(model, device)

    def _onModel(self, index: int) -> None:
        model = None
        if index:
            folder = askFolder(self._holder, "Model folder")
            model = str(folder) if folder else self._model
        self.choose(model, DEVICES[self.ui.deviceCombo.currentIndex])

    def _onDevice(self, index: int) -> None:
        self.choose(self._model, DEVICES[index])
