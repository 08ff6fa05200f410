"""A study's sequences and outline, as the scene keeps them."""

from dataclasses import asdict

import numpy as np

from GliomaSegmentLib.exchange import Given, Request, Settings
from osteoglia.errors import InputError
from osteoglia.glioma.regions import SEQUENCES, TITLES
from osteoglia.mrml.described import Described
from osteoglia.mrml.geometry import FLIP, Node, toScan
from osteoglia.mrml.record import Record

MASKS = "Masks"
IS_VIEW = "OsteoGlia.AlignedView"
"""The attribute of a volume that is only there to be looked at."""
Volumes = dict[str, Node]
"""By sequence. An absent one has no key."""


def referenceOf(volumes: Volumes) -> Node:
    """The volume whose grid the outline is on, as `Study.reference` has it."""
    return next((volumes[name] for name in ("flair", *SEQUENCES) if name in volumes), None)


def linkedVolumes(node: Node) -> Volumes:
    return {name: volume for name in SEQUENCES if (volume := node.GetNodeReference(name))}


def linkVolumes(node: Node, volumes: Volumes) -> None:
    for name in SEQUENCES:
        node.SetNodeReferenceID(name, volumes[name].GetID() if name in volumes else None)


class Sequence(Described):
    MODULE, FORMAT_VERSION, OUTPUTS = "GliomaSegment sequence", 1, ()
    MODALITY = "MR"


def requestFor(volumes: Volumes, settings: Settings) -> Request:
    if not volumes or not volumes.keys() <= set(SEQUENCES):
        raise InputError("A study needs one or more of the sequences t1, t1c, t2 and flair, and no other.")
    given = {}
    for name in (name for name in SEQUENCES if name in volumes):
        if volumes[name].GetAttribute(IS_VIEW):
            raise InputError(f"The chosen {TITLES[name]} is this panel's aligned copy. Choose the original.")
        own, placement = Sequence.of(volumes[name]), toScan(volumes[name], referenceOf(volumes)) @ FLIP
        given[name] = Given(own.facts, own.get("Chosen", {}).get(name), tuple(map(tuple, np.round(placement, 9))))
    return Request(given, settings)


class Case(Record):
    """Its volume is the reference. Its sequences and settings are those that its outline was made from."""

    MODULE, FORMAT_VERSION, OUTPUTS = "GliomaSegment", 1, (MASKS,)

    @property
    def masks(self) -> Node:
        return self.linked(MASKS)

    @property
    def volumes(self) -> Volumes:
        return linkedVolumes(self.node)

    @property
    def settings(self) -> Settings:
        return Settings(**self.get("Settings", {}))

    def use(self, volumes: Volumes, settings: Settings) -> None:
        linkVolumes(self.node, volumes)
        self.set("Settings", asdict(settings))
