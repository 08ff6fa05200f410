"""A scan that is kept warm does no work twice, and gives the numbers of a fresh run."""

from osteoglia.bone.estimate import Options, estimate
from osteoglia.bone.review import Review
from osteoglia.imaging.scan import Scan


def result_of(review, points_mm):
    centres = review.centres(points_mm)
    return estimate(Scan(review.image), centres, review.masks(centres, {}), review.models, Options(), review.memo)


def test_moving_one_point_segments_one_vertebra(phantom, models, monkeypatch):
    warm = Review(phantom.image, models)
    result_of(warm, phantom.centres_mm)
    moved = phantom.centres_mm | {"L2": phantom.centres_mm["L2"] + (0, 3, 1)}
    fresh = result_of(Review(phantom.image, models), moved)

    runs = []
    for model in (models.localizer, models.segmenter):
        monkeypatch.setattr(model, "run", lambda name, batch, run=model.run: runs.append(name) or run(name, batch))
    assert result_of(warm, moved) == fresh
    assert runs == ["vertebra"]
