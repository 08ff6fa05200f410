import numpy as np

from osteoglia.bone.levels import CLASSES, SPINE, level_class
from osteoglia.bone.sequence import Peak, number


def peak(level, z, x=0, strength=0.9, sure=0.95):
    classes = np.full(CLASSES, (1 - sure) / (CLASSES - 1))
    classes[level_class(SPINE.index(level))] = sure
    return Peak(np.array([x, 0.0, z]), strength, np.log(classes))


def column(levels):
    return [peak(level, -32 * n) for n, level in enumerate(levels.split()) if level != "-"]


def heights(numbering):
    return {SPINE[n]: found.position_mm[2] for n, found in numbering.peaks.items()}


def test_a_clean_column_is_numbered_without_doubt():
    found = number(column("T10 T10 T11 T12 L1 L2"))
    assert heights(found) == {"T9": 0, "T10": -32, "T11": -64, "T12": -96, "L1": -128, "L2": -160}
    assert found.doubts() == []


def test_peaks_off_the_spine_or_between_bodies_are_dropped():
    found = number([*column("T12 L1 L2 L3"), peak("L1", -40, x=60), peak("L2", -80, strength=0.3)])
    assert heights(found) == {"T12": 0, "L1": -32, "L2": -64, "L3": -96}


def test_a_missed_vertebra_shifts_no_level():
    assert heights(number(column("T11 T12 - L2 L3"))) == {"T11": 0, "T12": -32, "L2": -96, "L3": -128}


def test_six_lumbar_vertebrae_are_in_doubt():
    assert "in doubt" in number(column("T11 T12 L1 L2 L3 L3 L4 L5 S1")).doubts()[0]


def test_without_ribs_or_sacrum_the_levels_are_in_doubt():
    assert "Neither" in number(column("L2 L3 L4")).doubts()[0]


def test_a_vertebra_counted_twice_is_in_doubt():
    assert "unevenly spaced" in number([*column("T11 T12 L1"), peak("L2", -82), peak("L3", -114)]).doubts()[0]


def test_one_peak_is_no_spine():
    assert number(column("L1")) is None
