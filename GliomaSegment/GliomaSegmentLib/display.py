"""What the views show of a study: a sequence as it was aligned, the brain's outline, and the tumour's place."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
import vtk

from GliomaSegmentLib.case import IS_VIEW, Case
from GliomaSegmentLib.exchange import Findings
from osteoglia.glioma.regions import SEQUENCES, TITLES
from osteoglia.mrml.geometry import FLIP, Node, affineOf, moved, toScan, toWorld
from osteoglia.mrml.messages import Voxels
from osteoglia.mrml.segments import newSegmentation, writeMask
from osteoglia.mrml.widgets import quietly

BRAIN_COLOUR = (0.35, 0.67, 1.0)


class Display:
    """Its nodes are made again from the result, and so are not saved with the scene. No input volume is changed."""

    def __init__(self, ui: Any, onChosen: Callable[[], None]) -> None:
        self.ui = ui
        self._aligned: Node = None
        self._brain: Node = None
        self._shown: tuple = ()
        ui.showCombo.connect("activated(int)", lambda _: onChosen())
        for check in (ui.blendCheck, ui.brainCheck):
            check.connect("toggled(bool)", lambda _: onChosen())

    def clear(self, volume: Node = None) -> None:
        self._shown = ()
        for node in filter(None, (self._aligned, self._brain)):
            _remove(node)
        self._aligned = self._brain = None
        with quietly(self.ui.blendCheck, self.ui.brainCheck):
            self.ui.blendCheck.checked = self.ui.brainCheck.checked = False
        self.ui.showCombo.clear()
        if volume:
            slicer.util.setSliceViewerLayers(background=volume, foreground=None, fit=True)

    def reclaim(self) -> None:
        """Another module may have put its own scan in the views, under this outline."""
        self._shown = ()

    @property
    def lacksBrain(self) -> bool:
        return self.ui.brainCheck.checked and not (self._brain and slicer.mrmlScene.IsNodePresent(self._brain))

    def show(self, case: Case, findings: Findings) -> None:
        ui, volumes = self.ui, case.volumes
        names = sorted(volumes, key=lambda name: (volumes[name] is not case.volume, SEQUENCES.index(name)))
        if not ui.showCombo.count:
            ui.showCombo.addItems([TITLES[name] for name in names])
            ui.blendCheck.text = f"Blend with {TITLES[names[0]]}"
            _goTo(moved(toWorld(case.volume) @ FLIP, findings.middle_mm))
        name = names[ui.showCombo.currentIndex]
        volume = volumes[name]
        affine = findings.motions[name] @ toScan(volume, case.volume) @ FLIP @ affineOf(volume)
        shown = name, ui.blendCheck.checked, affine.tobytes()
        if shown != self._shown:
            self._shown = shown
            if self._aligned:
                _remove(self._aligned)
            isInPlace = np.allclose(findings.motions[name], np.eye(4))
            self._aligned = None if isInPlace else _copyAt(volume, affine, f"{TITLES[name]} aligned")
            over = case.volume if ui.blendCheck.checked else None
            slicer.util.setSliceViewerLayers(background=self._aligned or volume, foreground=over, foregroundOpacity=0.5)
        if self._brain and not ui.brainCheck.checked:
            _remove(self._brain)
            self._brain = None
        for node in filter(None, (self._aligned, self._brain)):
            if node.GetTransformNodeID() != case.volume.GetTransformNodeID():
                node.SetAndObserveTransformNodeID(case.volume.GetTransformNodeID())

    def showBrain(self, brain: Voxels, volume: Node) -> None:
        node = self._brain = _unsaved(newSegmentation("Brain", volume))
        node.GetDisplayNode().SetVisibility2DFill(False)
        writeMask(node, node.GetSegmentation().AddEmptySegment("", "Brain", BRAIN_COLOUR), brain, volume)


def _copyAt(volume: Node, affine: np.ndarray, name: str) -> Node:
    """It shares the volume's voxels."""
    node, image = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name), vtk.vtkImageData()
    node.SetAttribute(IS_VIEW, "1")
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(FLIP @ affine))
    node.CreateDefaultDisplayNodes()
    if own := volume.GetDisplayNode():
        node.GetDisplayNode().AutoWindowLevelOff()
        node.GetDisplayNode().SetWindowLevel(own.GetWindow(), own.GetLevel())
    image.ShallowCopy(volume.GetImageData())
    node.SetAndObserveImageData(image)
    return _unsaved(node)


def _unsaved(node: Node) -> Node:
    node.SetSaveWithScene(False)
    node.GetDisplayNode().SetSaveWithScene(False)
    return node


def _remove(node: Node) -> None:
    for own in (node.GetDisplayNode(), node):
        if own and slicer.mrmlScene.IsNodePresent(own):
            slicer.mrmlScene.RemoveNode(own)


def _goTo(point: np.ndarray) -> None:
    slicer.modules.markups.logic().JumpSlicesToLocation(*point.tolist(), False)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        camera.SetPosition((camera.GetPosition() + point - camera.GetFocalPoint()).tolist())
        camera.SetFocalPoint(point.tolist())
        camera.ResetClippingRange()
