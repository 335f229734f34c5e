"""The one-page report."""

from pathlib import Path

import numpy as np

from amyloidpet.findings import Findings
from amyloidpet.report.page import ALARM, CAUTION, FAINT, MARGIN, WIDTH, Page, to_image
from amyloidpet.report.pictures import Strips
from amyloidpet.report.tables import figure, frames_line, side_by_side, summary_lines
from amyloidpet.tracers import NEGATIVE_BELOW_CENTILOID, POSITIVE_ABOVE_CENTILOID

_CENTILOID_SCALE = (-30, 180)
_PICTURE_WIDTH = WIDTH - 2 * MARGIN - 20


def write_report(findings: Findings, strips: Strips, path: Path) -> None:
    page = Page(path, "Amyloid PET report")
    page.paragraph("Amyloid PET", 16, bold=True)
    page.paragraph(findings.provenance.source[:110], 10)
    page.paragraph(frames_line(findings), colour=FAINT)
    page.paragraph(findings.notice, colour=ALARM)
    page.y += 4
    for number, line in enumerate(summary_lines(findings)):
        is_headline = number < len(findings.measurements)
        page.paragraph(line, 10.5 if is_headline else 8, bold=is_headline)
    if findings.final.centiloid is not None:
        _centiloid_scale(page, findings)
    _pictures(page, findings, strips)
    if findings.qc.passed:
        _table(page, findings)
    _quality(page, findings)
    _provenance(page, findings)
    page.canvas.save()


def _centiloid_scale(page: Page, findings: Findings) -> None:
    def x_of(centiloid: float) -> float:
        return float(np.interp(centiloid, _CENTILOID_SCALE, (MARGIN, WIDTH - MARGIN)))

    top = page.y + 16
    edges = (_CENTILOID_SCALE[0], NEGATIVE_BELOW_CENTILOID, POSITIVE_ABOVE_CENTILOID, _CENTILOID_SCALE[1])
    bands = (("negative", "#cfe6f5"), ("intermediate", "#f7e8b5"), ("positive", "#f5c9b8"))
    for low, high, (name, colour) in zip(edges, edges[1:], bands, strict=False):
        page.box(x_of(low), top, x_of(high) - x_of(low), 11, colour)
        page.text(name, x_of((low + high) / 2), top + 8, 7, align=0.5)
    for tick in (0, 10, 30, 50, 100, 150):
        page.text(str(tick), x_of(tick), top + 19, 7, FAINT, align=0.5)
    x = x_of(findings.final.centiloid or 0)
    page.box(x - 1, top - 3, 2, 15, "#000000")
    page.text(f"{figure(findings.final.centiloid, 1)} CL", x, top - 5, 8, bold=True, align=0.5)
    page.y = top + 20


def _pictures(page: Page, findings: Findings, strips: Strips) -> None:
    pictures, top = strips
    for title, picture in pictures.items():
        page.y += 2
        height = page.picture(to_image(picture), MARGIN + 10, page.y, _PICTURE_WIDTH)
        page.text(title, MARGIN, page.y + 7, 8, bold=True)
        page.text("R", MARGIN + 4, page.y + height / 2, 8, FAINT)
        page.text("L", MARGIN + 10 + _PICTURE_WIDTH * 0.775, page.y + height / 2, 8, FAINT, align=0.5)
        page.y += height
    reference = findings.final.reference_mean
    scale = f"SUVR {top / reference:.1f}" if reference else f"{top:.3g} {findings.provenance.units}".strip()
    page.paragraph(
        f"White is 0 and black is {scale}. Outlines: composite in orange, reference in blue, occipital and striatum"
        " in yellow. Check that they follow the brain.",
        7,
        FAINT,
    )


def _table(page: Page, findings: Findings) -> None:
    titles, cells = side_by_side(findings)
    rows = [("SUVR", titles), *((name, [figure(value) for value in values]) for name, values in cells.items())]
    page.y += 6
    for number, (name, texts) in enumerate(rows):
        if number % 2 == 0:
            page.box(MARGIN, page.y, WIDTH - 2 * MARGIN, 11, "#eeeeee")
        page.y += 11
        page.text(name, MARGIN + 4, page.y - 3, bold=number == 0)
        for column, text in enumerate(texts):
            page.text(text, MARGIN + 220 + 95 * column, page.y - 3, bold=number == 0, align=1)


def _quality(page: Page, findings: Findings) -> None:
    qc = findings.qc
    page.y += 6
    verdict = "passed" if qc.passed else "FAILED; SUVR and Centiloid are withheld"
    page.paragraph(f"Quality control: {verdict}", 9, bold=True)
    page.paragraph(f"Correlation with the fitted template: {figure(qc.brain_correlation)}", 7.5, FAINT)
    for messages, colour in ((qc.reasons, ALARM), (qc.warnings, CAUTION)):
        page.paragraph(" ".join(messages), 7.5, colour)


def _provenance(page: Page, findings: Findings) -> None:
    provenance = findings.provenance
    page.y += 6
    page.paragraph(f"{provenance.software}; input SHA-256 {provenance.input_sha256}", 6.5, FAINT)
    if model := provenance.model:
        label = ", ".join(f"{value:z.2f}" for value in model.label)
        smoothing = f", after {model.smooth_mm:g} mm smoothing" if model.smooth_mm else ""
        page.paragraph(f"Model SHA-256 {model.sha256}; label {model.label_name} ({label}){smoothing}", 6.5, FAINT)
