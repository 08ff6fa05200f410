"""One CT's settings and progress, as the scene keeps them."""

from dataclasses import asdict, replace
from typing import Any

from BoneDensityCTLib.exchange import Settings, Stage
from osteoglia.bone.levels import measured_level
from osteoglia.mrml.described import Described
from osteoglia.mrml.geometry import Node

CENTRES, MASKS, INSERTS = "Centres", "Masks", "Inserts"


class Case(Described):
    MODULE, FORMAT_VERSION, OUTPUTS = "BoneDensityCT", 1, (CENTRES, MASKS, INSERTS)
    MODALITY = "CT"

    @property
    def centres(self) -> Node:
        return self.linked(CENTRES)

    @property
    def masks(self) -> Node:
        return self.linked(MASKS)

    @property
    def stage(self) -> Stage:
        """How far the case has been taken, and so how far a correction is followed up."""
        most = Stage.NONE if not self.centres else Stage.LEVELS if not self.masks else Stage.RESULT
        return min(Stage(self.get("Stage", 0)), most)

    def reach(self, stage: Stage) -> None:
        self.set("Stage", max(stage, self.stage))

    @property
    def settings(self) -> Settings:
        stored = Settings(**self.get("Settings", {}))
        return replace(stored, exclude=tuple(stored.exclude), include=tuple(stored.include))

    def change(self, **settings: Any) -> None:
        for name in settings.keys() & {"exclude", "include"}:
            levels = [settings[name]] if isinstance(settings[name], str) else settings[name]
            settings[name] = tuple(sorted(set(map(measured_level, levels))))
        for name in settings.keys() & {"age", "kvp", "model"}:
            if settings[name] is not None:
                settings[name] = (str if name == "model" else float)(settings[name])
        self.store(replace(self.settings, **settings))

    def store(self, settings: Settings) -> None:
        if settings != self.settings:
            self.set("Settings", asdict(settings))
