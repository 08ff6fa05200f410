"""For a `conftest.py` to import."""

import pytest
import slicer
from PySide6 import QtCore

from SlicerHost import dialogs, faults
from SlicerHost.application import application
from SlicerHost.user import User, is_alive, wait_until, workers


@pytest.fixture
def host():
    """Fails the test on a swallowed exception, a VTK or Qt warning, an unknown signal, or a worker left running."""
    faults.take()  # What tests outside the host have logged.
    yield application()
    running = workers()
    slicer.mrmlScene.Clear(False)
    QtCore.QSettings().clear()
    dialogs.answers.clear()
    dialogs.asked.clear()
    found = faults.take()
    wait_until(lambda: not any(map(is_alive, running)))
    assert not found, "\n".join(found)


@pytest.fixture
def open_panel(host):
    users = []

    def open_(name):
        users.append(User(name))
        return users[-1]

    yield open_
    for user in users:
        user.close()
