"""Running a cohort: each scan alone and atomically, then one table."""

import errno
from collections import Counter

from amyloidpet.cohort.discover import Job
from amyloidpet.cohort.ledger import CONTACT_SHEET, TABLE, THUMBNAIL, Ledger, Record, write_record
from amyloidpet.cohort.shard import Shard
from amyloidpet.cohort.summary import write_summary
from amyloidpet.errors import InputError, one_line
from amyloidpet.io.dicom.read import read_dicom_files
from amyloidpet.io.read import read_scan
from amyloidpet.pipeline import process
from amyloidpet.progress import Progress, silent
from amyloidpet.report.page import to_image
from amyloidpet.report.pictures import strips
from amyloidpet.report.save import write_files
from amyloidpet.scan import Scan

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


def is_pending(ledger: Ledger, job: Job) -> bool:
    record = ledger.current(job)
    return record is None or record.status == "error"


def read_job(job: Job) -> Scan:
    if job.fault:
        raise InputError(job.fault)
    if job.dicom_files:
        return read_dicom_files(job.dicom_files, job.options.series)
    return read_scan(job.source, series=job.options.series)


def run_cohort(jobs: list[Job], ledger: Ledger, shard: Shard, progress: Progress = silent) -> Counter[str] | None:
    """Do this shard's scans. The shard that finishes last writes the table, and returns how many ended each way."""
    ledger.check_folder(jobs)
    ledger.claim_folder()
    pending = [job for job in jobs[shard.index :: shard.count] if is_pending(ledger, job)]
    if pending:
        for name in (TABLE, CONTACT_SHEET, *(job.folder for job in pending)):
            ledger.retire(name)
    # A scan that took the whole process down last time goes last, so that it cannot hold up the rest.
    for done, job in enumerate(sorted(pending, key=ledger.was_interrupted)):
        progress(done / len(pending), f"Scan {done + 1} of {len(pending)}")
        _run_job(job, ledger)
    records = [record for job in jobs if (record := ledger.current(job))]
    if len(records) < len(jobs):
        return None
    ledger.tidy()
    progress(1, "Writing the table")
    write_summary(ledger, jobs, records)
    return Counter(record.status for record in records)


def _run_job(job: Job, ledger: Ledger) -> None:
    fingerprint = ledger.fingerprint(job)
    try:
        with ledger.writing(job) as folder:
            scan = read_job(job)
            result = process(scan, job.options, correct=ledger.correct, name=job.name)
            pictures = strips(result)
            write_files(result, folder, scan if ledger.dicom else None, pictures)
            to_image(pictures.images["Regions"]).save(folder / THUMBNAIL, quality=85, subsampling=0)
            qc = result.findings.qc
            write_record(folder, Record("done" if qc.passed else "failed", " ".join(qc.reasons), *fingerprint))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_FULL:
            raise  # every later scan would fail too
        with ledger.writing(job) as folder:
            write_record(
                folder, Record("refused" if isinstance(error, InputError) else "error", one_line(error), *fingerprint)
            )
