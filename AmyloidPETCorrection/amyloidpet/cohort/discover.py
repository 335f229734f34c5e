"""The scans of a cohort, from a CSV manifest, a BIDS data set or a plain folder."""

import hashlib
import os
import re
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from amyloidpet.errors import InputError
from amyloidpet.io.dicom.files import Series, find_series, preferred, value
from amyloidpet.io.read import IMAGE_SUFFIXES
from amyloidpet.io.sidecar import image_stem
from amyloidpet.io.tables import Row, read_table
from amyloidpet.options import Options
from amyloidpet.report.save import RESULT_FILE

MAX_SCANS = 20_000
BATCH_MARKER = ".amyloidpet-batch"
_SCAN_COLUMNS = ("scan", "path", "file", "filename", "file_name", "scan_path", "image", "pet", "short")
_NAME_COLUMNS = ("id", "name", "scan_id", "subject", "subject_id", "participant_id")
_RESERVED_NAMES = re.compile(r"(?i)|superseded|results\.csv|contact_sheet\.pdf|con|nul|prn|aux|com\d|lpt\d")


@dataclass(frozen=True)
class Job:
    name: str
    source: Path
    options: Options
    dicom_files: tuple[Path, ...] = ()  # one series among those under `source`
    fault: str = ""  # found while listing; it becomes this scan's row
    folder: str = ""  # of its results


def discover(source: Path, options: Options) -> list[Job]:
    if not source.exists():
        raise InputError("the folder or manifest does not exist; check its path")
    if source.is_file():
        jobs = [_from_row(row, options) for row in read_table(source, _SCAN_COLUMNS)]
    elif (source / "dataset_description.json").exists():
        scans = (
            path for pattern in ("sub-*/pet", "sub-*/ses-*/pet") for path in source.glob(f"{pattern}/sub-*_pet.nii*")
        )
        jobs = [Job(image_stem(path), path, options) for path in sorted(scans)]
    else:
        jobs = _from_folder(source, options)
    if not jobs:
        raise InputError(
            "no scans found; give a folder of PET files or DICOM, a BIDS data set, or a CSV with a scan column"
        )
    if len(jobs) > MAX_SCANS:
        raise InputError(f"{len(jobs):,} scans are over the limit of {MAX_SCANS:,}; split the cohort")
    return _with_folders(jobs, source if source.is_dir() else source.parent)


def _from_row(row: Row, options: Options) -> Job:
    columns = [column for column in _SCAN_COLUMNS if column in row.cells]
    # Beside a `path` column, `scan` is the scan's name.
    column = columns[1] if columns[0] == "scan" and row.has("path") else next(filter(row.has, columns), columns[0])
    name = next(filter(None, map(row.text, _NAME_COLUMNS)), row.text("scan") if column != "scan" else "")
    try:
        path = row.path(column)
        name = name or image_stem(path)
        label = row.path("label") if row.text("label").lower().endswith(".json") else row.text("label")
        options = replace(
            options,
            tracer=row.text("tracer") if row.has("tracer") else options.tracer,
            frames=row.text("frames") if row.has("frames") else options.frames,
            series=row.text("series") if row.has("series") else options.series,
            minutes=row.number("minutes") if row.has("minutes") and column != "short" else options.minutes,
            label=label if row.has("label") else options.label,
        )
    except InputError as error:
        return Job(name or f"line {row.line}", row.table, options, fault=str(error))
    return Job(name, path, options)


def _from_folder(root: Path, options: Options) -> list[Job]:
    jobs = []
    studies: dict[str, dict[str, tuple[Series, list[Path]]]] = {}
    for parent, folders, names in os.walk(root, followlinks=True):
        folder = Path(parent)
        is_output = folder != root and (BATCH_MARKER in names or RESULT_FILE in names)
        is_loop = folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
        folders[:] = [] if is_output or is_loop else sorted(name for name in folders if not name.startswith("."))
        files = [] if is_output or is_loop else [folder / name for name in sorted(names) if not name.startswith(".")]
        images = [path for path in files if path.name.lower().endswith(IMAGE_SUFFIXES)]
        jobs += [Job(_name_under(root, path.with_name(image_stem(path))), path, options) for path in images]
        try:
            with warnings.catch_warnings(action="ignore"):
                found = find_series(sorted(set(files) - set(images)))
        except Exception as error:
            fault = (
                str(error) if isinstance(error, InputError) else "a file in the folder is damaged or cannot be opened"
            )
            jobs.append(Job(_name_under(root, folder), folder, options, fault=fault))
            continue
        for series in found:  # only a series' first header is kept, so memory stays small
            study = studies.setdefault(value(series.headers[0], "StudyInstanceUID", series.uid), {})
            _, paths = study.setdefault(series.uid, (Series(series.uid, series.headers[:1]), []))
            paths += [Path(str(header.filename)) for header in series.headers]
    for study in studies.values():
        everything = [series for series, _ in study.values()]
        asked = [series for series in everything if not options.series or options.series in (series.uid, series.number)]
        chosen = preferred([series for series in asked if series.is_pet]) or everything[:1]
        for series in chosen:
            paths = study[series.uid][1]
            folder = Path(os.path.commonpath([path.parent for path in paths]))
            name = _name_under(root, folder) + (f" series {series.number}" if len(chosen) > 1 else "")
            jobs.append(Job(name, folder, options, tuple(paths)))
    return sorted(jobs, key=lambda job: job.name)


def _name_under(root: Path, path: Path) -> str:
    return root.absolute().name if path == root else path.relative_to(root).as_posix()


def _with_folders(jobs: list[Job], root: Path) -> list[Job]:
    """A folder name each that is safe on any system and does not depend on the scan's place in the list."""
    plain = [
        re.sub(r'[\x00-\x1f/\\:*?"<>|]+', "_", job.name).strip(". ").encode()[:150].decode(errors="ignore")
        for job in jobs
    ]
    counts = Counter(name.casefold() for name in plain)
    taken: Counter[str] = Counter()
    named = []
    for job, folder in zip(jobs, plain, strict=True):
        if counts[folder.casefold()] > 1 or _RESERVED_NAMES.fullmatch(folder):
            where = os.path.relpath(job.dicom_files[0] if job.dicom_files else job.source, root)
            identity = (job.name, where, job.options.frames, job.options.minutes, job.options.series)
            folder += "_" + hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
        taken[folder.casefold()] += 1
        repeat = taken[folder.casefold()]
        named.append(replace(job, folder=folder if repeat == 1 else f"{folder}_{repeat}"))
    return named
