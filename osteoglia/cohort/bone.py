"""A CT study in a cohort."""

from collections.abc import Callable, Iterator
from pathlib import Path

from osteoglia.bone import pipeline
from osteoglia.bone.estimate import Options
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.models import BoneModels
from osteoglia.cohort.item import Item
from osteoglia.cohort.task import Outcome, Task
from osteoglia.errors import InputError
from osteoglia.imaging.files import SUFFIXES, is_mask_name
from osteoglia.imaging.scan import Scan
from osteoglia.imaging.series import series_in
from osteoglia.imaging.source import scans_among, scans_at
from osteoglia.outputs import RESULT
from osteoglia.pacs.findings import FILES
from osteoglia.tables import is_yes, number_in, words_in

PATHS = ("ct", "path", "image", "centres", "masks")
SETTINGS = ("age", "sex", "postmenopausal", "kvp", "series", "acquisition", "exclude", "include")
COLUMNS = (
    *("screening", "trabecular_hu", "vbmd_mg_cm3", "levels", "bmd_g_cm2", "t_score", "z_score", "dxa_category"),
    *(f"{level.lower()}_{name}" for name in ("hu", "bmd_g_cm2") for level in MEASURED),
    *("age", "sex", "kvp", "slice_mm", "contrast", "corrections", "basis"),
)
CORRECTIONS = (pipeline.CENTRES, pipeline.MASKS)
OUTPUTS = (*FILES, pipeline.REPORT, pipeline.OVERVIEW, *CORRECTIONS, RESULT)
Models = BoneModels


def group(names: list[str]) -> dict[str, list[str]]:
    return {name: [name] for name in names if name.lower().endswith(SUFFIXES) and not is_mask_name(name)}


def scans_of(item: Item, settings: dict[str, str], allowed: str | None = None) -> Iterator[Scan]:
    acquisition = number_in(settings.get("acquisition", ""), "acquisition")
    choice = settings.get("series"), None if acquisition is None else int(acquisition)
    if item.study_uid:
        return scans_among(series_in(item.paths), "CT", *choice, allowed)
    if not (path := next(filter(None, (*item.files, *map(settings.get, PATHS[:3]))), None)):
        raise InputError("The table gives no scan for this case. Fill in its path.", "missing")
    return scans_at(Path(path), "CT", *choice, allowed)


def options_of(settings: dict[str, str]) -> Options:
    sex = settings.get("sex", "").upper()
    return Options(
        number_in(settings.get("age", "").upper().removesuffix("Y"), "age"),
        {"FEMALE": "F", "MALE": "M", "": None, "O": None, "U": None, "UNKNOWN": None}.get(sex, sex),
        is_yes(settings.get("postmenopausal", ""), "postmenopausal"),
        number_in(settings.get("kvp", ""), "kvp"),
        *(words_in(settings.get(name, "")) for name in ("exclude", "include")),
    )


def _correction_files(settings: dict[str, str], edited: dict[str, Path]) -> dict[str, Path | None]:
    return {
        name: edited.get(file) or (Path(settings[name]) if name in settings else None)
        for name, file in zip(("centres", "masks"), CORRECTIONS, strict=True)
    }


def analysis_of(
    item: Item,
    settings: dict[str, str],
    models: BoneModels,
    edited: dict[str, Path],
    seen: Callable[[Scan], Scan] = lambda scan: scan,
) -> pipeline.Analysis:
    scans, files = map(seen, scans_of(item, settings, models.allowed)), _correction_files(settings, edited)
    return pipeline.first_usable(scans, models, options_of(settings), *files.values())


def run(task: Task, models: BoneModels, edited: dict[str, Path]) -> Outcome:
    options, files = options_of(task.settings), _correction_files(task.settings, edited)
    analysis = analysis_of(task.item, task.settings, models, edited, task.seen)
    task.last_scan = analysis.scan
    dicom = task.batch.dicom and analysis.scan.series is not None
    pipeline.write_outputs(analysis, task.folder.path, list(edited), dicom, task.reviewed)
    result = analysis.result
    screening, scan = result.screening, result.scan
    corrections = [name for name, path in files.items() if path]
    corrections += [f"{name}:{level}" for name in ("exclude", "include") for level in sorted(getattr(options, name))]
    values: dict[str, object] = {
        "screening": screening.category,
        "trabecular_hu": screening.trabecular_hu,
        "vbmd_mg_cm3": screening.vbmd_mg_cm3,
        "levels": " ".join(vertebra.level for vertebra in result.vertebrae if vertebra.included),
        "age": result.patient.age_years,
        "sex": result.patient.sex,
        "kvp": scan.kvp,
        "slice_mm": scan.slice_mm,
        "contrast": scan.contrast,
        "corrections": " ".join(corrections),
        "basis": result.bmd_basis,
    }
    if spine := result.spine:
        values |= {name: getattr(spine, name) for name in ("bmd_g_cm2", "t_score", "z_score")}
        values["dxa_category"] = spine.category
    for vertebra in result.vertebrae:
        if vertebra.included:
            level = vertebra.level.lower()
            values |= {f"{level}_hu": vertebra.trabecular_hu, f"{level}_bmd_g_cm2": vertebra.bmd_g_cm2}
    return Outcome(values, result.needs_review, result.warnings)
