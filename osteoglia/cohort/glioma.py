"""A glioma study in a cohort."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from osteoglia.cohort.item import Item
from osteoglia.cohort.pseudonyms import scrubbed
from osteoglia.cohort.task import Outcome, Task
from osteoglia.glioma import pipeline
from osteoglia.glioma.models import GliomaModels
from osteoglia.glioma.names import case_of, sequences_named
from osteoglia.glioma.regions import REGIONS, SEQUENCES
from osteoglia.glioma.study import Study, read_study, study_of_files
from osteoglia.imaging.files import SUFFIXES, is_mask_name
from osteoglia.outputs import RESULT
from osteoglia.pacs.findings import FILES
from osteoglia.tables import is_yes, words_in

PATHS = ("study", "path", *SEQUENCES, "mask")
SETTINGS = ("order", "trust_names")
COLUMNS = (
    *(f"{region}_ml" for region in REGIONS),
    *(f"{region}_{line}_mm" for region in REGIONS for line in ("longest", "perpendicular")),
    *("plane", "sequences", "slice_mm", "corrections"),
)
CORRECTIONS = (pipeline.MASK,)
OUTPUTS = (*FILES, pipeline.OVERVIEW, pipeline.MASK, RESULT)
Models = GliomaModels


def group(names: list[str]) -> dict[str, list[str]]:
    """A folder is one study, unless it has a sequence twice. Then the files are sorted by the rest of their names."""
    images = [name for name in names if name.lower().endswith(SUFFIXES)]
    kinds = [kind for kind in sequences_named(images) if kind]
    if kinds and len(set(kinds)) == len(kinds):
        return {"": images}
    cases = defaultdict(list)
    for name in images:
        if not is_mask_name(name):
            cases[case_of(name)].append(name)
    return dict(cases)


def study_of(item: Item, settings: dict[str, str]) -> Study:
    if len(item.files) > 1:
        return study_of_files(item.paths)
    study = item.files[0] if item.files else settings.get("study") or settings.get("path")
    given = {name: settings[name] for name in SEQUENCES if name in settings}
    return read_study(Path(study) if study else None, given, words_in(settings.get("order", "")))


def run(task: Task, models: GliomaModels, edited: dict[str, Path]) -> Outcome:
    settings, study = task.settings, study_of(task.item, task.settings)
    study = replace(study, scans={name: task.seen(scan) for name, scan in study.scans.items()})
    if task.batch.pseudonymize:
        study = replace(study, sources={name: scrubbed(source) for name, source in study.sources.items()})
    task.last_scan = study.scans[study.reference]
    mask = edited.get(pipeline.MASK) or (Path(settings["mask"]) if "mask" in settings else None)
    analysis = pipeline.analyse(study, models, mask, is_yes(settings.get("trust_names", ""), "trust_names"))
    dicom = task.batch.dicom and task.last_scan.series is not None
    pipeline.write_outputs(analysis, task.folder.path, list(edited), dicom)
    result = analysis.result
    values: dict[str, object] = {f"{region}_ml": ml for region, ml in result.volumes_ml.items()}
    for region, across in result.diameters.items():
        if across:
            lines = {"longest": across.longest_mm, "perpendicular": across.perpendicular_mm}
            values |= {f"{region}_{line}_mm": mm for line, mm in lines.items()} | {"plane": across.plane}
    values["sequences"] = " ".join(result.sequences)
    values["slice_mm"] = max(record.slice_mm for record in result.sequences.values())
    values["corrections"] = "mask" if result.corrected else ""
    return Outcome(values, result.needs_review, result.warnings)
