"""Which sequence a file, a volume or a DICOM series is, by what it is called."""

import os
import re
from collections.abc import Sequence

_CONTRAST = r"c|ce|gd|gad|gado|gadolinium|post|postcontrast|contrast|km|enh|enhanced|agent"
_PLAIN = r"n|pre|precontrast|native|nativ|nc|plain|non contrast|no contrast|without|wo|sans"
_T1 = r"t1 ?w?i?|mp ?rage|f?spgr|bravo"
_OTHER = (
    r"seg|segmentation|mask|labels?|pred|prediction|truth|gt|roi|"
    r"dwi|dti|adc|trace|swi|swan|t2 ?star|hemo|sub|subtraction|mip|tof|map|perf|perfusion|pwi|dsc|dce|asl|bold|"
    r"scout|localizer|survey|spine"
)


def sequence_named(name: str, has_contrast_agent: bool = False) -> str | None:
    """One of `regions.SEQUENCES`, or None for anything else, such as a mask or a diffusion image."""
    text = _words(name)
    if _has(text, _OTHER):
        return None
    # In a name such as `study_t1_flair` the last word counts, but a T1 FLAIR is a kind of T1.
    t1 = _last(text, rf"(?:{_T1})(?:{_CONTRAST}|{_PLAIN})?|(?:c|ce|gd)t1|tc|flair t1")
    flair = _last(text, r"(?:t2w?)?flair|t2f|flr|tirm|dark fluid")
    t2 = _last(text, r"t2 ?w?i?")
    if t1 < 0 or (t2 > t1) or (flair > t1 and t2 >= 0):
        return "flair" if flair >= 0 else "t2" if t2 >= 0 else None
    if _has(text, rf"(?:{_T1})(?:{_CONTRAST})|(?:c|ce|gd)t1|tc"):
        return "t1c"
    near = re.sub(r"\b[cn]\b", "", text[:t1]) + text[t1:]
    if _has(near, rf"(?:{_T1})?(?:{_PLAIN})"):
        return "t1"
    return "t1c" if has_contrast_agent or _has(near, _CONTRAST) else "t1"


def sequences_named(names: Sequence[str]) -> list[str | None]:
    """Of files that belong together. The start that they share is the case's name, which may hold any word."""
    shared = re.sub(r"[^\W_]*$", "", os.path.commonprefix(names)) if len(names) > 1 else ""  # noqa: RUF071
    short = [sequence_named(name.removeprefix(shared)) for name in names]
    return short if len(set(short) - {None}) > 1 else [sequence_named(name) for name in names]


def case_of(name: str) -> str:
    """A file's name without its sequence or channel number, and what follows that."""
    ends = list(re.finditer(r"(^|[-_ .])(t1|t2|flair|000\d\.)", name, re.IGNORECASE))
    return name[: ends[-1].start()] if ends else name


def _words(name: str) -> str:
    text = re.sub(r"(?<=[a-z])(?=T[12]|FLAIR)", " ", name).lower()
    text = re.sub(r"\bsub-|(pre|post)[-_ ]?(op|surg|treat)[a-z]*", " ", text)
    text = text.replace("t2*", "t2star").replace("w/o", " wo ")
    text = re.sub(r"\+ ?c\b|\bc ?\+", " gd ", text.replace("_", " "))
    return " ".join(re.findall(r"[^\W_]+", text))


def _last(text: str, pattern: str) -> int:
    return max((match.start() for match in re.finditer(rf"\b(?:{pattern})\b", text)), default=-1)


def _has(text: str, pattern: str) -> bool:
    return _last(text, pattern) >= 0
