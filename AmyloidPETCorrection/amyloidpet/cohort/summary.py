"""A cohort's table, and its contact sheet with the scans that most need a look first."""

from pathlib import Path

from reportlab.lib.utils import simpleSplit

from amyloidpet.cohort.discover import Job
from amyloidpet.cohort.ledger import CONTACT_SHEET, TABLE, THUMBNAIL, Ledger, Record
from amyloidpet.findings import Findings
from amyloidpet.io.atomic import staged_file
from amyloidpet.io.sidecar import read_json
from amyloidpet.io.tables import write_table
from amyloidpet.report.page import ALARM, FAINT, HEIGHT, INK, MARGIN, WIDTH, Page
from amyloidpet.report.save import RESULT_FILE
from amyloidpet.report.tables import scan_row, summary_lines

_WORST_FIRST = ("error", "refused", "failed", "done")
_THUMBNAIL_WIDTH, _ROW_HEIGHT = 330, 80


def write_summary(ledger: Ledger, jobs: list[Job], records: list[Record]) -> None:
    findings = [
        Findings.from_json(read_json(ledger.folder / job.folder / RESULT_FILE))
        if record.status in ("done", "failed")
        else None
        for job, record in zip(jobs, records, strict=True)
    ]
    scans = list(zip(jobs, records, findings, strict=True))
    rows = [
        {"scan": job.name, "folder": job.folder, "status": record.status, "qc_passed": False, "message": record.message}
        | (scan_row(found) if found else {})
        for job, record, found in scans
    ]
    scans.sort(key=lambda scan: (_WORST_FIRST.index(scan[1].status), (scan[2] and scan[2].qc.brain_correlation) or 0))
    with staged_file(ledger.folder / CONTACT_SHEET) as staged:
        _contact_sheet(staged, ledger.folder, scans)
    ledger.retire_other_table([job.folder for job in jobs])
    write_table(ledger.folder / TABLE, rows)


def _contact_sheet(path: Path, folder: Path, scans: list[tuple[Job, Record, Findings | None]]) -> None:
    page = Page(path, "Amyloid PET contact sheet")
    page.paragraph(f"{len(scans)} scans, worst first", 13, bold=True)
    page.paragraph(next((found.notice for _, _, found in scans if found), "Research use only."), colour=ALARM)
    page.y += 6
    for job, record, found in scans:
        if page.y + _ROW_HEIGHT > HEIGHT - MARGIN:
            page.turn()
        lines = [
            (job.name, INK),
            (f"{record.status}: {record.message}", ALARM) if record.message else (record.status, FAINT),
        ]
        if found:
            page.picture(folder / job.folder / THUMBNAIL, WIDTH - MARGIN - _THUMBNAIL_WIDTH, page.y, _THUMBNAIL_WIDTH)
            lines.append((f"Correlation {found.qc.brain_correlation:.2f}; {len(found.qc.warnings)} warning(s)", FAINT))
            lines.append((summary_lines(found)[len(found.measurements) - 1], INK))
        width = WIDTH - 2 * MARGIN - (_THUMBNAIL_WIDTH + 10 if found else 0)
        wrapped = [(part, colour) for text, colour in lines for part in simpleSplit(text, "Helvetica", 7, width)][:8]
        for number, (text, colour) in enumerate(wrapped, 1):
            page.text(text, MARGIN, page.y + 9 * number, 7, colour, bold=number == 1)
        page.y += _ROW_HEIGHT if found else 9 * len(wrapped) + 8
    page.canvas.save()
