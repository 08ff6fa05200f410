"""A glioma result, for the PACS."""

import numpy as np

from osteoglia.glioma.regions import COLOURS, ENHANCING, NECROSIS, OEDEMA, REGION_TITLES
from osteoglia.glioma.result import SCOPE, Result
from osteoglia.glioma.segment import Tumour
from osteoglia.pacs.findings import Findings, Group, Part, Quantity

ALTERED = ("49755003", "SCT", "Morphologically Altered Structure")
VOLUME = ("118565006", "SCT", "Volume")
LONG_AXIS, SHORT_AXIS = ("103339001", "SCT", "Long axis"), ("103340004", "SCT", "Short axis")
PARTS = {
    NECROSIS: ("Necrosis or non-enhancing core", ("6574001", "SCT", "Necrosis"), COLOURS["core"]),
    OEDEMA: ("Oedema", ("79654002", "SCT", "Edema"), COLOURS["whole"]),
    ENHANCING: ("Enhancing tumour", ("C113842", "NCIt", "Enhancing Lesion"), COLOURS["enhancing"]),
}
WHOLE_ONLY = {OEDEMA: ("Whole tumour", ("86049000", "SCT", "Neoplasm, Primary"), COLOURS["whole"])}


def findings_of(tumour: Tumour, result: Result) -> Findings:
    counts = np.bincount(tumour.labels.voxels[tumour.labels.voxels != 0], minlength=ENHANCING + 1)
    parts = [
        Part(
            label,
            title,
            ALTERED,
            kind,
            colour,
            [Quantity(VOLUME, round(counts[label] * tumour.labels.voxel_ml, 2), "ml")],
        )
        for label, (title, kind, colour) in (PARTS | (WHOLE_ONLY if tumour.regions == ("whole",) else {})).items()
    ]
    groups = []
    for region in tumour.regions:
        quantities = [Quantity(VOLUME, result.volumes_ml[region] or 0, "ml")]
        if across := result.diameters[region]:
            quantities += [
                Quantity(LONG_AXIS, across.longest_mm, "mm"),
                Quantity(SHORT_AXIS, across.perpendicular_mm, "mm"),
            ]
        groups.append(Group(REGION_TITLES[region], quantities))
    remarks = [*["This result needs review."] * result.needs_review, *result.warnings, SCOPE]
    procedure = ("25056-3", "LN", "MRI unspecified body region")
    return Findings("Glioma volumes", procedure, parts, groups, remarks, result.models, result.corrected)
