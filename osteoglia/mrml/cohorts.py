"""A batch's case, for the worker: finding its study, and saving a person's work back to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from osteoglia.cohort.item import CaseFolder, Item
from osteoglia.errors import InputError
from osteoglia.outputs import digest, staged


@dataclass(frozen=True)
class Link:
    """The scene keeps it as JSON."""

    folder: str
    edits: dict[str, str]
    """The digests of the corrections that were there when the case was opened or last saved."""

    @classmethod
    def to(cls, folder: CaseFolder, corrections: Sequence[str]) -> "Link":
        return cls(str(folder.path), {name: digest(path) for name, path in folder.edited(corrections).items()})


def case_at(path: Path, kind: str) -> tuple[CaseFolder, Item, str | None, dict[str, str]]:
    """With its model's folder, and its settings as the next run would have them."""
    if len(path.parents) < 2:
        raise InputError("This is not a case of a batch. Choose a folder under cases in the batch's output.")
    folder = CaseFolder(path)
    own, item, model = folder.source()
    if own != kind:
        raise InputError(f"This case is from a {own} batch. Open it in the other module.")
    return folder, item, model, item.settings | folder.review().get("settings", {})


def save_back(
    link: Link,
    model_ids: Mapping[str, str],
    writers: Mapping[str, Callable[[Path], None] | None],
    settings: dict[str, str],
    reviewed: bool,
) -> Link:
    """`writers` has each file that can hold a correction, with None where there is none."""
    folder = CaseFolder(Path(link.folder))
    if folder.record().get("row", {}).get("model", "").split() != [
        f"{stage}:{key}" for stage, key in model_ids.items()
    ]:
        raise InputError(
            "This result is not from the batch's model. Choose that model, or run the batch with this one."
        )
    if Link.to(folder, list(writers)) != link:
        raise InputError("The case was corrected elsewhere after you opened it. Open it again.")
    folder.set_review(folder.review().get("settings", {}), False)  # No review stands beside files that it did not see.
    with staged(folder.path, outdated=[name for name in link.edits if not writers[name]]) as staging:
        for name, write in writers.items():
            if write:
                write(staging / name)
    folder.set_review(settings, reviewed)
    return Link.to(folder, list(writers))
