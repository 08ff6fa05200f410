"""Small things that every panel does with Qt."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qt
import slicer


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


def fillTable(table: Any, rows: Sequence[Sequence[str]]) -> None:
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
    heights = table.horizontalHeader().sizeHint.height() + sum(table.rowHeight(row) for row in range(len(rows)))
    table.setFixedHeight(heights + 2 * table.frameWidth)


def askFolder(parent: Any, title: str) -> Path | None:
    chosen = qt.QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


def askFile(parent: Any, title: str) -> Path | None:
    chosen = qt.QFileDialog.getOpenFileName(parent, title)
    return Path(chosen) if chosen else None
