"""The one-page PDF."""

from pathlib import Path

from PIL import Image as Pil
from reportlab import rl_config
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfgen.canvas import Canvas

from osteoglia import __version__
from osteoglia.bone.levels import MEASURED
from osteoglia.bone.report import wording
from osteoglia.bone.report.chart import BAND, INK, charts, draw_chart
from osteoglia.bone.result import Result
from osteoglia.outputs import USE

LEFT, WIDTH, TOP, BOTTOM = 40, A4[0] - 80, A4[1] - 34, 40
CHART_HEIGHT = 118
COLUMNS = {
    "Level": 4,
    "Measured HU": 90,
    "Corrected HU": 150,
    "mg/cm3": 192,
    "Est. g/cm2": 242,
    "Est. T": 276,
    "Est. Z": 310,
}

rl_config.useA85 = False  # Its encoder is pure Python, and would take longer than the networks.


class Page:
    """A canvas that is filled from the top down."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.y = canvas, TOP

    def text(self, text: str, size: float = 9, bold: bool = False, colour: colors.Color = colors.black) -> None:
        font = "Helvetica-Bold" if bold else "Helvetica"
        self.canvas.setFont(font, size)
        self.canvas.setFillColor(colour)
        for line in simpleSplit(wording.typeset(text), font, size, WIDTH):
            self.y -= size * 1.28
            self.canvas.drawString(LEFT, self.y, line)

    def rule(self) -> None:
        self.canvas.setStrokeColor(colors.lightgrey)
        self.canvas.setLineWidth(0.6)
        self.canvas.line(LEFT, self.y - 7, LEFT + WIDTH, self.y - 7)
        self.y -= 10

    def picture(self, picture: Pil.Image, most_height: float) -> None:
        scale = min(WIDTH / picture.width, most_height / picture.height)
        width, height = picture.width * scale, picture.height * scale
        self.y -= height
        self.canvas.drawImage(ImageReader(picture), LEFT + (WIDTH - width) / 2, self.y, width, height)


def write_report(path: Path, result: Result, views: Pil.Image, patient_id: str | None) -> None:
    canvas = Canvas(str(path), A4)
    canvas.setTitle("Bone density from CT")
    canvas.setAuthor(f"OsteoGlia {__version__}")
    page = Page(canvas)
    _head(page, result, patient_id)
    # The pictures take the height that the text leaves, so the report is one page however much it has to say.
    trial = Page(Canvas(None))
    _foot(trial, result)
    page.picture(views, page.y - BOTTOM - (TOP - trial.y))
    _foot(page, result)
    page.y = BOTTOM
    models = ", ".join(f"{stage} {name}" for stage, name in result.models.items())
    page.text(
        f"OsteoGlia {__version__}; {models}. Series {result.scan.series_uid or 'UID unknown'}.", 6, colour=colors.grey
    )
    canvas.save()


def _head(page: Page, result: Result, patient_id: str | None) -> None:
    patient, scan = result.patient, result.scan
    page.text("Bone density from CT", 16, True, INK)
    page.canvas.setFont("Helvetica-Bold", 9)
    page.canvas.drawRightString(LEFT + WIDTH, page.y, USE)
    page.y -= 3
    contrast = {True: "contrast seen", False: "no contrast seen", None: "contrast not judged"}[scan.contrast]
    facts = [
        patient_id and f"ID {patient_id[:64]}",
        "age unknown" if patient.age_years is None else f"{patient.age_years:g} years",
        {"F": "female", "M": "male", None: "sex unknown"}[patient.sex],
        patient.postmenopausal and "postmenopausal",
        scan.study_date and f"scanned {scan.study_date}",
        scan.series_number is not None and f"series {scan.series_number}",
        f"{scan.slice_mm:g} mm slices",
        "kVp unknown" if scan.kvp is None else f"{scan.kvp:g} kVp",
        contrast,
    ]
    page.text("  \xb7  ".join(fact for fact in facts if isinstance(fact, str) and fact), 8.5, colour=colors.dimgrey)
    page.rule()
    for alert in result.alerts:
        page.text(alert, 12, True, colors.firebrick)
    page.text(wording.headline(result), 14, True)
    page.y -= 2
    page.text(wording.screening_line(result), 9.5)
    page.y -= 4
    page.text(wording.spine_line(result), 8.5)
    page.y -= 2
    for warning in wording.other_warnings(result):
        page.text(f"\u2022 {warning}", 8, colour=colors.saddlebrown)
    page.y -= 9


def _foot(page: Page, result: Result) -> None:
    page.y -= 8
    _table(page, result)
    if found := charts(result):
        page.y -= CHART_HEIGHT + 8
        for n, chart in enumerate(found):
            draw_chart(page.canvas, chart, LEFT + n * WIDTH / 2, page.y, WIDTH / 2, CHART_HEIGHT)
    page.rule()
    for name, basis in wording.bases(result).items():
        page.text(f"{name}: {basis}", 7, colour=colors.dimgrey)
    page.y -= 4


def _table(page: Page, result: Result) -> None:
    rows = wording.table_rows(result)
    canvas = page.canvas
    canvas.setFillColor(BAND)
    canvas.rect(LEFT, page.y - 13.5, WIDTH, 13, stroke=0, fill=1)
    canvas.setFillColor(colors.black)
    for level, *cells, status in ([*map(wording.typeset, COLUMNS), ""], *rows.values()):
        page.y -= 12
        canvas.setFont("Helvetica" if level in MEASURED else "Helvetica-Bold", 8)
        canvas.drawString(LEFT + COLUMNS["Level"], page.y + 2, level)
        for cell, right in zip(cells, list(COLUMNS.values())[1:], strict=True):
            canvas.drawRightString(LEFT + right, page.y + 2, cell)
        canvas.setFont("Helvetica", 7)
        canvas.drawString(LEFT + 320, page.y + 2, status)
