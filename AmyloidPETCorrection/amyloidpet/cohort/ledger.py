"""What a batch's output folder remembers of each scan, so that a rerun does only what is new or changed."""

import hashlib
import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from typing import Literal

from amyloidpet.cohort.discover import BATCH_MARKER, Job
from amyloidpet.errors import InputError
from amyloidpet.formats import stamped, unstamped
from amyloidpet.io.atomic import STAGING_PREFIX, sha256_of, staged_folder, write_json
from amyloidpet.io.fingerprint import change_stamp, files_of
from amyloidpet.io.sidecar import read_json
from amyloidpet.io.tables import read_table
from amyloidpet.network.model_file import SHIPPED_MODEL
from amyloidpet.report.save import RESULT_FILE
from amyloidpet.version import VERSION

FORMAT_VERSION = 1
TABLE, CONTACT_SHEET, THUMBNAIL = "results.csv", "contact_sheet.pdf", "thumbnail.jpg"
_RECORD, _SUPERSEDED, _PARTIAL = "batch.json", "superseded", ".partial"

Status = Literal["done", "failed", "refused", "error"]


@dataclass(frozen=True)
class Record:
    status: Status  # `failed` is quality control; `error` is not the scan's fault, and is tried again
    message: str
    settings: str
    stamp: str  # quick to check
    content: str  # decides, where the stamp differs


class Ledger:
    def __init__(self, folder: Path, *, correct: bool, dicom: bool) -> None:
        self.folder, self.correct, self.dicom = folder, correct, dicom
        self._file_hashes: dict[Path, str] = {}

    def check_folder(self, jobs: list[Job]) -> None:
        """Only what a batch wrote may later be moved aside."""
        vouchers = {self.folder / name: self.folder / BATCH_MARKER for name in (TABLE, CONTACT_SHEET)}
        vouchers |= {self.folder / job.folder: self.folder / job.folder / _RECORD for job in jobs}
        # Looked at twice, since another rank may move a result aside, or bring one, in between.
        strangers = (path for path, voucher in vouchers.items() if path.exists() and not voucher.exists())
        if self.folder.is_file() or any(path.exists() and not vouchers[path].exists() for path in strangers):
            raise InputError(
                "the output folder holds files that batch did not write, under names it needs; choose another"
            )

    def claim_folder(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / BATCH_MARKER).touch()

    def current(self, job: Job) -> Record | None:
        """The scan's record, unless the scan or the settings have changed since."""
        try:
            stored = read_json(self.folder / job.folder / _RECORD)
            record = Record(**unstamped(stored, FORMAT_VERSION, _RECORD))
        except (InputError, KeyError, TypeError):
            return None
        if record.status in ("done", "failed") and not (self.folder / job.folder / RESULT_FILE).exists():
            return None
        files = _inputs(job)
        is_same = record.settings == self._settings(job) and (
            record.stamp == change_stamp(files) or record.content == _content(files)
        )
        return record if is_same else None

    def fingerprint(self, job: Job) -> tuple[str, str, str]:
        files = _inputs(job)
        return self._settings(job), change_stamp(files), _content(files)

    def was_interrupted(self, job: Job) -> bool:
        return (self.folder / _PARTIAL / job.folder).exists()

    @contextmanager
    def writing(self, job: Job) -> Iterator[Path]:
        """A scratch folder that becomes the scan's in one step. What a kill leaves of it goes on the next attempt."""
        scratch = self.folder / _PARTIAL / job.folder
        rmtree(scratch, ignore_errors=True)
        try:
            with staged_folder(scratch / "whole") as staging:
                yield staging
            (scratch / "whole").rename(self.folder / job.folder)
        finally:
            rmtree(scratch, ignore_errors=True)

    def tidy(self) -> None:
        with suppress(OSError):  # never made, or another rank still has something in it
            (self.folder / _PARTIAL).rmdir()

    def retire(self, name: str) -> None:
        """Move an outdated result or table aside. Nothing is deleted but the record of a scan that gave no result."""
        path = self.folder / name
        with suppress(FileNotFoundError):  # never there, or another rank was first
            if path.is_dir() and [entry.name for entry in path.iterdir()] == [_RECORD]:
                with TemporaryDirectory(prefix=STAGING_PREFIX, dir=self.folder) as bin_:
                    path.rename(Path(bin_, name))
            elif path.exists():
                (self.folder / _SUPERSEDED).mkdir(exist_ok=True)
                places = (self.folder / _SUPERSEDED / f"{number}_{name}" for number in itertools.count(1))
                path.rename(next(place for place in places if not place.exists()))

    def retire_other_table(self, folders: list[str]) -> None:
        """Keep the table of an earlier, different list of scans."""
        with suppress(InputError):  # there is none
            if [row.text("folder") for row in read_table(self.folder / TABLE, "folder")] != folders:
                self.retire(TABLE)

    def _settings(self, job: Job) -> str:
        """Files count by their content, and the device does not count."""
        chosen = asdict(job.options) | {"model": job.options.model or SHIPPED_MODEL, "device": None}
        for key in ("model", "label", "centiloid_calibration"):
            if chosen[key] and (path := Path(str(chosen[key]))).is_file():
                chosen[key] = self._file_hashes.get(path) or self._file_hashes.setdefault(path, sha256_of([path]))
        return hashlib.sha256(repr((VERSION, self.correct, self.dicom, job.fault, chosen)).encode()).hexdigest()


def write_record(folder: Path, record: Record) -> None:
    write_json(folder / _RECORD, stamped(asdict(record), FORMAT_VERSION))


def _inputs(job: Job) -> list[Path]:
    return [] if job.fault else list(job.dicom_files) or files_of(job.source)


def _content(files: list[Path]) -> str:
    try:
        return sha256_of(files)
    except OSError:
        return "unreadable"
