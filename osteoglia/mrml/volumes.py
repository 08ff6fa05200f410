"""Volumes to and from the worker, a few slices at a time."""

from collections.abc import Hashable, Iterator
from pathlib import Path

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from osteoglia.errors import InputError
from osteoglia.mrml.geometry import FLIP, Node, affineOf
from osteoglia.mrml.messages import Layout, Progress
from osteoglia.mrml.worker import Process, Steps, Worker

STEP_BYTES = 16_000_000
SERVED = "osteoglia.mrml.served"


def stamp(volume: Node) -> Hashable:
    """Differs between any two volumes, and after any change to the voxels or their grid."""
    image = volume.GetImageData()
    if volume.GetClassName() != "vtkMRMLScalarVolumeNode" or not image or min(image.GetDimensions()) < 2:
        raise InputError("The chosen volume is not a 3D scan. Choose another.")
    if image.GetNumberOfScalarComponents() != 1:
        raise InputError("The chosen volume has several values in each voxel. Choose the original scan.")
    return volume.GetID(), image.GetMTime(), affineOf(volume).tobytes()


def send(worker: Worker, slot: str, volume: Node, air: float) -> Steps[Process]:
    """Jobs then find the volume in `served.images[slot]`, with `air` for NaN. It is not sent twice."""
    process, sent = worker.ready(), stamp(volume)
    if process.held.get(slot) == sent:
        return process
    process.held.pop(slot, None)
    voxels = slicer.util.arrayFromVolume(volume)
    layout = Layout(process.folder / "sent", voxels.shape, voxels.dtype.str, affineOf(volume))
    try:
        with layout.path.open("wb") as file:
            for planes, share in _parts(voxels):
                file.write(voxels[planes].data)
                yield Progress("Preparing the scan", share)
                if stamp(volume) != sent:  # The array's memory may be gone.
                    raise InputError("The volume changed while it was being read. Click the button again.")
    except BaseException:
        worker.stop()  # Which takes the half-written file away, outside this process.
        raise
    yield from worker.call(f"{SERVED}:receive", slot, layout, air, within=process)
    process.held[slot] = sent
    return process


def fetch(worker: Worker, slot: str, layout: Layout, name: str, window: tuple[float, float]) -> Steps[Node]:
    """A new volume node, of what a job has offered. The window is given, since Slicer's own takes long to find."""
    process, image = worker.ready(), vtk.vtkImageData()
    process.held.pop(slot, None)
    image.SetDimensions(layout.shape[::-1])
    image.AllocateScalars(numpy_support.get_vtk_array_type(np.dtype(layout.dtype)), 1)
    voxels = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(layout.shape)
    for planes, share in _parts(voxels):
        yield from worker.call(f"{SERVED}:hand_over", slot, layout, planes, within=process)
        with layout.path.open("rb") as file:
            file.readinto(voxels[planes].data)
        yield Progress("Loading the scan", share)
    layout.path.unlink()
    volume = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", slicer.mrmlScene.GenerateUniqueName(name))
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(FLIP @ layout.affine))
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevelMinMax(*window)
    volume.SetAndObserveImageData(image)
    process.held[slot] = stamp(volume)
    return volume


def firstView() -> Node:
    """The node that says what the first slice view shows."""
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSliceCompositeNode")


def shownVolume() -> Node:
    view = firstView()
    volume = (
        slicer.mrmlScene.GetNodeByID(view.GetBackgroundVolumeID()) if view and view.GetBackgroundVolumeID() else None
    )
    return volume if volume and volume.GetClassName() == "vtkMRMLScalarVolumeNode" else None


def instanceUids(volume: Node) -> list[str]:
    """Empty unless Slicer's DICOM module loaded the volume."""
    return (volume.GetAttribute("DICOM.instanceUIDs") or "").split()


def dicomSlice(volume: Node) -> Path | None:
    """The middle file of a volume that Slicer's DICOM module loaded, while its database still has it."""
    uids, database = instanceUids(volume), slicer.app.dicomDatabase()
    path = database.fileForInstance(uids[len(uids) // 2]) if uids and database and database.isOpen else ""
    return Path(path) if path else None


def _parts(voxels: np.ndarray) -> Iterator[tuple[slice, float]]:
    planes = max(STEP_BYTES // voxels[0].nbytes, 1)
    for start in range(0, len(voxels), planes):
        yield slice(start, start + planes), start / len(voxels)
