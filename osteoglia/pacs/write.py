"""A segmentation, a TID 1500 measurement report and an encapsulated PDF."""

import logging
import warnings
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian

from osteoglia import __version__
from osteoglia.errors import InputError
from osteoglia.imaging.dicom import DicomFile
from osteoglia.imaging.image import Image
from osteoglia.imaging.scan import Scan
from osteoglia.outputs import USE
from osteoglia.pacs.findings import DOCUMENT, MEASUREMENTS, SCHEME, SEGMENTATION, Findings, Group, Part, Quantity

NAME = "OsteoGlia"
DEVICE_UID = "2.25.171308520348911652306197214588934170493"
FIRST_SERIES_NUMBER = 9901
MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
"""Anonymisers drop these, and every new object must have them."""


def write_dicom(folder: Path, scan: Scan, labels: Image, findings: Findings, pdf: bytes) -> None:
    """An empty label map gives no segmentation."""
    assert scan.series is not None
    # Their warnings quote the values of tags, and so the patient's name.
    for library in ("highdicom", "pydicom"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        sources, planes = _sources(scan.series.files, scan.image, labels)
        parts = [part for part in findings.parts if part.label in planes]
        segmentation = _segmentation(sources, planes, parts, findings) if parts else None
        objects = {
            SEGMENTATION: segmentation,
            MEASUREMENTS: _report(sources, segmentation, parts, findings),
            DOCUMENT: _document(sources[0], findings, pdf),
        }
        for name, dataset in objects.items():
            if dataset is not None:
                # The source's names were decoded as it was read, so they must not be copied back as bytes.
                dataset.decode()
                dataset.SpecificCharacterSet = "ISO_IR 192"
                dataset.save_as(folder / name, enforce_file_format=True)


def _sources(files: Sequence[DicomFile], scan: Image, labels: Image) -> tuple[list[Dataset], np.ndarray]:
    """The images that the labels lie on, and the labels in each of their frames."""
    corner = [side.start for side in scan.box_for(labels)[::-1]]
    places = {file: round((np.linalg.inv(scan.affine) @ [*file.position_mm, 1])[2]) - corner[2] for file in files}
    if files[0].size[2] > 1 or (files[0].frame is not None and len({file.path for file in files}) > 1):
        raise InputError("Results cannot refer to this kind of multi-frame series. Export it as single slices.")
    if files[0].frame is None:
        holding = {k: file for file, k in places.items() if 0 <= k < len(labels.voxels) and labels.voxels[k].any()}
        span = range(min(holding), max(holding) + 1) if holding else [places[files[0]]]
        files = list({k: file for file, k in places.items() if k in span}.values())
    sources = [_read(path) for path in dict.fromkeys(file.path for file in files)]
    planes = np.zeros((max(int(sources[0].get("NumberOfFrames", 1)), len(files)), *scan.voxels.shape[1:]), np.uint8)
    rows, columns = (slice(corner[a], corner[a] + labels.size[a]) for a in (1, 0))
    for number, file in enumerate(files):
        if 0 <= places[file] < len(labels.voxels):
            planes[number if file.frame is None else file.frame, rows, columns] = labels.voxels[places[file]]
    return sources, planes


def _read(path: Path) -> Dataset:
    source = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    source.decode()
    for keyword in MAY_BE_EMPTY:
        source.setdefault(keyword, "")
    if source.PatientSex not in ("F", "M", "O"):
        source.PatientSex = ""
    needed = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID")
    if lacking := [keyword for keyword in needed if not source.get(keyword)]:
        raise InputError(f"The scan has no {lacking[0]}, so results cannot be filed with it. Export it again.")
    return source


def _identity(number: int, description: str) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "sop_instance_uid": hd.UID(),
        "series_number": FIRST_SERIES_NUMBER + number,
        "series_description": f"{NAME} {description}, research use, unverified",
        "instance_number": 1,
        "manufacturer": NAME,
    }


