"""What the panels have in common: packages, progress, messages, the Segment Editor, and following the scene."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import qt
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from osteoglia.errors import InputError
from osteoglia.mrml.editor import Editor
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.packages import PackageBox
from osteoglia.mrml.runner import Cancelled, runnerFor
from osteoglia.mrml.segments import loadTerminology
from osteoglia.mrml.widgets import loadPart, say, showProgress
from osteoglia.mrml.wording import forPanel
from osteoglia.mrml.worker import Steps

# One action raises several events, which then make one refresh.
SETTLE_MS = 2


class Panel(ScriptedLoadableModuleWidget, VTKObservationMixin):
    """Its Designer file has the empty widgets `packagesHolder`, `statusHolder` and `editorHolder`, each with a layout.

    Any change to a watched node calls `withdraw` at once, and `refresh` as soon as the scene is at rest.
    """

    REQUIREMENTS: ClassVar[Sequence[str]]

    def __init__(self, parent: Any = None) -> None:
        VTKObservationMixin.__init__(self)
        self._watched: dict[Node, list[int]] = {}
        self.isEntered = False
        self.hasChanged = True
        """Whether anything has changed since work was last started, or failed."""
        ScriptedLoadableModuleWidget.__init__(self, parent)

    def connectWidgets(self) -> None:
        raise NotImplementedError

    def withdraw(self) -> None:
        """Take down every number. It must be quick."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Show the scene as it is, and start what work is due. An InputError is shown to the user."""
        raise NotImplementedError

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        loadTerminology()
        widget = slicer.util.loadUI(self.resourcePath(f"UI/{self.moduleName}.ui"))
        self.layout.addWidget(widget)
        self.ui = slicer.util.childWidgetVariables(widget)
        for selector in slicer.util.findChildren(widget, className="qMRMLNodeComboBox"):
            selector.setMRMLScene(slicer.mrmlScene)
        self.runner = runnerFor(Path(slicer.util.modulePath(self.moduleName)).resolve().parent, False)
        self.packages = PackageBox(self.ui.packagesHolder, self.REQUIREMENTS, self.changed)
        self.editor = Editor(self.ui.editorHolder, self.moduleName)
        self.status = loadPart("Status", self.ui.statusHolder)
        self.status.cancelButton.connect("clicked()", lambda: self.runner.cancel())
        self.runner.listeners.append(self._onRunner)
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._onSettled)
        self._isRefreshing = False
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onClosing)
        self.addObserver(scene, scene.NodeRemovedEvent, self._onRemoved)
        for event in (scene.EndCloseEvent, scene.EndImportEvent, scene.EndRestoreEvent):
            self.addObserver(scene, event, self.changed)
        self.connectWidgets()
        self.tell("")
        self._onRunner()

    def enter(self) -> None:
        self.isEntered = True
        self.editor.enter()
        if self.packages.missing:
            self.packages.check()
        self.refreshSoon()

    def exit(self) -> None:
        self.isEntered = False
        self.editor.exit()

    def cleanup(self) -> None:
        self.runner.listeners.remove(self._onRunner)
        self.runner.release()
        self.watch({})
        self.removeObservers()
        self._timer.stop()
        self.editor.exit()

    @property
    def isSettled(self) -> bool:
        """Whether the panel has caught up with the scene. A script that drives the panel can wait for this."""
        return not (self.runner.busy or self._timer.active)

    def watch(self, events: dict[Node, dict[int, Callable[..., None]]]) -> None:
        """Observe these nodes, in place of the last ones."""
        if list(events) == list(self._watched):
            return
        # Not through the mixin, which never lets go of a node, and so would keep every scan in memory.
        for node, tags in self._watched.items():
            for tag in tags:
                node.RemoveObserver(tag)
        self._watched = {node: [node.AddObserver(*pair) for pair in own.items()] for node, own in events.items()}

    def changed(self, *_: Any) -> None:
        self.hasChanged = True
        self.withdraw()
        self.refreshSoon()

    def refreshSoon(self, *_: Any) -> None:
        self._timer.start(SETTLE_MS)

    def start(self, steps: Steps[Any], needs: Sequence[Node], onDone: Callable[[Any], None] | None = None) -> None:
        self.hasChanged = False
        self.tell("")
        self.runner.start(steps, needs, onDone, self.fail)

    def attempt(self, action: Callable[..., Any], *arguments: Any) -> None:
        try:
            action(*arguments)
        except InputError as refusal:
            self.tell(str(refusal), isError=True)

    def fail(self, error: Exception) -> None:
        self.hasChanged = False
        self.tell(str(error), isError=not isinstance(error, Cancelled))

    def tell(self, text: str, isError: bool = False) -> None:
        self.problem = forPanel(text) if isError else ""
        say(self.status.errorLabel, self.problem)
        say(self.status.messageLabel, "" if isError else text)

    def _onRunner(self) -> None:
        status = self.status
        showProgress(self.runner, status.progressLabel, status.progressBar, status.cancelButton)
        if self.runner.progress is None:
            self._timer.start(0)

    def _onSettled(self) -> None:
        # A question to the user keeps the event loop, and so this timer, running.
        if self._isRefreshing or slicer.mrmlScene.IsBatchProcessing():
            self.refreshSoon()
            return
        self._isRefreshing = True
        try:
            self.attempt(self.refresh)
        finally:
            self._isRefreshing = False

    def _onRemoved(self, *_: Any) -> None:
        if not all(map(slicer.mrmlScene.IsNodePresent, self._watched)):
            self.changed()

    def _onClosing(self, *_: Any) -> None:
        self.watch({})
        self.editor.detach()
        self.withdraw()
        self.tell("")
