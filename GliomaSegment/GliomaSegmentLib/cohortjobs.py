"""What the worker does for a case of `glioma batch`."""

from functools import partial
from pathlib import Path

from GliomaSegmentLib import jobs
from GliomaSegmentLib.exchange import Opened, Outline, Request, Settings
from osteoglia.cohort import glioma
from osteoglia.glioma import pipeline
from osteoglia.imaging.files import read_image, write_nifti
from osteoglia.mrml import cohorts, served
from osteoglia.tables import is_yes


def open_case(path: Path, device: str) -> tuple[Opened, Settings, cohorts.Link]:
    served.report("Reading the study")
    folder, item, model, given = cohorts.case_at(path, "glioma")
    settings = Settings(model, device, is_yes(given.get("trust_names", ""), "trust_names"))
    return jobs.offer(glioma.study_of(item, given), settings), settings, cohorts.Link.to(folder, glioma.CORRECTIONS)


def outline(request: Request, link: cohorts.Link) -> Outline:
    """The case's correction, or else the model's own outline."""
    folder, _, _, given = cohorts.case_at(Path(link.folder), "glioma")
    if not (mask := folder.edited(glioma.CORRECTIONS).get(pipeline.MASK) or given.get("mask")):
        return jobs.find(request)
    models = jobs.models_for(request.settings)
    prepared = jobs.prepared_for(request, models)
    tumour = pipeline.corrected(read_image(Path(mask), "mask", is_labels=True), prepared, models)
    return jobs.outline_of(tumour, prepared, models, is_edited=True)


def save_back(request: Request, drawn: Outline, link: cohorts.Link, reviewed: bool) -> cohorts.Link:
    analysis, item = jobs.analysis_of(request, drawn), cohorts.case_at(Path(link.folder), "glioma")[1]
    write = partial(write_nifti, image=analysis.tumour.labels) if drawn.is_edited or "mask" in item.settings else None
    settings = {"trust_names": "yes" if request.settings.trust_names else "no"}
    return cohorts.save_back(link, analysis.result.models, {pipeline.MASK: write}, settings, reviewed)
