"""Small things that every panel does with Qt."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qt
import slicer

from osteoglia.imaging.header import Header
from osteoglia.mrml.runner import Runner
from osteoglia.mrml.wording import forPanel


def loadPart(name: str, holder: Any) -> Any:
    """Put one of the shared Designer files into a panel, and give its widgets by name."""
    widget = slicer.util.loadUI(str(Path(__file__).with_name("ui") / f"{name}.ui"))
    holder.layout().addWidget(widget)
    return slicer.util.childWidgetVariables(widget)


@contextmanager
def quietly(*widgets: Any) -> Iterator[None]:
    """Changes made here are not taken for the user's."""
    before = [widget.blockSignals(True) for widget in widgets]
    try:
        yield
    finally:
        for widget, was in zip(widgets, before, strict=True):
            widget.blockSignals(was)


def say(label: Any, text: str) -> None:
    label.text, label.visible = text, bool(text)


def sayWho(label: Any, header: Header | None) -> None:
    header = header or Header()
    facts = (
        header.patient_id and f"ID {header.patient_id}",
        header.study_date and f"scanned {header.study_date}",
        None if header.series_number is None else f"series {header.series_number}",
    )
    say(label, ", ".join(fact for fact in facts if isinstance(fact, str)))


def bulleted(messages: Iterable[str]) -> str:
    return "\n".join(f"\u2022 {forPanel(message)}" for message in messages)


def showProgress(runner: Runner, label: Any, bar: Any, cancelButton: Any) -> None:
    progress = runner.progress
    bar.enabled = cancelButton.enabled = runner.busy
    bar.maximum = 0 if progress and progress.share is None else 100
    bar.value = round(100 * progress.share) if progress and progress.share else 0
    label.text = progress.text if progress else ""


def fillTable(table: Any, rows: Sequence[Sequence[str]], mostShown: int | None = None) -> None:
    """Read-only text, in a table just tall enough for it. The last column takes the width that is left, and wraps."""
    table.rowCount = len(rows)
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            if table.item(row, column) is None:
                item = qt.QTableWidgetItem()
                item.setFlags(qt.Qt.ItemIsEnabled | qt.Qt.ItemIsSelectable)
                table.setItem(row, column, item)
            table.item(row, column).setText(text)
    for column in range(table.columnCount - 1):
        table.resizeColumnToContents(column)
    table.resizeRowsToContents()
    heights = table.horizontalHeader().sizeHint.height() + sum(map(table.rowHeight, range(len(rows[:mostShown]))))
    table.setFixedHeight(heights + 2 * table.frameWidth)


def askFolder(parent: Any, title: str) -> Path | None:
    chosen = qt.QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


def askNewFolder(parent: Any, stem: str) -> Path | None:
    """A numbered folder that does not exist yet, inside the one that the user chooses."""
    if not (place := askFolder(parent, "Folder in which to make the result's folder")):
        return None
    return next(folder for n in itertools.count(1) if not (folder := place / f"{stem}-{n}").exists())


def askFile(parent: Any, title: str) -> Path | None:
    chosen = qt.QFileDialog.getOpenFileName(parent, title)
    return Path(chosen) if chosen else None
