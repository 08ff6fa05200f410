"""A case's labelled points."""

import numpy as np
import slicer

from BoneDensityCTLib.case import CENTRES, Case
from osteoglia.bone.levels import MEASURED, NAMES, level_named
from osteoglia.errors import InputError
from osteoglia.mrml.geometry import Node, moved, toScan, toWorld

Points = dict[str, list[float]]


def isSamePlace(a: list[float] | None, b: list[float] | None) -> bool:
    return a is b if a is None or b is None else np.allclose(a, b, rtol=0, atol=1e-4)


def measuredOnly(points: dict) -> dict:
    return {level: points[level] for level in MEASURED if level in points}


def isSameSpine(a: Points, b: Points) -> bool:
    return all(isSamePlace(a.get(level), b.get(level)) for level in MEASURED)


def newPointList(name: str, volume: Node) -> Node:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", slicer.mrmlScene.GenerateUniqueName(name))
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    node.CreateDefaultDisplayNodes()
    return node


def startPlacing(node: Node, label: str) -> None:
    for n in reversed(range(node.GetNumberOfControlPoints())):
        if node.GetNthControlPointPositionStatus(n) != node.PositionDefined:
            node.RemoveNthControlPoint(n)
    with slicer.util.NodeModify(node):
        n = node.AddControlPoint([0, 0, 0])
        node.SetNthControlPointLabel(n, label)
        node.UnsetNthControlPointPosition(n)
    node.SetControlPointPlacementStartIndex(n)
    markups = slicer.modules.markups.logic()
    markups.SetActiveList(node)
    markups.StartPlaceMode(False)


class CentrePoints:
    def __init__(self, case: Case) -> None:
        self.case = case

    def own(self) -> Points:
        """In the node's own RAS, which no transform and no saving changes."""
        node, points = self.case.centres, {}
        for n in range(node.GetNumberOfControlPoints() if node else 0):
            if node.GetNthControlPointPositionStatus(n) != node.PositionDefined:
                continue
            level = self._level(n)
            if level is None:
                raise InputError(f"Point {n + 1} is not named for a vertebra. Rename it, as in L2, or delete it.")
            if level in points:
                raise InputError(f"There are two points for {level}. Delete one.")
            points[level] = list(node.GetNthControlPointPosition(n))
        return points

    def inScan(self) -> dict[str, np.ndarray]:
        points = self.own()
        matrix = toScan(self.case.centres, self.case.volume) if points else np.eye(4)
        return {level: moved(matrix, point).round(6) for level, point in points.items()}

    def inWorld(self) -> dict[str, np.ndarray]:
        return {level: moved(toWorld(self.case.centres), point) for level, point in self.own().items()}

    @property
    def arePlaced(self) -> bool:
        """Whether L1-L4 differ from what was found."""
        return bool(self.case.centres) and not isSameSpine(self.own(), self.case.get("Found", {}))

    def replace(self, points_mm: dict[str, np.ndarray]) -> None:
        """With the points that were found."""
        node = self._node()
        with slicer.util.NodeModify(node):
            node.RemoveAllControlPoints()
            self.add({level: points_mm[level] for level in NAMES if level in points_mm})
        self.case.set("Found", measuredOnly(self.own()))

    def add(self, points_mm: dict[str, np.ndarray]) -> None:
        matrix = np.linalg.inv(toScan(self._node(), self.case.volume))
        for level, point in points_mm.items():
            self._label(self.case.centres.AddControlPoint(moved(matrix, point).tolist()), level)

    def startPlacing(self, level: str) -> None:
        """The next click in a view places the level's point."""
        startPlacing(self._node(), level)

    def rename(self, names: dict[str, str]) -> None:
        node = self.case.centres
        with slicer.util.NodeModify(node):
            for n in range(node.GetNumberOfControlPoints()):
                if (level := self._level(n)) and level in names:
                    self._label(n, names[level])

    def _level(self, n: int) -> str | None:
        return level_named(self.case.centres.GetNthControlPointLabel(n))

    def _label(self, n: int, level: str) -> None:
        self.case.centres.SetNthControlPointLabel(n, level)
        self.case.centres.SetNthControlPointSelected(n, level in MEASURED)

    def _node(self) -> Node:
        if not self.case.centres:
            node = newPointList("Vertebra centres", self.case.volume)
            _style(node)
            self.case.set("Found", {})
            self.case.link(CENTRES, node)
        return self.case.centres


def _style(node: Node) -> None:
    """A curved spine leaves the plane, so views along it show every label. In an axial one they would pile up."""
    displays = [node.GetDisplayNode()]
    views = slicer.util.getNodesByClass("vtkMRMLSliceNode")
    if along := [view for view in views if view.GetOrientation() in ("Sagittal", "Coronal")]:
        projected = slicer.mrmlScene.AddNewNodeByClass(node.GetDisplayNode().GetClassName())
        projected.SetSliceProjection(True)
        projected.SetSliceProjectionOpacity(1)
        projected.SetSliceProjectionOutlinedBehindSlicePlane(False)
        for view in along:
            projected.AddViewNodeID(view.GetID())
        node.AddAndObserveDisplayNodeID(projected.GetID())
        displays.append(projected)
    for display in displays:
        display.SetSelectedColor(1, 0.95, 0.3)
        display.SetColor(0.85, 0.85, 0.85)
        display.SetGlyphScale(2)
        display.SetTextScale(3.5)
