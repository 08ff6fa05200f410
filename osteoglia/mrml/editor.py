"""Slicer's Segment Editor inside a panel."""

from typing import Any

import slicer

from osteoglia.mrml.geometry import Node

EFFECTS = ["Paint", "Erase", "Draw", "Scissors", "Islands", "Smoothing"]


class Editor:
    def __init__(self, holder: Any, moduleName: str) -> None:
        self._tag = f"{moduleName}Editor"
        self.widget = widget = slicer.qMRMLSegmentEditorWidget()
        widget.setMaximumNumberOfUndoStates(10)
        widget.segmentationNodeSelectorVisible = False
        widget.sourceVolumeNodeSelectorVisible = False
        widget.switchToSegmentationsButtonVisible = False
        widget.addRemoveSegmentButtonsVisible = False
        widget.specifyGeometryButtonVisible = False
        widget.setEffectNameOrder(EFFECTS)
        widget.unorderedEffectsVisible = False
        self._attach()
        widget.setMRMLScene(slicer.mrmlScene)
        holder.layout().addWidget(widget)

    def edit(self, segmentation: Node, volume: Node) -> None:
        self._attach()
        self.widget.setSegmentationNode(segmentation)
        if segmentation:
            self.widget.setSourceVolumeNode(volume)

    def enter(self) -> None:
        self.widget.installKeyboardShortcuts()

    def putDown(self) -> None:
        """Give the mouse back to the views."""
        self.widget.setActiveEffect(None)

    def exit(self) -> None:
        self.putDown()
        self.widget.uninstallKeyboardShortcuts()
        self.widget.removeViewObservations()

    def detach(self) -> None:
        self.widget.setSegmentationNode(None)
        self.widget.removeViewObservations()

    def _attach(self) -> None:
        node = slicer.mrmlScene.GetSingletonNode(self._tag, "vtkMRMLSegmentEditorNode")
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag(self._tag)
            node = slicer.mrmlScene.AddNode(node)
        if self.widget.mrmlSegmentEditorNode() is not node:
            self.widget.setMRMLSegmentEditorNode(node)
