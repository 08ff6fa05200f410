"""From a scan, its centres and its masks to the result."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from osteoglia.bone import interpret
from osteoglia.bone.exclusions import ALERTS, NOT_MEASURABLE, Examined, examine, exclusions
from osteoglia.bone.inputs import RegressorInputs
from osteoglia.bone.levels import measured_level
from osteoglia.bone.localize import Centres
from osteoglia.bone.memo import Memo, mask_key
from osteoglia.bone.models import BoneModels
from osteoglia.bone.protocol import MG_CM3_PER_HU, Correction, Phantom, blood_hu, volumetric
from osteoglia.bone.result import Exclusion, Patient, Result, ScanRecord, Vertebra
from osteoglia.bone.segment import framed, level_masks
from osteoglia.bone.specimen import Specimen
from osteoglia.errors import InputError
from osteoglia.imaging.header import Header
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan
from osteoglia.imaging.series import MAX_SLICE_MM, altered
from osteoglia.models.model import Model

KVP_RANGE = min(MG_CM3_PER_HU), max(MG_CM3_PER_HU)


@dataclass(frozen=True)
class Options:
    """What the user knows. It takes the place of what the header says."""

    age: float | None = None
    sex: str | None = None
    postmenopausal: bool = False
    kvp: float | None = None
    exclude: Collection[str] = ()
    include: Collection[str] = ()
    """Levels to count although a rule leaves them out. One that cannot be measured stays out."""

    def __post_init__(self) -> None:
        if self.age is not None and not 0 <= self.age <= 120:
            raise InputError(f"An age of {self.age:g} is not possible. Give it in years, from 0 to 120.")
        if self.sex not in (None, "F", "M"):
            raise InputError(f"The sex {self.sex!r} has no reference range. Give F or M, or leave it out.")
        object.__setattr__(self, "exclude", frozenset(map(measured_level, self.exclude)))
        object.__setattr__(self, "include", frozenset(map(measured_level, self.include)))
        if both := sorted(set(self.exclude) & set(self.include)):
            raise InputError(f"{both[0]} is both excluded and included. Choose one.")


def estimate(
    scan: Scan, centres: Centres, masks: Image, models: BoneModels, options: Options, memo: Memo | None = None
) -> Result:
    header = scan.header
    patient = Patient(
        header.age_years if options.age is None else options.age, options.sex or header.sex, options.postmenopausal
    )
    kvp = header.kvp if options.kvp is None else options.kvp
    if patient.postmenopausal and patient.sex == "M":
        raise InputError("The patient is male and marked postmenopausal. Correct --sex, or drop --postmenopausal.")
    if kvp is not None and not KVP_RANGE[0] <= kvp <= KVP_RANGE[1]:
        raise InputError(
            f"{kvp:g} kVp is outside the {KVP_RANGE[0]} to {KVP_RANGE[1]} that can be corrected. Check --kvp."
        )

    if header.alteration not in (None, models.allowed):
        raise altered(header.alteration)

    memo, record = memo or Memo(), models.regressor.card.training
    phantom = models.phantom if header.alteration == models.allowed else None
    correction, examined = examine_all(scan.image, centres, masks, kvp, memo, phantom)
    points = centres.points_mm
    left_out = exclusions(examined, options.exclude, np.abs(scan.image.affine[2, :3]).max())
    measurable = [level for level in points if level not in left_out or left_out[level].code not in NOT_MEASURABLE]
    specimens = {level: examined[level].specimen for level in measurable}
    bmd = {level: memo.get(own, regress, [own], models.regressor)[0] for level, own in specimens.items()}
    alerts = [f"{level}: {why.reason}." for level, why in left_out.items() if why.code in ALERTS]
    overruled = {level: left_out.pop(level) for level in measurable if level in left_out and level in options.include}
    scored = patient if len(points) - len(left_out) >= 2 else None
    vertebrae = [
        replace(
            _vertebra(level, centres, examined[level], bmd.get(level), left_out.get(level), scored, phantom),
            overruled=overruled.get(level),
        )
        for level in points
    ]

    screening = interpret.screen(vertebrae, patient, bool(alerts), phantom)
    spine = interpret.spine(
        vertebrae, screening, patient, scan.slice_mm, bool(alerts), record["basis"], record["t_score_95"]
    )

    to_review = [*alerts, *centres.doubts]
    to_review += [
        f"{v} is left out: {why.reason}." for v, why in left_out.items() if why.code not in (*ALERTS, "cut", "user")
    ]
    to_review += [f"{v} is included by the user, against a finding: {why.reason}." for v, why in overruled.items()]
    if spine and spine.note and spine.note in (interpret.CONTRADICTION, interpret.IMPLAUSIBLE):
        to_review.append(spine.note)
    if scan.slice_mm > MAX_SLICE_MM:
        to_review.append(f"Slices of {scan.slice_mm:g} mm mix the endplates into the marrow, and can hide a fracture.")
    if record.get("is_better") is False:
        to_review.append("This site model was no better than the one before it. Do not rely on its g/cm2.")
    if not screening.levels:
        to_review.append("No vertebra can be measured.")
    notes = [f"{v} is left out: {why.reason}." for v, why in left_out.items() if why.code in ("cut", "user")]
    notes += [f"{v} cannot be included: it cannot be measured." for v in sorted(options.include) if v not in bmd]
    notes += _unknowns(patient, kvp, correction)
    notes += _unlike_calibration(header, kvp, models)
    notes += models.notes
    return Result(
        needs_review=bool(to_review),
        alerts=alerts,
        warnings=[*to_review, *notes, *scan.notes],
        screening=screening,
        vertebrae=vertebrae,
        spine=spine,
        bmd_basis=record["basis"],
        patient=patient,
        scan=_scan_record(scan, kvp, correction),
        models=models.ids,
        device=models.device,
    )


def examine_all(
    image: Image, centres: Centres, masks: Image, kvp: float | None, memo: Memo, phantom: Phantom | None = None
) -> tuple[Correction, dict[str, Examined]]:
    """Each level is examined with its own mask alone, so only one whose centre or mask has changed is done again."""
    volume = memo.get(centres.posture, image.turned, centres.posture).volume
    points = {level: point * centres.posture for level, point in centres.points_mm.items()}
    correction = Correction.of(
        kvp, memo.get(np.array(list(points.values())).tobytes(), blood_hu, volume, points.values()), phantom
    )
    own, nothing = level_masks(masks), Image(np.zeros((1, 1, 1), np.uint8), image.affine, is_labels=True)
    examined = {}
    for level, point in points.items():
        mask = own.get(level, nothing)
        key = tuple(point), mask_key(mask), correction.kvp_factor, correction.contrast_hu, correction.offset_hu
        examined[level] = memo.get(key, _examine, image, mask, point, centres.posture, correction, memo)
    return correction, examined


def _examine(
    image: Image, mask: Image, point: np.ndarray, posture: tuple[int, ...], correction: Correction, memo: Memo
) -> Examined:
    scan = memo.get(posture, image.turned, posture).volume
    return examine(scan, framed(mask, image).turned(posture).volume, point, correction, memo)


def regress(specimens: list[Specimen], model: Model) -> list[float]:
    """The ensemble's mean for each vertebra, in g/cm2."""
    if not specimens:
        return []
    inputs = RegressorInputs(**model.card.preprocessing)
    mosaics = np.stack([inputs.mosaic(specimen) for specimen in specimens])
    mean = model.run_each(tuple(model.card.networks), mosaics)[..., 0].mean(0)
    line = model.card.training.get("line", {"slope": 1, "offset": 0})
    return (line["slope"] * mean + line["offset"]).tolist()


