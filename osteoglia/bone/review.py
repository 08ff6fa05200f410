"""One scan under review: the pipeline, kept warm while a clinician corrects its centres and masks."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np

from osteoglia.bone import corrections
from osteoglia.bone.localize import Centres, localize
from osteoglia.bone.memo import Memo
from osteoglia.bone.models import BoneModels
from osteoglia.bone.pipeline import NO_SPINE
from osteoglia.bone.segment import level_masks, segment
from osteoglia.errors import InputError
from osteoglia.imaging.hounsfield import check_hounsfield
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan


class Review:
    def __init__(self, image: Image, models: BoneModels) -> None:
        check_hounsfield(Scan(image))
        self.image, self.models, self.memo = image, models, Memo()
        self._ahead, self._middles = ThreadPoolExecutor(1), Memo()

    @cached_property
    def _found(self) -> Centres:
        return localize(self.image, self.models.localizer)

    def look_ahead(self) -> Future[Centres]:
        """Start to find the levels. The one background thread sees to it that they are found once."""
        return self._ahead.submit(lambda: self._found)

    @cached_property
    def found(self) -> Centres:
        return self.look_ahead().result()

    def centres(self, placed_mm: dict[str, np.ndarray] | None) -> Centres:
        if placed_mm is not None:
            return corrections.placed(placed_mm, self.found, self.image)
        if not self.found.points_mm:
            raise InputError(NO_SPINE, "no_spine")
        return self.found

    def masks(self, centres: Centres, edited: dict[str, Image | None]) -> Image:
        """The networks' masks, but for the edited levels. None stands for a mask that was deleted."""
        labels = segment(self.image, centres, self.models.segmenter, self.memo)
        if not edited:
            if centres is self.found:  # On the core that the estimate leaves idle, so that the first edit is quick.
                self._ahead.submit(corrections.own_centres, labels, self._middles)
            return labels
        rest = {level: mask for level, mask in level_masks(labels).items() if level not in edited}
        return corrections.joined({level: mask for level, mask in edited.items() if mask}, self.image, rest)

    def centres_for(self, masks: Image, centres: Centres, were_placed: bool) -> Centres:
        """Those that go with edited masks."""
        return self._ahead.submit(corrections.centres_for, masks, centres, were_placed, self._middles).result()
