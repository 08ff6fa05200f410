"""Dialogs that a test answers beforehand. One that it did not expect fails the test."""

from PySide6 import QtWidgets

from SlicerHost import faults

answers = []
asked = []
Button = QtWidgets.QMessageBox.StandardButton


def _answer(question):
    asked.append(question)
    if not answers:
        faults.note(f"Unexpected dialog: {question}")
        return None
    # A modal dialog keeps the event loop running.
    QtWidgets.QApplication.processEvents()
    return answers.pop(0)


def install_extension(name, restart):
    """Slicer asks for consent. The host has no server, and installs nothing."""
    return bool(_answer(f"Install the extension {name}?"))


class ctkMessageBox(QtWidgets.QMessageBox):
    def exec_(self):
        yes, no = (Button.Yes, Button.No) if self.standardButtons() & Button.Yes else (Button.Ok, Button.Cancel)
        return yes if _answer(self.text()) else no

    def deleteLater(self):
        """Python owns this one."""


class QFileDialog:
    @staticmethod
    def getExistingDirectory(parent, caption):
        return str(_answer(caption) or "")

    getOpenFileName = getExistingDirectory
