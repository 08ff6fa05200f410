"""A case's coded segments, and whether they were edited by hand."""

import json
from dataclasses import asdict
from functools import cache

import slicer

from GliomaSegmentLib.case import MASKS, Case
from GliomaSegmentLib.exchange import Origin, Outline
from osteoglia.errors import InputError
from osteoglia.glioma.regions import ENHANCING, NECROSIS, OEDEMA
from osteoglia.mrml.geometry import Node
from osteoglia.mrml.messages import Progress
from osteoglia.mrml.segments import TERMINOLOGY, Mask, newSegmentation, readMask, segmentsOf, writeMask
from osteoglia.mrml.worker import Steps

WHOLE = "Whole tumour"
TITLES = {OEDEMA: "Oedema", NECROSIS: "Necrosis or non-enhancing core", ENHANCING: "Enhancing tumour"}
LABELS = {title: label for label, title in TITLES.items()} | {WHOLE: OEDEMA}
LABEL_OF_REGION = {"whole": OEDEMA, "core": NECROSIS, "enhancing": ENHANCING}


class TumourMasks:
    """The case notes the digest of each mask as it was made. Another digest is an edit, whichever tool made it."""

    def __init__(self, case: Case) -> None:
        self.case = case

    def read(self) -> dict[int, Mask]:
        node, masks = self.case.masks, {}
        for segmentId, segment in segmentsOf(node).items() if node else ():
            if mask := readMask(node, segmentId, self.case.volume):
                if (label := LABELS.get(segment.GetName())) is None:
                    names = ", ".join(TITLES.values())
                    raise InputError(f"A segment is named for no part of a tumour. Delete it, or name it: {names}.")
                if label in masks:
                    raise InputError(f"There are two segments for {TITLES[label]}. Merge them, or delete one.")
                masks[label] = mask
        return masks

    def digests(self) -> dict[str, str]:
        node = self.case.masks
        masks = {own.GetName(): readMask(node, key, self.case.volume) for key, own in segmentsOf(node).items()}
        return {name: mask.digest for name, mask in masks.items() if mask}

    @property
    def areEdited(self) -> bool:
        return bool(self.case.masks) and self.digests() != self.case.get("Made")

    def outline(self) -> Outline:
        masks = {label: mask.voxels for label, mask in self.read().items()}
        return Outline(Origin(**self.case.get("Origin")), masks, self.areEdited)

    def build(self, outline: Outline) -> Steps[Node]:
        """A new, hidden segmentation. The case keeps its own until `adopt`, so stopping here loses nothing."""
        node, regions = newSegmentation("Tumour", self.case.volume), outline.origin.regions
        try:
            node.SetDisplayVisibility(False)
            node.GetDisplayNode().SetOpacity2DFill(0.2)
            segmentation, ids = node.GetSegmentation(), {}
            for label, title in TITLES.items():
                if label in outline.masks or label in map(LABEL_OF_REGION.get, regions):
                    ids[label] = _addSegment(node, WHOLE if regions == ["whole"] and label == OEDEMA else title)
            # Several times quicker than the default, here and after each stroke of the brush.
            segmentation.SetConversionParameter("Conversion method", "1")
            segmentation.SetConversionParameter("SurfaceNets smoothing", "1")
            node.CreateClosedSurfaceRepresentation()
            for label, mask in outline.masks.items():
                yield Progress("Showing the outline", 0.8)
                writeMask(node, ids[label], mask, self.case.volume)
                node.GetDisplayNode().SetSegmentOpacity3D(ids[label], 1 if label == NECROSIS else 0.4)
                yield Progress("Showing the outline", 0.8)
                readMask(node, ids[label], self.case.volume)
        except BaseException:
            slicer.mrmlScene.RemoveNode(node)
            raise
        return node

    def adopt(self, node: Node, outline: Outline) -> None:
        if old := self.case.masks:
            node.SetName(old.GetName())
            slicer.mrmlScene.RemoveNode(old)
        self.case.link(MASKS, node)
        self.case.set("Origin", asdict(outline.origin))
        self.case.set("Made", None if outline.is_edited else self.digests())
        node.SetDisplayVisibility(True)


def _addSegment(node: Node, title: str) -> str:
    segmentId = node.GetSegmentation().AddEmptySegment()
    segment, (entry, colour) = node.GetSegmentation().GetSegment(segmentId), _terms()[title]
    segment.SetName(title)
    segment.SetColor([part / 255 for part in colour])
    segment.SetTag(segment.GetTerminologyEntryTagName(), entry)
    return segmentId


@cache
def _terms() -> dict[str, tuple[str, list[int]]]:
    """By title: the code as Slicer writes it, and the colour."""

    def code(term: dict[str, str]) -> str:
        return "{CodingSchemeDesignator}^{CodeValue}^{CodeMeaning}".format(**term)

    return {
        term["3dSlicerLabel"]: (
            f"OsteoGlia~{code(category)}~{code(term)}~^^~~^^~^^",
            term["recommendedDisplayRGBValue"],
        )
        for category in json.loads(TERMINOLOGY.read_bytes())["SegmentationCodes"]["Category"]
        for term in category["Type"]
    }
