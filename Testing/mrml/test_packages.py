"""Installing from the panel, with the real pip and a wheel made here."""

import zipfile

import pytest
from PySide6 import QtWidgets
from SlicerHost import dialogs, packages
from SlicerHost.pythonqt import unwrap, wrap


@pytest.fixture
def box(host, tmp_path, monkeypatch):
    from osteoglia.mrml.packages import PackageBox

    monkeypatch.setattr(packages, "target", tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    holder = QtWidgets.QWidget()
    QtWidgets.QVBoxLayout(holder)
    installed = []
    return (
        PackageBox(wrap(holder), ["numpy>=2", "osteoglia-probe>=1"], lambda: installed.append(True)),
        holder,
        installed,
    )


def test_a_missing_package_is_installed_from_a_folder_only_with_consent(box, tmp_path):
    box, holder, installed = box
    wheels = tmp_path / "колёса and spaces"
    wheels.mkdir()

    def click(button, *answers):
        dialogs.answers += answers
        unwrap(button).click()

    assert (box.missing, holder.isVisible()) == (["osteoglia-probe>=1"], True)
    click(box.ui.installButton, False)
    assert "from the internet" in dialogs.asked[-1]
    assert "failed" not in box.ui.packagesLabel.text
    click(box.ui.wheelsButton, wheels, True)
    assert "The folder lacks a wheel" in box.ui.packagesLabel.text

    with zipfile.ZipFile(wheels / "osteoglia_probe-1.0-py3-none-any.whl", "w") as wheel:
        info = "osteoglia_probe-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: osteoglia-probe\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    click(box.ui.wheelsButton, wheels, False)
    assert (installed, (tmp_path / "site").exists()) == ([], False)
    click(box.ui.wheelsButton, wheels, True)
    assert (box.missing, holder.isVisible(), installed) == ([], False, [True])
