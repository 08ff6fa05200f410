"""The box that installs missing Python packages, when the user asks for it."""

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import slicer
import slicer.packaging

from osteoglia.mrml.widgets import askFolder, loadPart


class PackageBox:
    def __init__(self, holder: Any, requirements: Sequence[str], onInstalled: Callable[[], None]) -> None:
        self._holder, self._requirements, self._onInstalled = holder, requirements, onInstalled
        self.ui = loadPart("Packages", holder)
        self.ui.installButton.connect("clicked()", self._fromIndex)
        self.ui.wheelsButton.connect("clicked()", self._fromFolder)
        self.check()

    def check(self, preface: str = "") -> None:
        importlib.invalidate_caches()
        self.missing = [name for name in self._requirements if not slicer.packaging.pip_check(name)]
        self._holder.visible = bool(self.missing)
        self.ui.packagesLabel.text = f"{preface}These Python packages are needed, once: {', '.join(self.missing)}."

    def _fromIndex(self) -> None:
        self._install(None)

    def _fromFolder(self) -> None:
        if folder := askFolder(self._holder, "Folder of wheels"):
            self._install(folder)

    def _install(self, wheels: Path | None) -> None:
        source = "from that folder" if wheels else "from the internet"
        question = f"Install {', '.join(self.missing)} and what they depend on into Slicer's Python, {source}?"
        if not slicer.util.confirmOkCancelDisplay(question):
            return
        options = ["--no-index", "--find-links", wheels.resolve().as_uri()] if wheels else []
        try:
            slicer.packaging.pip_install([*options, *self.missing], requester="OsteoGlia")
        except CalledProcessError:
            cause = (
                "The folder lacks a wheel for this Slicer" if wheels else "Behind a firewall, use a folder of wheels"
            )
            self.check(f"The installation failed. {cause}. ")
            return
        self.check()
        self._onInstalled()
