"""What every logic has."""

from pathlib import Path
from typing import ClassVar

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from osteoglia.mrml.runner import runnerFor
from osteoglia.mrml.segments import loadTerminology


class WorkerLogic(ScriptedLoadableModuleLogic):
    FOLDER: ClassVar[Path]
    """The module's, from which the worker imports its jobs."""
    IS_LONG: ClassVar[bool] = False

    def __init__(self) -> None:
        ScriptedLoadableModuleLogic.__init__(self)
        self.runner = runnerFor(self.FOLDER, self.IS_LONG)
        self.worker = self.runner.worker
        loadTerminology()

    def cancel(self) -> None:
        self.runner.cancel()
