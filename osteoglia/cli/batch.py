"""`osteoglia bone batch` and `osteoglia glioma batch`."""

from argparse import Namespace, _SubParsersAction
from pathlib import Path

from osteoglia.cli.options import add_dicom, add_model, number


def add_batch(actions: _SubParsersAction, kind: str) -> None:
    batch = actions.add_parser("batch", help="every study of a folder tree or a table")
    batch.add_argument("source", type=Path, metavar="SOURCE", help="a folder tree, or a CSV table")
    batch.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    batch.add_argument("--workers", type=int, metavar="N", help="cases at a time (default: one for each core)")
    batch.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    batch.add_argument("--timeout", type=number, default=600, metavar="SECONDS", help="for one case (default: 600)")
    batch.add_argument("--pseudonymize", action="store_true", help="replace names, IDs, UIDs and dates")
    add_dicom(batch)
    add_model(batch)
    batch.set_defaults(run=_batch, kind=kind)


def _batch(given: Namespace) -> str:
    from osteoglia.cli.progress import progress_bar
    from osteoglia.cohort.run import run_batch, summary

    with progress_bar() as watch:
        rows = run_batch(
            given.kind,
            given.source,
            given.output,
            workers=given.workers,
            scheduler=given.scheduler,
            timeout_seconds=given.timeout,
            pseudonymize=given.pseudonymize,
            dicom=given.dicom,
            model=given.model,
            device=given.device,
            watch=watch,
        )
    return summary(rows)
