"""What the application would print and carry on from. Here each one fails the test."""

import logging
import sys
import traceback

import vtk
from PySide6 import QtCore

found = []
# The offscreen platform says this of itself.
HARMLESS = ("This plugin does not support",)


def note(text):
    found.append(text)


def take():
    taken, found[:] = list(found), []
    return taken


class _Errors(logging.Handler):
    def emit(self, record):
        note(f"logged: {record.getMessage()}")


@vtk.calldata_type(vtk.VTK_STRING)
def _on_vtk(caller, event, text):
    note(f"VTK {event}: {text}")


def _on_qt(kind, context, text):
    if kind not in (QtCore.QtMsgType.QtDebugMsg, QtCore.QtMsgType.QtInfoMsg) and not text.startswith(HARMLESS):
        note(f"Qt: {text}")


def collect():
    sys.excepthook = lambda *error: note("".join(traceback.format_exception(*error)))
    logging.getLogger().addHandler(_Errors(logging.ERROR))
    QtCore.qInstallMessageHandler(_on_qt)
    window = vtk.vtkOutputWindow()
    window.SetDisplayModeToNever()
    vtk.vtkOutputWindow.SetInstance(window)
    for event in ("ErrorEvent", "WarningEvent"):
        window.AddObserver(event, _on_vtk)
