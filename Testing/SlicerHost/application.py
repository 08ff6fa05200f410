"""Starting the host, and loading modules into it as Slicer does."""

import atexit
import importlib.util
import os
import shutil
import sys
import tempfile
import types
from functools import cache
from pathlib import Path

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from SlicerHost import dialogs, faults, packages, pythonqt, scripted, widgets
from SlicerHost.editor import qMRMLSegmentEditorWidget
from SlicerHost.views import SliceView

CHECKOUT = Path(__file__).resolve().parents[2]
VIEWS = {"Red": "Axial", "Yellow": "Sagittal"}
QT_CLASSES = {
    QtCore: "Qt QByteArray QFile QSettings QTimer",
    QtGui: "QCursor",
    QtWidgets: "QApplication QCheckBox QComboBox QDoubleSpinBox QLabel QMessageBox QPushButton QSpinBox QTableWidget "
    "QTableWidgetItem QVBoxLayout QWidget",
}
LOGICS = {
    "Colors": "vtkMRMLColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Terminologies": "vtkSlicerTerminologiesModuleLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "Tables": "vtkSlicerTablesLogic",
}


class DicomDatabase:
    isOpen = True

    def __init__(self):
        self.files = {}

    def fileForInstance(self, uid):
        return str(self.files.get(uid, ""))

    def instanceValue(self, uid, tag):
        import pydicom

        return str(pydicom.dcmread(self.files[uid])[tag.replace(",", "")].value) if uid in self.files else ""


class Application:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="slicer-host-"))
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        os.environ["SLICER_HOST_PYTHON"] = sys.executable
        os.environ["PATH"] = f"{Path(__file__).with_name('bin')}{os.pathsep}{os.environ['PATH']}"
        os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
        self._start_qt()
        self._start_scene()
        self.views = {name: SliceView(self.logic, name, orientation) for name, orientation in VIEWS.items()}
        qMRMLSegmentEditorWidget.views = list(self.views.values())
        self._complete_slicer()
        faults.collect()

    def _start_qt(self):
        self.qt = QtWidgets.QApplication(["SlicerHost", "-platform", "offscreen"])
        self.qt.setOrganizationName("SlicerHost")
        self.qt.setStyle("Fusion")
        QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
        QtCore.QSettings.setPath(QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, str(self.folder))
        classes = {name: getattr(part, name) for part, names in QT_CLASSES.items() for name in names.split()}
        pythonqt.module("qt", classes | {"QUiLoader": widgets.QUiLoader, "QFileDialog": dialogs.QFileDialog})
        pythonqt.module("ctk", {"ctkMessageBox": dialogs.ctkMessageBox})

    def _start_scene(self):
        scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(scene)
        self.logic.SetTemporaryPath(str(self.folder))
        self.logic.SetSliceLogics(vtk.vtkCollection())
        unpacked, manager = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        unpacked.SetRemoteCacheDirectory(str(self.folder / "cache"))
        manager.SetCacheManager(unpacked)
        scene.SetCacheManager(unpacked)
        scene.SetDataIOManager(manager)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
        slicer.modules = types.SimpleNamespace()
        # The wheel has none of the application's data files, and the logics say so as they start.
        vtk.vtkObject.GlobalWarningDisplayOff()
        for name, kind in LOGICS.items():
            logic = getattr(slicer, kind)()
            logic.SetMRMLApplicationLogic(self.logic)
            logic.SetMRMLScene(scene)
            self.logic.SetModuleLogic(name, logic)
            setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda logic=logic: logic))
        vtk.vtkObject.GlobalWarningDisplayOn()

    def _complete_slicer(self):
        for name in slicer.util.__all__:  # The application has these only under `slicer.util`.
            vars(slicer).pop(name, None)
        for name, part in (("ScriptedLoadableModule", scripted), ("packaging", packages)):
            sys.modules[f"slicer.{name}"] = vars(slicer)[name] = part
        slicer.qMRMLSegmentEditorWidget = pythonqt.Class(qMRMLSegmentEditorWidget)
        self.dicom = DicomDatabase()
        slicer.app = types.SimpleNamespace(
            applicationName="Slicer",
            applicationLogic=lambda: self.logic,
            dicomDatabase=lambda: self.dicom,
            extensionsManagerModel=lambda: types.SimpleNamespace(installExtensionFromServer=dialogs.install_extension),
            layoutManager=lambda: types.SimpleNamespace(mrmlSliceLogics=self.logic.GetSliceLogics),
            processEvents=self.qt.processEvents,
            testingEnabled=lambda: False,
            topLevelWidgets=tuple,
        )

    def load(self, folder):
        """Every Python file directly in the folder is a module, and only that folder is put on the path."""
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        for path in sorted(folder.glob("*.py")):
            if not hasattr(slicer.modules, path.stem.lower()):
                spec = importlib.util.spec_from_file_location(path.stem, path)
                source = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(source)
                parent = types.SimpleNamespace(path=str(path))
                getattr(source, path.stem)(parent)
                setattr(slicer.modules, path.stem.lower(), parent)


@cache
def application():
    return Application()
