"""Slicer's RAS and transforms, against the engine's LPS.

A volume is measured as it was acquired, whatever linear transform it is under. Points and masks are brought into its
frame from wherever the views show them.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import slicer
import vtk

from osteoglia.errors import InputError

Node = Any
FLIP = np.diag([-1.0, -1, 1, 1])
"""From RAS to LPS, and back."""


def affineOf(volume: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return FLIP @ slicer.util.arrayFromVTKMatrix(matrix)


def toWorld(node: Node) -> np.ndarray:
    """From a node's own RAS to the views'."""
    matrix, parent = vtk.vtkMatrix4x4(), node.GetParentTransformNode()
    if parent and not parent.IsTransformToWorldLinear():
        raise InputError(
            "The scan or its corrections are under a warping transform. Harden or remove it in the Data module, "
            "or open the scan's own files from this panel."
        )
    if parent:
        parent.GetMatrixTransformToWorld(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def toScan(node: Node, volume: Node) -> np.ndarray:
    """From a node's own RAS to the volume's LPS."""
    own, scan = toWorld(node), toWorld(volume)
    return FLIP if np.array_equal(own, scan) else FLIP @ np.linalg.solve(scan, own)


def moved(matrix: np.ndarray, point: Iterable[float]) -> np.ndarray:
    return (matrix @ [*point, 1])[:3]