def _segmentation(sources: list[Dataset], planes: np.ndarray, parts: list[Part], findings: Findings) -> Dataset:
    algorithm = hd.AlgorithmIdentificationSequence(
        NAME, codes.DCM.ArtificialIntelligence, __version__, parameters=findings.models
    )
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            part.title,
            hd.sr.CodedConcept(*part.category),
            hd.sr.CodedConcept(*part.kind),
            "SEMIAUTOMATIC" if findings.was_corrected else "AUTOMATIC",
            algorithm,
            display_color=hd.color.CIELabColor.from_rgb(*part.colour),
        )
        for number, part in enumerate(parts, 1)
    ]
    numbers = np.zeros(256, np.uint8)
    numbers[[part.label for part in parts]] = range(1, len(parts) + 1)
    for source in sources:
        if "SharedFunctionalGroupsSequence" not in source and not source.get("SliceThickness"):
            source.SliceThickness = 1
    return hd.seg.Segmentation(
        sources,
        numbers[planes],
        "BINARY",
        descriptions,
        manufacturer_model_name=NAME,
        software_versions=__version__,
        device_serial_number="0",
        content_label="UNVERIFIED",
        content_description=USE,
        **_identity(0, "masks"),
    )


def _report(sources: list[Dataset], segmentation: Dataset | None, parts: list[Part], findings: Findings) -> Dataset:
    groups: list[Any] = [_part_group(number, part, sources, segmentation) for number, part in enumerate(parts, 1)]
    groups += map(_plain_group, findings.groups)
    for remark in (USE, *findings.remarks):
        comment = hd.sr.TextContentItem(codes.DCM.Comment, remark, relationship_type="CONTAINS")
        groups[-1][0].ContentSequence.append(comment)
    device = hd.sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, NAME)
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)),
        hd.sr.CodedConcept(*findings.procedure),
        groups,
    )
    scheme = hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, f"{NAME} concepts")
    report = hd.sr.Comprehensive3DSR(
        [*sources, segmentation] if segmentation else sources,
        content[0],
        is_complete=True,
        is_final=False,
        is_verified=False,
        **_identity(1, "measurements"),
    )
    report.CodingSchemeIdentificationSequence = [scheme]
    return report


def _part_group(number: int, part: Part, sources: list[Dataset], segmentation: Any) -> Any:
    segment = hd.sr.ReferencedSegment(
        segmentation.SOPClassUID,
        segmentation.SOPInstanceUID,
        number,
        source_series=hd.sr.SourceSeriesForSegmentation(sources[0].SeriesInstanceUID),
    )
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(hd.UID(), part.title),
        referenced_segment=segment,
        finding_type=hd.sr.CodedConcept(*part.kind),
        measurements=list(map(_measurement, part.quantities)),
    )


def _plain_group(group: Group) -> Any:
    return hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(hd.UID(), group.title),
        measurements=list(map(_measurement, group.quantities)),
        qualitative_evaluations=[
            hd.sr.QualitativeEvaluation(hd.sr.CodedConcept(*name), hd.sr.CodedConcept(*value))
            for name, value in group.verdicts
        ],
    )


def _measurement(quantity: Quantity) -> Any:
    unit = hd.sr.CodedConcept(quantity.unit, "UCUM", {"1": "no units"}.get(quantity.unit, quantity.unit))
    return hd.sr.Measurement(hd.sr.CodedConcept(*quantity.name), quantity.value, unit)


def _document(source: Dataset, findings: Findings, pdf: bytes) -> Dataset:
    document = hd.SOPClass(
        source.StudyInstanceUID,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **_identity(2, "report"),
    )
    document.copy_patient_and_study_information(source)
    now = datetime.now()
    document.update(
        {
            "ConversionType": "WSD",
            "ContentDate": f"{now:%Y%m%d}",
            "ContentTime": f"{now:%H%M%S}",
            "AcquisitionDateTime": "",
            "BurnedInAnnotation": "YES",
            "DocumentTitle": f"{findings.title}. {USE}",
            "ConceptNameCodeSequence": [],
            "VerificationFlag": "UNVERIFIED",
            "MIMETypeOfEncapsulatedDocument": "application/pdf",
            "EncapsulatedDocumentLength": len(pdf),
            "EncapsulatedDocument": pdf + b"\0" * (len(pdf) % 2),
        }
    )
    return document
