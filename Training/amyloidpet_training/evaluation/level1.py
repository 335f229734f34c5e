"""This pipeline against GAAIN's published values for the same scans."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from amyloidpet.cohort.discover import Job
from amyloidpet.errors import InputError
from amyloidpet.io.tables import read_table
from amyloidpet.quantification.level1 import LEAST_SCANS
from amyloidpet.tracers import Tracer, recognise_tracer

_SUBJECT_COLUMNS = ("sub_id", "subject", "subject_id", "id")
_SUVR_COLUMNS = ("suvr_wc", "wc", "suvr", "f18_suvr_wcb")


@dataclass(frozen=True)
class Published:
    subject: str
    suvr: float  # standard cortex over whole cerebellum
    job: Job


def match_published(table: Path, jobs: Sequence[Job], tracer: Tracer) -> list[Published]:
    """Pair each row with the one scan whose name holds its subject as whole words."""
    matched: list[Published] = []
    for row in read_table(table, _SUBJECT_COLUMNS, _SUVR_COLUMNS):
        if row.has("tracer") and recognise_tracer(row.text("tracer")) != tracer:
            continue
        subject, suvr_column = (
            next(c for c in columns if c in row.cells) for columns in (_SUBJECT_COLUMNS, _SUVR_COLUMNS)
        )
        words = _words(row.required(subject))
        scans = [job for job in jobs if words in _words(job.name)]
        if len(scans) > 1 or any(earlier.job in scans for earlier in matched):
            raise row.error("this subject does not match one scan alone; give a manifest with subject and scan columns")
        matched += [Published(row.text(subject), row.number(suvr_column), job) for job in scans]
    if len(matched) < LEAST_SCANS:
        raise InputError(
            f"only {len(matched)} scans are named in {table.name}, and {LEAST_SCANS} are needed; check the names"
        )
    return matched


def _words(name: str) -> str:
    """`AD01`, `ad_1` and `AD-001` are alike."""
    return f" {' '.join(word.lstrip('0') for word in re.findall('[a-z]+|[0-9]+', name.lower()))} "
