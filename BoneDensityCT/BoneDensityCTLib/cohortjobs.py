"""What the worker does for a case of `bone batch`."""

from functools import partial
from pathlib import Path

from BoneDensityCTLib import jobs
from BoneDensityCTLib.exchange import Reopened, Request, Settings
from osteoglia.bone import corrections, pipeline
from osteoglia.bone.segment import level_masks
from osteoglia.cohort import bone
from osteoglia.imaging.markups import write_points
from osteoglia.mrml import cohorts, served
from osteoglia.mrml.messages import Voxels

COLUMNS = {pipeline.CENTRES: "centres", pipeline.MASKS: "masks"}


def open_case(path: Path, device: str) -> Reopened:
    served.report("Reading the scan")
    folder, item, model, given = cohorts.case_at(path, "bone")
    settings, edited = _settings(given, model, device), folder.edited(bone.CORRECTIONS)
    centres, masks = (edited.get(file) or (Path(given[key]) if key in given else None) for file, key in COLUMNS.items())
    scan = jobs.best_scan(partial(bone.scans_of, item, given), settings, centres, masks)
    drawn = level_masks(corrections.read_masks(masks, scan.image)) if masks else {}
    return Reopened(
        jobs.offer(scan),
        settings,
        corrections.read_centres(centres) if centres else {},
        {level: Voxels(mask.voxels, mask.affine) for level, mask in drawn.items()},
        cohorts.Link.to(folder, bone.CORRECTIONS),
    )


def save_back(request: Request, link: cohorts.Link, reviewed: bool) -> cohorts.Link:
    analysis, table = jobs.analysis_of(request), cohorts.case_at(Path(link.folder), "bone")[1].settings
    points, header = analysis.centres.points_mm, request.facts.header
    write_masks = partial(corrections.write_masks, masks=analysis.masks, scan=analysis.scan.image, levels=list(points))
    # A correction that the table names would come back if ours were left out.
    are_placed, are_drawn = request.placed_mm is not None or "centres" in table, request.edited or "masks" in table
    writers = {
        pipeline.CENTRES: partial(write_points, points_mm=points) if are_placed else None,
        pipeline.MASKS: write_masks if are_drawn else None,
    }
    before = _cells(_settings(table, None, ""))
    settings = {name: cell for name, cell in _cells(request.settings).items() if cell != before[name]}
    # The corrections are for this series. Its number names nobody, as its UID would in a pseudonymized batch.
    series = {"series": header.series_number, "acquisition": header.acquisition}
    settings |= {name: str(number) for name, number in series.items() if number is not None and name not in table}
    return cohorts.save_back(link, analysis.result.models, writers, settings, reviewed)


def _settings(cells: dict[str, str], model: str | None, device: str) -> Settings:
    own = bone.options_of(cells)
    exclude, include = tuple(sorted(own.exclude)), tuple(sorted(own.include))
    return Settings(own.age, own.sex, own.postmenopausal, own.kvp, exclude, include, model, device)


def _cells(settings: Settings) -> dict[str, str]:
    return {
        "age": "" if settings.age is None else str(settings.age),
        "sex": settings.sex or "",
        "postmenopausal": "yes" if settings.postmenopausal else "no",
        "kvp": "" if settings.kvp is None else str(settings.kvp),
        "exclude": " ".join(settings.exclude),
        "include": " ".join(settings.include),
    }
