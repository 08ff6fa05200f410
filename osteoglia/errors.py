"""The one error that users are meant to see."""

from typing import Literal

Code = Literal[
    "bad_request",
    "missing",
    "damaged",
    "too_large",
    "no_images",
    "not_a_volume",
    "wrong_modality",
    "several_patients",
    "ambiguous",
    "altered_hu",
    "not_hu",
    "no_spine",
    "no_brain",
    "empty",
    "sequence_missing",
    "sequences_swapped",
    "not_aligned",
    "bad_correction",
]
"""Cohort tables hold these, so they never change."""


class InputError(Exception):
    """The input is refused. The message names the cause and the next step."""

    def __init__(self, message: str, code: Code = "bad_request") -> None:
        super().__init__(message)
        self.code = code
