"""The whole job: a study on disk to a result, and a result to its files."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from osteoglia.errors import InputError
from osteoglia.glioma.findings import findings_of
from osteoglia.glioma.models import GliomaModels
from osteoglia.glioma.overview import overview
from osteoglia.glioma.prepare import Prepared, prepare
from osteoglia.glioma.regions import ENHANCING, TITLES
from osteoglia.glioma.result import Result
from osteoglia.glioma.review import result_of
from osteoglia.glioma.segment import Tumour, regions_for, segment
from osteoglia.glioma.study import Study, read_study
from osteoglia.imaging.files import read_image, write_nifti
from osteoglia.imaging.frames import same_grid
from osteoglia.imaging.image import Image
from osteoglia.outputs import RESULT, digest, kept_corrections, staged
from osteoglia.pacs import findings as pacs
from osteoglia.threads import one_matrix_thread

MASK, OVERVIEW = "tumour.nii.gz", "overview.png"


@dataclass(frozen=True, eq=False)
class Analysis:
    prepared: Prepared
    tumour: Tumour
    result: Result


def segment_glioma(
    study: Path | str | None = None,
    output: Path | str | None = None,
    *,
    t1: Path | str | None = None,
    t1c: Path | str | None = None,
    t2: Path | str | None = None,
    flair: Path | str | None = None,
    order: Sequence[str] = (),
    mask: Path | str | None = None,
    trust_names: bool = False,
    dicom: bool = False,
    models: GliomaModels | None = None,
) -> Result:
    """What `osteoglia glioma segment` does. With no `output`, nothing is written. Bad input raises InputError."""
    given = {name: path for name, path in {"t1": t1, "t1c": t1c, "t2": t2, "flair": flair}.items() if path is not None}
    folder, mask_file = (None if path is None else Path(path) for path in (study, mask))
    inputs = [Path(str(path)) for path in (study, *given.values()) if path is not None]
    kept = [] if output is None else files_to_keep(Path(output), inputs, mask_file)
    with one_matrix_thread():
        analysis = analyse(read_study(folder, given, order), models or GliomaModels(), mask_file, trust_names)
        if output is not None:
            write_outputs(analysis, Path(output), kept, dicom)
    return analysis.result


def analyse(study: Study, models: GliomaModels, mask_file: Path | None = None, trust_names: bool = False) -> Analysis:
    prepared = prepare(study, models.head, trust_names)
    if mask_file:
        tumour = corrected(read_image(mask_file, "mask", is_labels=True), prepared, models)
    else:
        tumour = segment(prepared, models.tumour)
    return Analysis(prepared, tumour, result_of(prepared, tumour, models, corrected=mask_file is not None))


def corrected(labels: Image, prepared: Prepared, models: GliomaModels) -> Tumour:
    """A user's mask, which has the labels that we write."""
    grid = prepared.grid
    if not np.isin(np.unique(labels.voxels[labels.voxels != 0]), range(ENHANCING + 1)).all():
        raise InputError(
            "The mask has labels other than 1 (necrosis), 2 (oedema) and 3 (enhancing). Relabel it.", "bad_correction"
        )
    labels = Image(labels.voxels.astype(np.uint8), labels.affine, is_labels=True)
    if not same_grid(labels, grid):
        own_ml = np.count_nonzero(labels.voxels) * labels.voxel_ml
        labels = labels.resampled(grid.affine, grid.size, 0)
        if np.count_nonzero(labels.voxels) * labels.voxel_ml < 0.7 * own_ml:
            raise InputError(
                f"The mask does not lie on the {TITLES[prepared.reference]}. Give this study's mask.", "bad_correction"
            )
    return Tumour(Image(labels.voxels, grid.affine, is_labels=True), regions_for(prepared.images, models.tumour))


def files_to_keep(folder: Path, inputs: Sequence[Path], mask_file: Path | None = None) -> list[str]:
    return kept_corrections(folder, (RESULT, OVERVIEW, MASK), inputs, {MASK: ("--mask", mask_file)})


def write_outputs(analysis: Analysis, folder: Path, kept: Sequence[str] = (), dicom: bool = False) -> None:
    """Write every file but those named in `kept`."""
    scan = analysis.prepared.study.scans[analysis.prepared.reference]
    if dicom:
        pacs.check_source(scan)
    with staged(folder, last=RESULT, outdated=pacs.FILES) as staging:
        if MASK not in kept:
            write_nifti(staging / MASK, analysis.tumour.labels)
        digests = {path.name: digest(path) for path in staging.iterdir()}
        picture = overview(analysis.prepared, analysis.tumour, analysis.result)
        picture.save(staging / OVERVIEW, compress_level=1)
        if dicom:
            from osteoglia.pacs.write import write_dicom  # Its libraries take a second to import.

            picture.save(pdf := io.BytesIO(), "PDF", resolution=120, quality=95)
            findings = findings_of(analysis.tumour, analysis.result)
            write_dicom(staging, scan, analysis.tumour.labels, findings, pdf.getvalue())
        (staging / RESULT).write_text(analysis.result.to_json(generated_sha256=digests), encoding="utf-8")