def _vertebra(
    level: str,
    centres: Centres,
    examined: Examined,
    bmd: float | None,
    why: Exclusion | None,
    scored: Patient | None,
    phantom: Phantom | None,
) -> Vertebra:
    t, z = interpret.scores(round(bmd, 3), [level], scored) if scored and bmd is not None and not why else (None, None)
    corrected = None if bmd is None else examined.corrected_hu
    return Vertebra(
        level=level,
        centre_lps_mm=centres.points_mm[level].tolist(),
        confidence=centres.confidence.get(level),
        trabecular_hu=_rounded(examined.measured_hu, 1),
        corrected_hu=_rounded(corrected, 1),
        vbmd_mg_cm3=None if corrected is None else volumetric(corrected, phantom),
        bmd_g_cm2=_rounded(bmd, 3),
        area_cm2=round(examined.specimen.area_cm2, 2),
        t_score=t,
        z_score=z,
        included=why is None,
        exclusion=why,
    )


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def _unknowns(patient: Patient, kvp: float | None, correction: Correction) -> list[str]:
    messages = {
        "The age is unknown: the screening result holds for adults only.": patient.age_years,
        "The sex is unknown, so there is no Z-score.": patient.sex,
        "The kVp is unknown, so HU are not corrected for it and hold only if it was 120.": kvp,
        "The great vessels are not in view, so HU are not corrected for contrast.": correction.blood_hu,
    }
    return [message for message, value in messages.items() if value is None]


def _unlike_calibration(header: Header, kvp: float | None, models: BoneModels) -> list[str]:
    record, phantom = models.regressor.card.training, models.phantom
    known = {"DXA": (record.get("scanners"), record.get("kvps"))}
    if phantom and phantom.alteration != header.alteration:
        return [f"The kind of series differs from the phantom's ({phantom.alteration}), so the phantom is not used."]
    if phantom:
        known["phantom"] = [phantom.scanner] * bool(phantom.scanner), [phantom.kvp]
    return [
        f"The {what} {'is unknown, and may differ' if own is None else 'differs'} from that of the {source} "
        f"calibration ({', '.join(str(value).removesuffix('.0') for value in values)}), which may not hold here."
        for source, both in known.items()
        for what, own, values in zip(("scanner", "kVp"), (header.scanner, kvp), both, strict=True)
        if values and own not in values
    ]


def _scan_record(scan: Scan, kvp: float | None, correction: Correction) -> ScanRecord:
    header = scan.header
    return ScanRecord(
        study_date=header.study_date.isoformat() if header.study_date else None,
        study_uid=header.study_uid,
        series_uid=header.series_uid,
        series_number=header.series_number,
        acquisition=header.acquisition,
        slice_mm=scan.slice_mm,
        kvp=kvp,
        kvp_factor=correction.kvp_factor,
        blood_hu=correction.blood_hu,
        contrast=None if correction.blood_hu is None else correction.contrast_hu > 0,
        contrast_correction_hu=correction.contrast_hu,
    )
