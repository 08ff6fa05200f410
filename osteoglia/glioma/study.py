"""From what a user gives to one scan for each sequence."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

from osteoglia.errors import InputError
from osteoglia.glioma.names import sequence_named, sequences_named
from osteoglia.glioma.regions import SEQUENCES, TITLES
from osteoglia.imaging.files import SUFFIXES, image_files, read_volumes
from osteoglia.imaging.scan import Scan, read_series
from osteoglia.imaging.series import Series, choose, find_series, series_in
from osteoglia.imaging.source import as_folder, scans_at

NUMBERED_ORDERS = (SEQUENCES, ("flair", "t1", "t1c", "t2"))
"""nnU-Net's order for BraTS, and the Medical Segmentation Decathlon's."""
HOW_TO_NAME = "Give them with --t1, --t1c, --t2 and --flair."

Choices = dict[str, tuple[str, Callable[[], Scan]]]
"""For each sequence, how it was chosen and how to read it."""


@dataclass(frozen=True, eq=False)
class Study:
    scans: dict[str, Scan]
    sources: dict[str, str] = field(default_factory=dict)
    """How each sequence was chosen. File names stay out of it, since they may name the patient."""
    other_order: Sequence[str] = ()
    """What the scans, in their order, may be instead. Set for numbered files that nothing explains."""

    def __post_init__(self) -> None:
        if not self.scans or not set(self.scans) <= set(SEQUENCES):
            raise InputError("A study needs one or more of the sequences t1, t1c, t2 and flair, and no other.")
        if len({scan.header.patient_id for scan in self.scans.values()} - {None}) > 1:
            raise InputError("The sequences have different patient IDs. Give those of one patient.", "several_patients")

    def only(self, sequences: Sequence[str]) -> "Study":
        if set(self.scans) <= set(sequences):
            return self
        return Study({name: scan for name, scan in self.scans.items() if name in sequences}, self.sources)

    @property
    def reference(self) -> str:
        """The sequence whose grid the results are on."""
        return "flair" if "flair" in self.scans else min(self.scans, key=SEQUENCES.index)


def read_study(
    study: Path | None = None, given: Mapping[str, Path | str] | None = None, order: Sequence[str] = ()
) -> Study:
    """`given` has files or folders by sequence, or the numbers or UIDs of series in `study`. They overrule names."""
    given = dict(given or {})
    choices: Choices = {}
    other_order: Sequence[str] = ()
    if unknown := set(given) - set(SEQUENCES):
        raise InputError(f"{min(unknown)!r} is not a sequence. Use t1, t1c, t2 or flair.")
    if study is None and not given:
        raise InputError(f"No images were given. Give a study's folder, or its sequences. {HOW_TO_NAME}")
    if study is not None and not study.exists():
        raise InputError("The study's file or folder does not exist. Check its path.", "missing")
    if study is not None:
        study, unpacked = as_folder(study)
        if not study.is_dir():
            choices = _stacked(study, order)
        else:
            choices, other_order = _of_files(image_files(study), given, order)
            choices = choices or _dicom(find_series(study, unpacked), given)
    return _read_all(choices, given, other_order)


def study_of_files(paths: Sequence[Path]) -> Study:
    """From one case's image files, or from its DICOM files."""
    choices, other_order = _of_files([path for path in paths if path.name.lower().endswith(SUFFIXES)], {}, ())
    return _read_all(choices or _dicom(series_in(paths), {}), {}, other_order)


def _of_files(
    paths: list[Path], given: Mapping[str, Path | str], order: Sequence[str]
) -> tuple[Choices, Sequence[str]]:
    if numbered := [path for path in paths if re.search(r"_000\d\.", path.name) and not sequence_named(path.name)]:
        return _numbered(numbered, order)
    return _named(paths, given), ()


def _read_all(choices: Choices, given: Mapping[str, Path | str], other_order: Sequence[str]) -> Study:
    for name, path in given.items():
        if name not in choices or Path(path).exists():
            choices[name] = (f"given as {TITLES[name]}", partial(_read, Path(path), name))
    with ThreadPoolExecutor(len(SEQUENCES)) as pool:
        scans = dict(zip(choices, pool.map(lambda choice: choice[1](), choices.values()), strict=True))
    return Study(scans, {name: source for name, (source, _) in choices.items()}, () if given else other_order)


def _read(path: Path, name: str) -> Scan:
    return next(scans_at(path, "MR", what=TITLES[name]))


