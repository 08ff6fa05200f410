import json

import pytest

from osteoglia.errors import InputError
from osteoglia.glioma.followup import UNVALIDATED, follow_up, read_earlier

EARLIER = {
    "format_version": 1,
    "volumes_ml": {"whole": 40.0, "core": 0.0, "enhancing": None},
    "sequences": {"t1c": {"slice_mm": 1}, "flair": {"slice_mm": 5}},
    "models": {"tumour": "a"},
    "brain_ml": 1400,
    "corrected": False,
    "needs_review": False,
    "study_date": "2024-01-05",
    "study_uid": "1.2",
}
LATER = EARLIER | {"study_date": "2024-06-01", "study_uid": "1.3"}


def test_the_changes(tmp_path):
    (tmp_path / "result.json").write_text(json.dumps(EARLIER))
    later = LATER | {"volumes_ml": {"whole": 30.0, "core": 2.0, "enhancing": 1.0}}
    found = follow_up(read_earlier(tmp_path / "result.json"), later)
    assert [(change.ml, change.percent) for change in found.changes.values()] == [(-10, -25), (2, None), (None, None)]
    assert found.cautions == [UNVALIDATED]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"models": {"tumour": "b"}}, "models differ"),
        ({"sequences": {"flair": {"slice_mm": 5}}}, "sequences differ"),
        ({"sequences": {"t1c": {"slice_mm": 1}, "flair": {"slice_mm": 3}}}, "5 mm then, 3 mm now"),
        ({"brain_ml": 1150}, "same patient"),
        ({"study_date": "2023-01-01"}, "signs are reversed"),
        ({"study_uid": "1.2"}, "same study"),
        ({"corrected": True}, "Only this outline"),
    ],
)
def test_what_differs_is_said(change, words):
    caution, _ = follow_up(EARLIER, LATER | change).cautions
    assert words in caution


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1, "screening": {}}'])
def test_another_file_is_refused(tmp_path, text):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(InputError, match="not a glioma result"):
        read_earlier(tmp_path / "result.json")
