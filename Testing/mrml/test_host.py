"""The host is as strict as PythonQt, and misses no fault."""

import functools
import gc
import json
import os
import pathlib

import numpy as np
import pytest
import slicer
from SlicerHost import faults
from SlicerHost.user import spin

RECORDING = os.environ.get("OSTEOGLIA_PYTHONQT")
ANSWERS = json.loads(pathlib.Path(RECORDING).read_text()) if RECORDING else {}
# The host refuses these, where PythonQt converts or has more classes. A panel that did the same would fail its tests.
STRICTER = ("(QString)", "setCheckState(2)", "QListWidget", "QDialog", "QProcess")
# The panels have no threads, and the host has none of these four names.
UNUSED = ("thread ticks", '"QRegExp"')


@pytest.mark.parametrize("snippet", [snippet for snippet in ANSWERS if not any(part in snippet for part in UNUSED)])
def test_the_host_answers_as_pythonqt_did(host, snippet, tmp_path, monkeypatch):
    import qt

    monkeypatch.chdir(tmp_path)
    names = {"qt": qt, "np": np, "gc": gc, "functools": functools, "pathlib": pathlib, "spin": spin}
    try:
        exec(snippet, names)
        answer = repr(names["r"])
    except Exception as error:
        answer = f"!{type(error).__name__}"
    is_refused = bool(faults.take()) or answer.startswith("!")
    assert answer == ANSWERS[snippet] or (is_refused and any(part in snippet for part in STRICTER))


def test_what_slicer_would_swallow_is_collected(host):
    import qt

    button, node = qt.QPushButton(), slicer.vtkMRMLScriptedModuleNode()
    button.connect("clicked()", lambda: 1 / 0)
    button.click()
    button.connect("clikced()", print)
    node.AddObserver("ModifiedEvent", lambda *_: {}["observer"])
    node.Modified()
    slicer.vtkMRMLMarkupsFiducialNode().SetNthControlPointLabel(5, "L1")
    expected = ("ZeroDivisionError", "no signal clikced()", "KeyError: 'observer'", "VTK ErrorEvent")
    assert [part in fault for part, fault in zip(expected, faults.take(), strict=True)] == [True] * 4
