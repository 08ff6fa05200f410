"""Real slice views, rendered offscreen and driven by mouse events."""

import numpy as np
import slicer
import vtk
from PIL import Image
from vtk.util.numpy_support import vtk_to_numpy

SIZE = (520, 520)
MANAGERS = ("vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLMarkupsDisplayableManager")


class SliceView:
    def __init__(self, application, name, orientation):
        self.tool = None
        """The active Segment Editor effect, which takes the mouse before the view does."""
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.node = self.logic.AddSliceNode(name)
        self.node.SetDefaultOrientation(orientation)
        self.node.SetOrientation(orientation)
        application.GetSliceLogics().AddItem(self.logic)

        renderer, self.window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        renderer.GetActiveCamera().ParallelProjectionOn()
        self.window.SetOffScreenRendering(True)
        self.window.SetSize(SIZE)
        self.window.AddRenderer(renderer)
        self.mouse = vtk.vtkRenderWindowInteractor()
        self.mouse.SetRenderWindow(self.window)
        self.mouse.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._slice = vtk.vtkActor2D()
        self._slice.SetMapper(vtk.vtkImageMapper())
        self._slice.GetMapper().SetColorWindow(255)
        self._slice.GetMapper().SetColorLevel(127.5)
        self._slice.GetProperty().SetDisplayLocationToBackground()
        renderer.AddViewProp(self._slice)

        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application)
        for manager in MANAGERS:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, renderer)
        self._managers.SetMRMLDisplayableNode(self.node)
        self._style = slicer.vtkMRMLSliceViewInteractorStyle()
        self._style.SetSliceLogic(self.logic)
        self._style.SetDisplayableManagers(self._managers)
        self._style.SetInteractor(self.mouse)
        self.mouse.Initialize()
        self.logic.ResizeSliceNode(*SIZE)

    def render(self):
        connection = self.logic.GetImageDataConnection()
        self._slice.SetVisibility(connection is not None)
        self._slice.GetMapper().SetInputConnection(connection)
        self.window.Render()

    def picture(self):
        self.render()
        return grab(self.window)

    def pixel(self, ras):
        return (
            (np.linalg.inv(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS())) @ [*ras, 1])[:2].round().astype(int)
        )

    def drag(self, start_ras, end_ras, meanwhile=lambda: None):
        path = np.linspace(self.pixel(start_ras), self.pixel(end_ras), 5).round().astype(int)
        if self.tool:
            self.tool(self.node, path)
            return
        self.render()
        self._send(path[0], "MouseMoveEvent", "LeftButtonPressEvent")
        for pixel in path[1:] if np.any(path[0] != path[-1]) else ():
            self._send(pixel, "MouseMoveEvent")
        meanwhile()
        self._send(path[-1], "LeftButtonReleaseEvent")

    def click(self, ras):
        self.drag(ras, ras)

    def _send(self, pixel, *events):
        self.mouse.SetEventPosition(*pixel.tolist())
        for event in events:
            self.mouse.InvokeEvent(event)


def picture_in_3d(application):
    """What a 3D view shows of the segmentations, from the front left."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLViewNode")
    renderer, window, managers = vtk.vtkRenderer(), vtk.vtkRenderWindow(), slicer.vtkMRMLDisplayableManagerGroup()
    window.SetOffScreenRendering(True)
    window.SetSize(SIZE)
    window.AddRenderer(renderer)
    mouse = vtk.vtkRenderWindowInteractor()
    mouse.SetRenderWindow(window)
    factory, manager = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance(), MANAGERS[0].replace("2D", "3D")
    factory.SetMRMLApplicationLogic(application)
    if not factory.IsDisplayableManagerRegistered(manager):
        factory.RegisterDisplayableManager(manager)
    managers.Initialize(factory, renderer)
    managers.SetMRMLDisplayableNode(node)
    renderer.GetActiveCamera().SetPosition(-1, 1, 0.4)
    renderer.GetActiveCamera().SetViewUp(0, 0, 1)
    renderer.ResetCamera()
    renderer.GetActiveCamera().Zoom(1.1)
    window.Render()
    picture = grab(window)
    managers.SetMRMLDisplayableNode(None)
    slicer.mrmlScene.RemoveNode(node)
    return picture


def grab(window):
    grabber = vtk.vtkWindowToImageFilter()
    grabber.SetInput(window)
    grabber.ReadFrontBufferOff()
    grabber.Update()
    width, height, _ = grabber.GetOutput().GetDimensions()
    return Image.fromarray(
        vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1]
    )
