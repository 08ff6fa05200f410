"""A Slicer plot that is drawn again from its data, and so is not saved with the scene."""

from collections.abc import Sequence

import numpy as np
import slicer

from osteoglia.mrml.geometry import Node
from osteoglia.mrml.messages import Curve


class Plot:
    def __init__(self, name: str) -> None:
        self._name = name
        self._nodes: dict[str, Node] = {}

    def draw(self, title: str, xTitle: str, yTitle: str, curves: Sequence[Curve]) -> None:
        chart = self._node("PlotChart")
        with slicer.util.NodeModify(chart):
            self.clear()
            chart.SetTitle(title)
            chart.SetTitleFontSize(14)
            chart.SetLegendFontSize(11)
            chart.SetXAxisTitle(xTitle)
            chart.SetYAxisTitle(yTitle)
            for n, curve in enumerate(curves):
                chart.AddAndObservePlotSeriesNodeID(self._series(n, curve).GetID())

    def clear(self) -> None:
        for node in self._nodes.values():
            if node.IsA("vtkMRMLTableNode"):
                node.GetTable().SetNumberOfRows(0)
            elif node.IsA("vtkMRMLPlotChartNode") and slicer.mrmlScene.IsNodePresent(node):
                node.RemoveAllPlotSeriesNodeIDs()
                node.SetTitle("No current result")

    def show(self) -> None:
        slicer.modules.plots.logic().ShowChartInLayout(self._node("PlotChart"))

    def _series(self, n: int, curve: Curve) -> Node:
        table, series = self._node("Table", n), self._node("PlotSeries", n)
        slicer.util.updateTableFromArray(table, np.array([curve.x, curve.y], float).T, ["x", "y"])
        with slicer.util.NodeModify(series):
            series.SetName(curve.name)
            series.SetAndObserveTableNodeID(table.GetID())
            series.SetXColumnName("x")
            series.SetYColumnName("y")
            series.SetPlotType(series.PlotTypeScatter)
            series.SetColor(*curve.colour)
            series.SetLineStyle(series.GetLineStyleFromString(curve.line))
            series.SetMarkerStyle(series.GetMarkerStyleFromString(curve.marker))
            series.SetMarkerSize(12)
        return series

    def _node(self, kind: str, n: int = 0) -> Node:
        key = f"{kind} {n}"
        if key not in self._nodes or not slicer.mrmlScene.IsNodePresent(self._nodes[key]):
            node = self._nodes[key] = getattr(slicer, f"vtkMRML{kind}Node")()
            node.SetName(self._name)
            node.SetSaveWithScene(False)
            node.SetHideFromEditors(kind == "Table")
            slicer.mrmlScene.AddNode(node)
        return self._nodes[key]
