"""The whole job: a CT on disk to a result, and a result to its files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from osteoglia.bone import corrections
from osteoglia.bone.estimate import Options, estimate
from osteoglia.bone.exclusions import CUT, NO_BODY
from osteoglia.bone.findings import findings_of, for_export
from osteoglia.bone.localize import Centres, localize
from osteoglia.bone.memo import Memo
from osteoglia.bone.models import BoneModels
from osteoglia.bone.report import wording
from osteoglia.bone.report.page import write_report
from osteoglia.bone.report.pictures import draw_views
from osteoglia.bone.result import Result
from osteoglia.bone.segment import segment
from osteoglia.drawing import under_text
from osteoglia.errors import InputError
from osteoglia.imaging.hounsfield import check_hounsfield
from osteoglia.imaging.image import Image
from osteoglia.imaging.markups import write_points
from osteoglia.imaging.scan import Scan
from osteoglia.imaging.source import scans_at
from osteoglia.outputs import RESULT, digest, kept_corrections, staged
from osteoglia.pacs import findings as pacs
from osteoglia.threads import one_matrix_thread

REPORT, OVERVIEW = "report.pdf", "overview.png"
CENTRES, MASKS = "centres.mrk.json", "vertebrae.seg.nrrd"
NO_SPINE = "No lumbar spine (L1-L4) was found. Give a CT that shows it, or place its centres by hand (--centres)."


@dataclass(frozen=True, eq=False)
class Analysis:
    scan: Scan
    centres: Centres
    masks: Image
    result: Result
    was_corrected: bool = False


def estimate_bone_density(
    ct: Path | str,
    output: Path | str | None = None,
    options: Options | None = None,
    *,
    series: str | int | None = None,
    acquisition: int | None = None,
    centres: Path | str | None = None,
    masks: Path | str | None = None,
    dicom: bool = False,
    reviewed: bool = False,
    models: BoneModels | None = None,
) -> Result:
    """What `osteoglia bone estimate` does. With no `output`, nothing is written. Bad input raises InputError."""
    centres_file, masks_file = (None if path is None else Path(path) for path in (centres, masks))
    kept = [] if output is None else files_to_keep(Path(output), Path(ct), centres_file, masks_file)
    models = models or BoneModels()
    scans = scans_at(Path(ct), "CT", None if series is None else str(series), acquisition, models.allowed)
    with one_matrix_thread():
        analysis = first_usable(scans, models, options or Options(), centres_file, masks_file)
        if output is not None:
            write_outputs(analysis, Path(output), kept, dicom, reviewed)
    return analysis.result


def analyse(
    scan: Scan, models: BoneModels, options: Options, centres_file: Path | None = None, masks_file: Path | None = None
) -> Analysis:
    check_hounsfield(scan)
    centres = localize(scan.image, models.localizer)
    if centres_file:
        centres = corrections.placed(corrections.read_centres(centres_file), centres, scan.image)
    if masks_file:
        masks = corrections.read_masks(masks_file, scan.image)
        centres = corrections.centres_for(masks, centres, were_placed=centres_file is not None)
    elif centres.points_mm:
        masks = segment(scan.image, centres, models.segmenter)
    else:
        raise InputError(NO_SPINE, "no_spine")
    return conclude(scan, centres, masks, models, options, centres_file is not None, masks_file is not None)


def conclude(
    scan: Scan,
    centres: Centres,
    masks: Image,
    models: BoneModels,
    options: Options,
    were_placed: bool,
    were_drawn: bool,
    memo: Memo | None = None,
) -> Analysis:
    """The estimate, with a word on which of the centres and the masks a person gave."""
    result = estimate(scan, centres, masks, models, options, memo)
    if given := [name for name, by_hand in (("centres", were_placed), ("masks", were_drawn)) if by_hand]:
        result = replace(result, warnings=[*result.warnings, f"The {' and '.join(given)} were given by the user."])
    elif all(vertebra.exclusion == NO_BODY for vertebra in result.vertebrae):
        raise InputError(NO_SPINE, "no_spine")
    return Analysis(scan, centres, masks, result, bool(given))


def first_usable(
    scans: Iterator[Scan], models: BoneModels, options: Options, centres_file: Path | None, masks_file: Path | None
) -> Analysis:
    """A study's best series may be of the chest or the head, with the abdomen in the next."""
    glimpses, refusals = [], []
    for scan in scans:
        try:
            analysis = analyse(scan, models, options, centres_file, masks_file)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        if any(vertebra.exclusion != CUT for vertebra in analysis.result.vertebrae):
            return analysis
        glimpses.append(analysis)
    if not glimpses:
        raise min(refusals, key=lambda refusal: refusal.code == "no_spine")
    return glimpses[0]


def write_outputs(
    analysis: Analysis, folder: Path, kept: list[str], dicom: bool = False, reviewed: bool = False
) -> None:
    """Write every file but those named in `kept`. Without `reviewed`, DICOM has no category for a doubtful case."""
    scan, centres, result = analysis.scan, analysis.centres, analysis.result
    if dicom:
        pacs.check_source(scan)
    with staged(folder, last=RESULT, outdated=pacs.FILES) as staging:
        if CENTRES not in kept:
            write_points(staging / CENTRES, centres.points_mm)
        if MASKS not in kept:
            corrections.write_masks(staging / MASKS, analysis.masks, scan.image, list(centres.points_mm))
        digests = {path.name: digest(path) for path in sorted(staging.iterdir())}
        views = draw_views(scan.image, centres, analysis.masks)
        under_text(views, wording.summary(result), len(result.alerts) + 1).save(staging / OVERVIEW, compress_level=1)
        if dicom:
            from osteoglia.pacs.write import write_dicom  # Its libraries take a second to import.

            exported = for_export(result, reviewed)
            write_report(staging / REPORT, exported, views, scan.header.patient_id)
            findings = findings_of(exported, analysis.was_corrected)
            write_dicom(staging, scan, analysis.masks, findings, (staging / REPORT).read_bytes())
        write_report(staging / REPORT, result, views, scan.header.patient_id)
        (staging / RESULT).write_text(result.to_json(generated_sha256=digests), encoding="utf-8")


def files_to_keep(
    folder: Path, ct: Path, centres_file: Path | None = None, masks_file: Path | None = None
) -> list[str]:
    given = {CENTRES: ("--centres", centres_file), MASKS: ("--masks", masks_file)}
    return kept_corrections(folder, (RESULT, REPORT, OVERVIEW, CENTRES, MASKS), [ct], given)
