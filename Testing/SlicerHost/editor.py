"""A stand-in for the Segment Editor's widget. Its brushes change segments through Slicer's real editor logic."""

import numpy as np
import slicer
import vtk
from PySide6 import QtWidgets

from SlicerHost import faults
from SlicerHost.widgets import qMRMLWidget, stored

EFFECTS = {"Paint", "Erase", "Draw", "Scissors", "Islands", "Smoothing", "Threshold", "Margin", "Level tracing"}
BRUSH_MM = 7


class qMRMLSegmentEditorWidget(qMRMLWidget):
    FOR_TESTS = ("logic", "buttons", "views", "has_shortcuts")
    views = ()
    segmentationNodeSelectorVisible = stored(bool, "segmentationSelector", True)
    sourceVolumeNodeSelectorVisible = stored(bool, "sourceSelector", True)
    switchToSegmentationsButtonVisible = stored(bool, "switchButton", True)
    addRemoveSegmentButtonsVisible = stored(bool, "addRemoveButtons", True)
    specifyGeometryButtonVisible = stored(bool, "geometryButton", True)
    unorderedEffectsVisible = stored(bool, "unorderedEffects", True)

    def __init__(self):
        super().__init__()
        self.logic, self.buttons, self.has_shortcuts = slicer.vtkSlicerSegmentEditorLogic(), {}, False
        self.logic.SetSegmentationHistory(slicer.vtkSegmentationHistory())
        QtWidgets.QHBoxLayout(self).setContentsMargins(0, 0, 0, 0)

    def setMRMLScene(self, scene):
        self.logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self.logic.SetMRMLScene(scene)

    def setMaximumNumberOfUndoStates(self, count):
        self.logic.SetMaximumNumberOfUndoStates(count)

    def setEffectNameOrder(self, names):
        for name in names:
            if name not in EFFECTS:
                faults.note(f"The Segment Editor has no effect {name}")
            button = self.buttons[name] = QtWidgets.QToolButton(text=name)
            button.clicked.connect(lambda _=False, name=name: self._take(name))
            self.layout().addWidget(button)

    def mrmlSegmentEditorNode(self):
        return self.logic.GetSegmentEditorNode()

    def setMRMLSegmentEditorNode(self, node):
        self.logic.SetSegmentEditorNode(node)

    def setSegmentationNode(self, node):
        if node is not self.logic.GetSegmentationNode():
            self.logic.SetSegmentationNode(node)
            self.setActiveEffect(None)

    def setSourceVolumeNode(self, node):
        self.logic.SetSourceVolumeNode(node)

    def setCurrentSegmentID(self, segmentId):
        self.logic.SetCurrentSegmentID(segmentId)

    def setActiveEffect(self, effect):
        assert effect is None, "The stand-in has no effect objects."
        self.removeViewObservations()

    def undo(self):
        self.logic.Undo()

    def installKeyboardShortcuts(self):
        self.has_shortcuts = True

    def uninstallKeyboardShortcuts(self):
        self.has_shortcuts = False

    def removeViewObservations(self):
        for view in self.views:
            view.tool = None

    def _take(self, name):
        mode = {"Paint": self.logic.ModificationModeAdd, "Erase": self.logic.ModificationModeRemove}[name]
        for view in self.views:
            view.tool = lambda slice_node, path: self._stroke(mode, slice_node, path)

    def _stroke(self, mode, slice_node, path):
        """A spherical brush."""
        logic, node, matrix = self.logic, self.logic.GetSegmentationNode(), vtk.vtkMatrix4x4()
        assert logic.GetSourceVolumeNode() and logic.GetSelectedSegment(), "The real effects would be disabled."
        brush = slicer.vtkOrientedImageData()
        slicer.vtkSegmentationConverter.DeserializeImageGeometry(logic.GetReferenceImageGeometryString(), brush, False)
        logic.ImageToWorldMatrix(brush, node, matrix)
        to_world, from_view = map(slicer.util.arrayFromVTKMatrix, (matrix, slice_node.GetXYToRAS()))
        centres = np.array([np.linalg.solve(to_world, from_view @ [x, y, 0, 1])[:3] for x, y in path])
        spacing = np.linalg.norm(to_world[:3, :3], axis=0)
        low, high = np.floor(centres.min(0) - BRUSH_MM / spacing), np.ceil(centres.max(0) + BRUSH_MM / spacing)
        brush.SetExtent(np.c_[low, high].astype(int).ravel().tolist())
        brush.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        voxels = np.indices(brush.GetDimensions()[::-1]).reshape(3, -1).T[:, ::-1] + low
        distance = np.linalg.norm((voxels[:, None] - centres) * spacing, axis=2).min(1)
        vtk.util.numpy_support.vtk_to_numpy(brush.GetPointData().GetScalars())[:] = distance < BRUSH_MM
        logic.SaveStateForUndo()
        logic.ModifySegmentByLabelmap(node, logic.GetCurrentSegmentID(), brush, mode, False, False)