def _ordered(order: Sequence[str], count: int) -> list[str]:
    names = [sequence_named(word) or "" for word in order]
    if len(names) != count or "" in names or len(set(names)) < count:
        raise InputError(
            f"There are {count} volumes. Name each once with --order, such as {','.join(SEQUENCES[-count:])}.",
            "ambiguous",
        )
    return names


def _stacked(path: Path, order: Sequence[str]) -> Choices:
    volumes = read_volumes(path, "study")
    if len(volumes) == 1 and not order:
        if not (name := sequence_named(path.name)):
            raise InputError(
                "The file's name does not say which sequence it is. Give it with --flair, --t2 or --t1c.", "ambiguous"
            )
        return {name: ("by its file's name", partial(Scan, volumes[0]))}
    names = _ordered(order, len(volumes))
    return {name: (f"volume {n + 1} of the file", partial(Scan, volumes[n])) for n, name in enumerate(names)}


def _numbered(paths: list[Path], order: Sequence[str]) -> tuple[Choices, Sequence[str]]:
    numbers = [int(re.findall(r"_(000\d)\.", path.name)[-1]) for path in paths]
    if len(set(numbers)) < len(numbers):
        raise InputError(
            f"The folder holds the numbered files of several cases. Give one case's. {HOW_TO_NAME}", "ambiguous"
        )
    listings = [listing for folder in paths[0].parents[:2] if (listing := folder / "dataset.json").is_file()]
    if listings and not order:
        try:
            fields = json.loads(listings[0].read_bytes())
            order = [(fields.get("channel_names") or fields["modality"])[str(number)] for number in numbers]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                "dataset.json does not name every channel. Name them with --order.", "ambiguous"
            ) from error
    is_open = not order and numbers == [0, 1, 2, 3]
    names = _ordered(NUMBERED_ORDERS[0] if is_open else order, len(paths))
    return {
        name: (f"the file numbered {number:04}", partial(_read, path, name))
        for name, number, path in zip(names, numbers, paths, strict=True)
    }, NUMBERED_ORDERS[1] if is_open else ()


def _named(paths: list[Path], given: Mapping[str, Path | str]) -> Choices:
    choices: Choices = {}
    for path, name in zip(paths, sequences_named([path.name for path in paths]), strict=True):
        if any(Path(other).exists() and path.samefile(other) for other in given.values()):
            continue
        if name and name not in given:
            if name in choices:
                raise InputError(
                    f"Several files in the folder are named as {TITLES[name]}. Choose with --{name}.", "ambiguous"
                )
            choices[name] = ("by its file's name", partial(_read, path, name))
    return choices


def _dicom(found: list[Series], given: Mapping[str, Path | str]) -> Choices:
    if not found and given:
        return {}
    if not found:
        raise InputError(
            f"The folder holds no DICOM series and no files named for their sequence. {HOW_TO_NAME}", "no_images"
        )
    asked = {name: choose(found, "MR", str(key), None)[0] for name, key in given.items() if not Path(key).exists()}
    stacks = choose(found, "MR", None, None)
    named = [(name, stack) for stack in stacks if stack not in asked.values() and (name := _series_name(stack))]
    if not (pool := list(asked.values()) or [stack for _, stack in named]):
        numbers = ", ".join(str(stack.header.series_number) for stack in stacks[:20])
        raise InputError(
            f"No series is described as T1, T2 or FLAIR. Choose among series {numbers} by number, as in --flair 5.",
            "sequence_missing",
        )
    latest = max(pool, key=lambda stack: stack.header.study_date or date.min).header
    choices: Choices = {}
    for name in SEQUENCES:
        rivals = [stack for kind, stack in named if kind == name and stack.header.study_uid == latest.study_uid]
        if stack := asked.get(name) or max(rivals, key=_merit, default=None):
            choices[name] = (str(stack), partial(read_series, stack))
    return choices


def _series_name(stack: Series) -> str | None:
    tags = stack.files[0].tags
    if re.search(r"\b(SUB|MIP|ADC|P|PHASE)\b", "\\".join(tags["image_type"].split("\\")[2:])):
        return None
    agent = tags["contrast_agent"].lower() not in ("", "none", "no", "n", "0")
    return sequence_named(tags["description"], agent) or sequence_named(tags["protocol"], agent)


def _merit(stack: Series) -> tuple:
    """The whole head first, then thin slices, then axial ones, then the later of two tries."""
    first = stack.files[0]
    return (
        min(round(stack.slices * stack.step_mm / 30), 4),
        "DERIVED" not in first.tags["image_type"],
        -round(stack.step_mm / 2),
        abs(first.direction[2, 2]) > 0.8,
        stack.header.series_number or 0,
    )
