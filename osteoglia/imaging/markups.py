"""Labelled points as Slicer's `.mrk.json`."""

import json
from pathlib import Path

import numpy as np

from osteoglia.errors import InputError

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
IS_PLACED = {"defined": True, "undefined": False, "preview": False, "missing": False}
MAX_BYTES = 10_000_000
TO_LPS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}


def write_points(path: Path, points_mm: dict[str, np.ndarray]) -> None:
    control = [
        {"id": str(n), "label": label, "position": point.tolist(), "positionStatus": "defined"}
        for n, (label, point) in enumerate(points_mm.items(), 1)
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": control}
    path.write_text(json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=1) + "\n", encoding="utf-8")


def read_points(path: Path, what: str) -> list[tuple[str, np.ndarray]]:
    """Each placed point's label, and its position in LPS millimetres."""
    if not path.is_file():
        raise InputError(f"The {what} file does not exist. Check its path.", "bad_correction")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"The {what} file is over {MAX_BYTES // 10**6} MB. Give a point list saved as .mrk.json.", "bad_correction"
        )
    try:
        return [
            (str(point["label"]), np.array(point["position"], float).reshape(3) * _signs(markup))
            for markup in json.loads(path.read_bytes())["markups"]
            for point in markup.get("controlPoints", [])
            if IS_PLACED[point.get("positionStatus", "defined").strip().lower()]
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"The {what} file is not a list of labelled points. Save it from Slicer as .mrk.json.", "bad_correction"
        ) from error


def _signs(markup: dict) -> tuple[int, int, int]:
    return TO_LPS[markup.get("coordinateSystem", "LPS").upper()]
