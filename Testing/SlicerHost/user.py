"""A person at the host: opening a panel, clicking, typing, and waiting for the work to end."""

import gc
import io
import sys
import time

import psutil
import slicer
from PIL import Image
from PySide6 import QtCore, QtWidgets
from PySide6.QtTest import QTest

from SlicerHost import dialogs, faults
from SlicerHost.application import CHECKOUT, application
from SlicerHost.editor import qMRMLSegmentEditorWidget
from SlicerHost.pythonqt import wrap

LEFT = QtCore.Qt.MouseButton.LeftButton
WIDTH = 540
HANG_S = 300
"""Only so that a hung test ends."""


def spin(ms):
    loop = QtCore.QEventLoop()
    QtCore.QTimer.singleShot(ms, loop.quit)
    loop.exec()


def wait_until(condition):
    deadline = time.monotonic() + HANG_S
    while not condition():
        assert not faults.found, "\n".join(faults.take())
        assert time.monotonic() < deadline, "It never happened."
        spin(2)


def workers():
    """This process's launchers and the Pythons under them, the Pythons last."""
    children = psutil.Process().children(recursive=True)
    return [child for child in children if is_alive(child) and "osteoglia.mrml.serve" in child.cmdline()]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class User:
    """Widgets go by their names in the Designer files, and are PySide's own here."""

    def __init__(self, name):
        self.name, self.host = name, application()
        self.host.load(CHECKOUT / name)
        self.views = self.host.views
        self.window = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(self.window)
        self.window.setFixedWidth(WIDTH)
        self.panel = getattr(sys.modules[name], f"{name}Widget")(wrap(self.window))
        self.panel.setup()
        self.window.show()
        self.panel.enter()
        self.wait()

    def close(self):
        self.panel.exit()
        self.panel.cleanup()
        self.window.deleteLater()
        QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)
        gc.collect()

    def restart(self):
        """A new panel, which has only the settings and the files that the last one left."""
        self.close()
        self.__init__(self.name)

    def __getitem__(self, name):
        (widget,) = self.window.findChildren(QtWidgets.QWidget, name)
        return widget

    @property
    def editor(self):
        return self.window.findChild(qMRMLSegmentEditorWidget)

    def text(self, name):
        return self[name].text() if self[name].isVisible() else ""

    def rows(self, name):
        table = self[name]
        return [[table.item(r, c).text() for c in range(table.columnCount())] for r in range(table.rowCount())]

    def click(self, widget, *answers):
        """`answers` are for the dialogs that follow, in order."""
        widget = self[widget] if isinstance(widget, str) else widget
        assert widget.isEnabled() and widget.isVisible(), f"{widget.objectName()} cannot be clicked."
        dialogs.answers += answers
        QTest.mouseClick(widget, LEFT)

    def click_cell(self, name, row, column):
        """At the cell's left edge, where a tick is."""
        box = self[name].visualItemRect(self[name].item(row, column))
        QTest.mouseClick(self[name].viewport(), LEFT, pos=QtCore.QPoint(box.left() + 9, box.center().y()))

    def type(self, name, text):
        self[name].selectAll()
        QTest.keyClicks(self[name], text)
        QTest.keyClick(self[name], QtCore.Qt.Key.Key_Return)

    def pick(self, box, index, *answers):
        box = self[box] if isinstance(box, str) else box
        dialogs.answers += answers
        box.setCurrentIndex(index)
        box.activated.emit(index)

    def select(self, name, node):
        self.pick(self[name].box, self[name].nodes.index(node))

    def wait(self):
        wait_until(lambda: self.panel.isSettled)
        assert not dialogs.answers, "A question that was expected did not come."

    def picture(self):
        spin(20)
        self.window.resize(WIDTH, self.window.layout().totalHeightForWidth(WIDTH))
        spin(20)
        buffer = QtCore.QBuffer()
        self.window.grab().save(buffer, "PNG")
        return Image.open(io.BytesIO(buffer.data().data())).convert("RGB")

    def save_scene(self, path):
        assert slicer.mrmlScene.WriteToMRB(str(path))

    def close_scene(self):
        slicer.mrmlScene.Clear(False)

    def open_scene(self, path):
        assert slicer.mrmlScene.ReadFromMRB(str(path), False)
