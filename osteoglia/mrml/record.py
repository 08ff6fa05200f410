"""What a module keeps in the scene about one scan: a versioned state, and the nodes made from the scan."""

import json
from typing import Any, ClassVar, Self

import numpy as np
import slicer

from osteoglia.errors import InputError
from osteoglia.mrml.geometry import Node, affineOf

NODE_CLASS = "vtkMRMLScriptedModuleNode"


class Record:
    MODULE: ClassVar[str]
    FORMAT_VERSION: ClassVar[int]
    OUTPUTS: ClassVar[tuple[str, ...]]
    """The roles of the nodes that the views show with the scan."""

    def __init__(self, node: Node) -> None:
        self.node = node

    @classmethod
    def all(cls) -> list[Self]:
        nodes = slicer.util.getNodesByClass(NODE_CLASS)
        return [cls(node) for node in nodes if node.GetAttribute("OsteoGlia.Record") == cls.MODULE]

    @classmethod
    def find(cls, volume: Node) -> Self | None:
        return next((record for record in cls.all() if record.volume is volume), None)

    @classmethod
    def of(cls, volume: Node) -> Self:
        if volume is None or not slicer.mrmlScene.IsNodePresent(volume):
            raise InputError("No scan is chosen. Choose one that is in the scene.")
        if record := cls.find(volume):
            return record
        node = slicer.mrmlScene.AddNewNodeByClass(NODE_CLASS, slicer.mrmlScene.GenerateUniqueName(f"{cls.MODULE} case"))
        node.SetAttribute("OsteoGlia.Record", cls.MODULE)
        node.SetNodeReferenceID("Volume", volume.GetID())
        node.SetParameter("FormatVersion", str(cls.FORMAT_VERSION))
        return cls(node)

    @property
    def volume(self) -> Node:
        return self.linked("Volume")

    @property
    def outputs(self) -> list[Node]:
        return [node for role in self.OUTPUTS if (node := self.linked(role))]

    def linked(self, role: str) -> Node:
        return self.node.GetNodeReference(role)

    def link(self, role: str, node: Node) -> None:
        self.node.SetNodeReferenceID(role, node.GetID() if node else None)

    def get(self, name: str, default: Any = None) -> Any:
        if self.node.GetParameter("FormatVersion") != str(self.FORMAT_VERSION):
            raise InputError("This scene was saved by a later release of OsteoGlia. Upgrade the extension.")
        return json.loads(self.node.GetParameter(name)) if self.node.GetParameter(name) else default

    def set(self, name: str, value: Any) -> None:
        if value != self.get(name):
            self.node.SetParameter(name, json.dumps(value))

    def followTransform(self) -> None:
        """Outputs go with the scan when it is put under another transform. When it is hardened, they are in place."""
        before, now, grid = self.linked("Transform"), self.volume.GetParentTransformNode(), affineOf(self.volume)
        isSameGrid = np.allclose(self.get("Grid", grid), grid, atol=1e-4)
        if before is not now:
            self.link("Transform", now)
            for node in self.outputs:
                if isSameGrid and node.GetParentTransformNode() is before:
                    node.SetAndObserveTransformNodeID(self.volume.GetTransformNodeID())
        self.set("Grid", grid.tolist())

    @classmethod
    def showOnly(cls, volume: Node) -> None:
        """One patient's points and masks never lie over another's scan."""
        for record in cls.all():
            for node in record.outputs:
                node.SetDisplayVisibility(volume is not None and record.volume is volume)
