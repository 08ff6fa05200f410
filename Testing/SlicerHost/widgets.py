"""Stand-ins for CTK's and Slicer's widgets, with the names and the kinds of member that their headers give."""

from typing import ClassVar

import slicer
from PySide6 import QtCore, QtUiTools, QtWidgets


def stored(kind, name, default):
    return QtCore.Property(
        kind, lambda self: getattr(self, f"_{name}", default), lambda self, value: setattr(self, f"_{name}", value)
    )


class qMRMLWidget(QtWidgets.QWidget):
    def setMRMLScene(self, scene):
        self._scene = scene


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    text = QtCore.Property(str, QtWidgets.QGroupBox.title, lambda self, text: self.setTitle(text))


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """As the real one with `noneEnabled`: a new node is not selected, and a deleted one gives way to its neighbour."""

    SIGNALS: ClassVar = {"currentNodeChanged(vtkMRMLNode*)": "_changed", "nodeActivated(vtkMRMLNode*)": "_activated"}
    FOR_TESTS = ("box", "nodes")
    _changed, _activated = QtCore.Signal(object), QtCore.Signal(object)
    nodeTypes = stored("QStringList", "nodeTypes", [])
    showChildNodeTypes = stored(bool, "showChildNodeTypes", True)
    noneEnabled = stored(bool, "noneEnabled", False)
    addEnabled = stored(bool, "addEnabled", True)
    removeEnabled = stored(bool, "removeEnabled", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.box, self.nodes, self._current = QtWidgets.QComboBox(), [None], None
        QtWidgets.QHBoxLayout(self).addWidget(self.box)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.box.activated.connect(lambda index: self.setCurrentNode(self.nodes[index]))
        self.box.activated.connect(lambda index: self._activated.emit(self.nodes[index]))

    def setMRMLScene(self, scene):
        assert self.noneEnabled and not self.showChildNodeTypes, "The stand-in knows no other configuration."
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent)
        tags = [scene.AddObserver(event, lambda *_: self._list()) for event in events]
        self.destroyed.connect(lambda: [scene.RemoveObserver(tag) for tag in tags])
        self._list()

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        node = node if node in self.nodes else None
        self.box.setCurrentIndex(self.nodes.index(node))
        if node is not self._current:
            self._current = node
            self._changed.emit(node)

    def _list(self):
        nodes = [None, *(n for t in self.nodeTypes for n in slicer.util.getNodesByClass(t) if n.GetClassName() == t)]
        if nodes != self.nodes or not self.box.count():
            row, self.nodes = self.nodes.index(self._current), nodes
            self.box.clear()
            self.box.addItems([node.GetName() if node else "None" for node in nodes])
            self.setCurrentNode(self._current if self._current in nodes else nodes[min(row, len(nodes) - 1)])


class QUiLoader(QtUiTools.QUiLoader):
    def __init__(self):
        super().__init__()
        for kind in (qMRMLWidget, ctkCollapsibleButton, qMRMLNodeComboBox):
            self.registerCustomWidget(kind)
