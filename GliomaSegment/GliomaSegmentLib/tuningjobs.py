"""What the second worker does: fine-tuning."""

from pathlib import Path

from GliomaSegmentLib.exchange import Settings
from osteoglia.glioma import collection
from osteoglia.glioma.recipes.finetune import finetune
from osteoglia.mrml import served
from osteoglia.outputs import finish
from osteoglia.progress import Progress


def tune(folder: Path, scheme: str, effort: float, settings: Settings) -> Path:
    names = [row["case"] for row in collection.listed(folder)]
    for name in names:
        finish(folder / name, None)
    # The panel has checked the names of its own cases, or was told to trust them.
    is_trusted = settings.trust_names or (bool(names) and all(map(collection.OWN_CASE.fullmatch, names)))
    output, base, device = collection.next_model(folder), settings.model, settings.device
    finetune(
        folder, output, scheme=scheme, effort=effort, trust_names=is_trusted, base=base, device=device, watch=_tell
    )
    return output


def _tell(progress: Progress) -> None:
    left = "" if progress.seconds_left is None else f", about {max(round(progress.seconds_left / 60), 1)} min left"
    served.report(progress.stage + left, progress.done / max(progress.total, 1), progress.loss)
