"""Segments as cropped masks in a volume's frame."""

import hashlib
from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from osteoglia.imaging.boxes import bounding_box
from osteoglia.mrml.geometry import Node, toScan
from osteoglia.mrml.messages import Voxels
from osteoglia.mrml.worker import ROOT

LABELMAP = "Binary labelmap"
TERMINOLOGY = ROOT / "Resources" / "Terminology" / "OsteoGlia.term.json"
EDIT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
)
MOST_REMEMBERED = 32


@dataclass(frozen=True, eq=False)
class Mask:
    voxels: Voxels
    digest: str
    """Of the shape alone. It outlasts saving, in which Slicer may reverse an axis, and so it can be stored."""

    @property
    def middle_mm(self) -> tuple[float, ...]:
        middle = (np.array(self.voxels.values.shape[::-1]) - 1) / 2
        return tuple((self.voxels.affine @ [*middle, 1])[:3].round(3).tolist())


_remembered: dict[tuple[int, int], Mask | None] = {}


def loadTerminology() -> None:
    slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(TERMINOLOGY))


def newSegmentation(name: str, volume: Node) -> Node:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", slicer.mrmlScene.GenerateUniqueName(name))
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    return node


def segmentsOf(node: Node) -> dict[str, Node]:
    segmentation = node.GetSegmentation()
    return {segmentId: segmentation.GetSegment(segmentId) for segmentId in segmentation.GetSegmentIDs()}


def readMask(node: Node, segmentId: str, volume: Node) -> Mask | None:
    """None for an empty segment."""
    if not node.GetSegmentation().ContainsRepresentation(LABELMAP):
        node.CreateBinaryLabelmapRepresentation()
    segment = node.GetSegmentation().GetSegment(segmentId)
    labelmap = segment.GetRepresentation(LABELMAP)
    if labelmap is None or labelmap.IsEmpty() or not labelmap.GetPointData().GetScalars():
        return None
    key = labelmap.GetMTime(), segment.GetLabelValue()
    if key not in _remembered:
        if len(_remembered) >= MOST_REMEMBERED:
            del _remembered[next(iter(_remembered))]
        _remembered[key] = _cropped(labelmap, segment.GetLabelValue())
    own = _remembered[key]
    return own and Mask(Voxels(own.voxels.values, toScan(node, volume) @ own.voxels.affine), own.digest)


def writeMask(node: Node, segmentId: str, mask: Voxels | None, volume: Node) -> None:
    """A segment that already is the mask is left alone, and so is every other segment."""
    there = readMask(node, segmentId, volume)
    if mask is None:
        if there:
            node.GetSegmentation().ClearSegment(segmentId)
        return
    if there and _same(there.voxels, mask):
        return
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetDimensions(mask.values.shape[::-1])
    labelmap.GetPointData().SetScalars(numpy_support.numpy_to_vtk(mask.values.astype(np.uint8).ravel(), deep=True))
    labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(np.linalg.solve(toScan(node, volume), mask.affine)))
    _ontoReference(labelmap, node)
    node.GetSegmentation().SeparateSegmentLabelmap(segmentId)
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    logic.SetBinaryLabelmapToSegment(labelmap, node, segmentId, logic.MODE_REPLACE)


def _ontoReference(labelmap: Node, node: Node) -> None:
    """Give a crop of the reference grid that grid's origin. The Segment Editor then need not resample it."""
    converter, reference = slicer.vtkSegmentationConverter, slicer.vtkOrientedImageData()
    geometry = node.GetSegmentation().GetConversionParameter(converter.GetReferenceImageGeometryParameterName())
    if not geometry or not converter.DeserializeImageGeometry(geometry, reference, False):
        return
    step = np.linalg.solve(_toRas(reference), _toRas(labelmap))
    start = np.rint(step[:3, 3]).astype(int)
    if np.allclose(step[:3], np.c_[np.eye(3), start], rtol=0, atol=1e-4):
        labelmap.SetExtent(np.c_[start, start + labelmap.GetDimensions() - 1].ravel().tolist())
        labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(_toRas(reference)))


def _toRas(labelmap: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    labelmap.GetImageToWorldMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def _cropped(labelmap: Node, value: int) -> Mask | None:
    labels = numpy_support.vtk_to_numpy(labelmap.GetPointData().GetScalars())
    inside = labels.reshape(labelmap.GetDimensions()[::-1]) == value
    box = bounding_box(inside)
    if box is None:
        return None
    affine, values = _toRas(labelmap), inside[box].astype(np.uint8)
    affine[:, 3] = affine @ [*(np.array(labelmap.GetExtent()[::2]) + [side.start for side in box[::-1]]), 1]
    nearest = np.abs(affine[:3, :3]).argmax(0)
    backward = np.flatnonzero(affine[nearest, range(3)] < 0)
    upright = np.flip(values, tuple(2 - backward)).transpose(np.argsort(-nearest[::-1], kind="stable"))
    return Mask(Voxels(values, affine), hashlib.sha256(upright.tobytes() + str(upright.shape).encode()).hexdigest())


def _same(a: Voxels, b: Voxels) -> bool:
    return np.array_equal(a.values, b.values) and np.allclose(a.affine, b.affine, rtol=0, atol=1e-4)
