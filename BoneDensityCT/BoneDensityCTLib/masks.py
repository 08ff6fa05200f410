"""A case's masks, and which of them were edited by hand."""

from collections.abc import Iterable, Iterator
from typing import Any

import slicer

from BoneDensityCTLib.case import MASKS, Case
from BoneDensityCTLib.centres import CentrePoints, isSamePlace
from osteoglia.bone.levels import COLOURS, MEASURED, NAMES, level_named, terminology
from osteoglia.errors import InputError
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.messages import Voxels
from osteoglia.mrml.segments import Mask, newSegmentation, readMask, segmentsOf, writeMask

SET_ASIDE_COLOUR = (170, 170, 170)


class VertebraMasks:
    """For each level the case notes the `digest` of the mask that was made, and the `point` that it was made for.

    A mask with another digest is an edit, whichever tool made it. Undoing the edit makes it automatic again.
    """

    def __init__(self, case: Case) -> None:
        self.case = case

    def ids(self) -> dict[str, str]:
        node, ids = self.case.masks, {}
        for segmentId, segment in segmentsOf(node).items() if node else ():
            level = level_named(segment.GetName())
            if level in ids:
                raise InputError(f"There are two segments for {level}. Merge them, or delete one.")
            if level:
                ids[level] = segmentId
            elif readMask(node, segmentId, self.case.volume):
                raise InputError("A segment is not named for a vertebra. Rename it, as in L2, or delete it.")
        return ids

    def read(self) -> dict[str, Mask | None]:
        return {level: readMask(self.case.masks, own, self.case.volume) for level, own in self.ids().items()}

    def edited(self) -> dict[str, Mask | None]:
        """Also those that a shift has taken out of L1-L4."""
        masks, made = self.read(), self._made()
        return {
            level: masks.get(level) for level in NAMES if _digest(masks.get(level)) != made.get(level, {}).get("digest")
        }

    def leftBehind(self) -> list[str]:
        """The edited masks whose points have since been moved."""
        points, made = CentrePoints(self.case).own(), self._made()
        return [
            level
            for level in self.edited()
            if level in MEASURED and level in made and not isSamePlace(points.get(level), made[level]["point"])
        ]

    def keep(self, levels: Iterable[str]) -> None:
        """The edits stand for the points as they now are."""
        points = CentrePoints(self.case).own()
        self._note({level: {"point": points.get(level)} for level in levels})

    def giveUp(self, levels: Iterable[str]) -> None:
        """The next update replaces these masks."""
        masks = self.read()
        self._note({level: {"digest": _digest(masks.get(level))} for level in levels})

    def write(self, masks: dict[str, Voxels]) -> Iterator[None]:
        """Replace every mask that is not edited. It pauses after each, with the case in order."""
        node, edited, ids, points = self._node(), self.edited(), self.ids(), CentrePoints(self.case).own()
        segmentation, wanted = node.GetSegmentation(), [level for level in MEASURED if level in points]
        for level in ids.keys() - {*edited, *wanted}:
            segmentation.RemoveSegment(ids.pop(level))
        self.case.set("Made", {level: note for level, note in self._made().items() if level in (*edited, *wanted)})
        for level in (level for level in wanted if level not in edited):
            if level not in ids:
                ids[level] = segmentation.AddEmptySegment()
                self._name(ids[level], level)
            writeMask(node, ids[level], masks.get(level), self.case.volume)
            made = _digest(readMask(node, ids[level], self.case.volume))
            self._note({level: {"digest": made, "point": points[level]}})
            yield
        for n, segmentId in enumerate(ids[level] for level in NAMES if level in ids):
            if segmentation.GetSegmentIndex(segmentId) != n:
                segmentation.SetSegmentIndex(segmentId, n)

    def draw(self, masks: dict[str, Voxels]) -> None:
        """A case's first masks, as a person drew them elsewhere. A level that has none counts as erased."""
        node, points = self._node(), CentrePoints(self.case).own()
        for level, mask in masks.items():
            segmentId = node.GetSegmentation().AddEmptySegment()
            self._name(segmentId, level)
            writeMask(node, segmentId, mask, self.case.volume)
        self._note({level: {"digest": "none was made", "point": points.get(level)} for level in MEASURED})

    def rename(self, names: dict[str, str]) -> None:
        """Each mask stays with its vertebra, and an edited one outlasts a time outside L1-L4."""
        if not self.case.masks:
            return
        self.case.set("Made", {names[level]: note for level, note in self._made().items()})
        with slicer.util.NodeModify(self.case.masks):
            for level, segmentId in self.ids().items():
                self._name(segmentId, names[level])

    def _node(self) -> Node:
        if not self.case.masks:
            self.case.set("Made", {})
            self.case.link(MASKS, newSegmentation("Vertebrae", self.case.volume))
            self.case.masks.GetDisplayNode().SetOpacity2DFill(0.2)
        return self.case.masks

    def _name(self, segmentId: str, level: str) -> None:
        segment = self.case.masks.GetSegmentation().GetSegment(segmentId)
        segment.SetName(level)
        segment.SetColor([part / 255 for part in COLOURS.get(level, SET_ASIDE_COLOUR)])
        if level in MEASURED:
            segment.SetTag(segment.GetTerminologyEntryTagName(), terminology(level))
        else:
            segment.RemoveTag(segment.GetTerminologyEntryTagName())

    def _made(self) -> dict[str, dict[str, Any]]:
        return self.case.get("Made", {}) if self.case.masks else {}

    def _note(self, changes: dict[str, dict[str, Any]]) -> None:
        made = self._made()
        for level, change in changes.items():
            made[level] = made.get(level, {"digest": None, "point": None}) | change
        self.case.set("Made", made)


def _digest(mask: Mask | None) -> str | None:
    return mask.digest if mask else None
