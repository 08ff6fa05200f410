"""The four sequence selectors, and filling them from the names of newly loaded volumes."""

import re
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any

import slicer

from GliomaSegmentLib.case import IS_VIEW, Case, Sequence, Volumes, linkedVolumes, linkVolumes, referenceOf
from osteoglia.glioma.names import case_of, sequences_named
from osteoglia.glioma.regions import SEQUENCES
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.volumes import instanceUids

WAS_SEEN = "OsteoGlia.Seen"
STUDY_UID = "0020,000D"
PROTOCOL_WORDS = {"ax", "axial", "tra", "sag", "cor", "2d", "3d", "t2", "t2w", "ce", "gd", "post", "pre"}


class Selectors:
    """The choice is kept in the module's parameter node. A selector's own would pass to another volume on a delete."""

    def __init__(self, ui: Any, parameters: Callable[[], Node], onChanged: Callable[[], None]) -> None:
        self._parameters, self._onChanged = parameters, onChanged
        self._boxes = {name: getattr(ui, f"{name}Selector") for name in SEQUENCES}
        for name, box in self._boxes.items():
            box.connect("nodeActivated(vtkMRMLNode*)", partial(self._onActivated, name))

    @property
    def chosen(self) -> Volumes:
        return linkedVolumes(self._parameters())

    def choose(self, volumes: Volumes) -> None:
        linkVolumes(self._parameters(), volumes)
        self._onChanged()

    def show(self) -> None:
        chosen = self.chosen
        for name, box in self._boxes.items():
            box.setCurrentNode(chosen.get(name))

    def takeNewVolumes(self) -> None:
        """All four change together, so that no sequence of the last patient stays beside the next one's."""
        loose = [
            volume
            for volume in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
            if volume.GetClassName() == "vtkMRMLScalarVolumeNode"
            and volume.GetImageData()
            and not (volume.GetAttribute(IS_VIEW) or Sequence.find(volume))
        ]
        new = [volume for volume in loose if not volume.GetAttribute(WAS_SEEN)]
        for volume in new:
            volume.SetAttribute(WAS_SEEN, "1")
        for volume in reversed(new):
            if volume in (study := _studyOf(volume, loose)).values():
                self.choose(study)
                return

    def _onActivated(self, name: str, volume: Node) -> None:
        chosen = {other: own for other, own in (self.chosen | {name: volume}).items() if own}
        case = Case.find(volume) if volume and volume is referenceOf(chosen) else None
        self.choose(case.volumes if case and case.volumes.get(name) is volume else chosen)


def _studyOf(volume: Node, loose: list[Node]) -> Volumes:
    """The latest of each sequence, among the volumes that came with this one."""
    group, study = [other for other in loose if _origin(other) == _origin(volume)], Volumes()
    for other, name in reversed(list(zip(group, sequences_named([own.GetName() for own in group]), strict=True))):
        if name in study and not instanceUids(other):
            break  # A second file of one name begins another study.
        if name:
            study.setdefault(name, other)
    return study


def _origin(volume: Node) -> Hashable:
    """Its DICOM study; or else its folder, and the start of its name."""
    uids, database, storage = instanceUids(volume), slicer.app.dicomDatabase(), volume.GetStorageNode()
    if uids:
        return (database and database.isOpen and database.instanceValue(uids[0], STUDY_UID)) or volume.GetID()
    words = [word for word in re.findall(r"[^\W_]+", case_of(volume.GetName()).lower()) if word not in PROTOCOL_WORDS]
    return Path(storage.GetFileName() or "").parent if storage else None, *words
