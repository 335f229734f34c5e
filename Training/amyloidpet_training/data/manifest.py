"""The CSV that lists a site's scans, and the split of its subjects."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from amyloidpet.errors import InputError
from amyloidpet.io.tables import Row, column_key, name_key, read_dates, read_table
from amyloidpet.tracers import Tracer, recognise_tracer

SPLITS = ("train", "internal", "temporal", "external")
_SPLIT_SPELLINGS = {"training": "train", "val": "internal", "valid": "internal", "validation": "internal"}
_FILE_COLUMNS = ("short", "full", "noise_free", "scan")
INTERNAL_SHARE = 0.1


@dataclass(frozen=True)
class Entry:
    """One visit: `short` and `full`, or a multi-frame `scan`."""

    subject: str
    domain: str
    line: int  # messages name this rather than the subject
    split: str = ""
    day: date | None = None
    short: Path | None = None
    full: Path | None = None
    noise_free: Path | None = None
    scan: Path | None = None
    frames: str = ""  # of `scan`, that make up the full scan
    tracer: Tracer | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.short, self.full, self.noise_free, self.scan) if path]

    def as_row(self) -> dict[str, object]:
        """A manifest row that stays valid wherever the table is saved."""
        row = {"subject": self.subject, "domain": self.domain, "split": self.split, "date": self.day}
        files = {column: path.resolve() for column in _FILE_COLUMNS if (path := getattr(self, column))}
        return {**row, **files, "frames": self.frames, "tracer": self.tracer.code if self.tracer else ""}


def read_manifest(path: Path) -> list[Entry]:
    rows = read_table(path, "subject", "domain", ("short", "scan"))
    spellings: dict[tuple[str, str], str] = {}
    entries = []
    for row, day in zip(rows, read_dates(rows, "date"), strict=True):
        # `FBB` and `fbb` are one domain, and `S01` and `s01` one subject.
        subject, domain = (
            spellings.setdefault((column, name_key(row.required(column))), row.required(column))
            for column in ("subject", "domain")
        )
        files = {column: row.path(column) for column in _FILE_COLUMNS if row.has(column)}
        if set(files) - {"noise_free"} not in ({"short", "full"}, {"scan"}):
            raise row.error("give either both short and full, or one multi-frame scan")
        if missing := [column for column, file in files.items() if not file.exists()]:
            raise row.error(f"the {missing[0]} file does not exist; paths count from the manifest's folder")
        tracer = recognise_tracer(row.text("tracer") or domain)
        entries.append(
            Entry(subject, domain, row.line, _split(row), day, frames=row.text("frames"), tracer=tracer, **files)
        )
    owners: dict[Path, Entry] = {}
    for entry in entries:
        for file in entry.paths:
            if (owner := owners.setdefault(file.resolve(), entry)).subject != entry.subject:
                raise InputError(f"{path.name}: lines {owner.line} and {entry.line} give one file to two subjects")
    return entries


def assign_splits(
    entries: Sequence[Entry], *, temporal_from: date | None = None, external_domains: Sequence[str] = ()
) -> list[Entry]:
    """Give every subject one split: the manifest's, else external, else temporal, else training or internal."""
    external = {domain.casefold() for domain in external_domains}
    if unknown := external - {entry.domain.casefold() for entry in entries}:
        raise InputError(f"the manifest has no domain '{unknown.pop()}'; check --external-domain")
    stated: dict[str, Entry] = {}
    for entry in entries:
        if entry.split and (first := stated.setdefault(entry.subject, entry)).split != entry.split:
            raise InputError(
                f"lines {first.line} and {entry.line} put one subject in two splits; keep a subject in one"
            )
        if temporal_from and not (entry.day or entry.split):
            raise InputError(f"line {entry.line} has no date, which --temporal-from needs; fill it in")
    splits = {
        entry.subject: "temporal" for entry in entries if temporal_from and entry.day and entry.day >= temporal_from
    }
    splits |= {entry.subject: "external" for entry in entries if entry.domain.casefold() in external}
    splits |= {subject: entry.split for subject, entry in stated.items()}

    if "internal" not in splits.values():
        for domain in sorted({entry.domain for entry in entries}):
            free = {entry.subject for entry in entries if entry.domain == domain and entry.subject not in splits}
            shuffled = sorted(free, key=lambda subject: hashlib.sha256(subject.casefold().encode()).digest())
            kept = max(round(INTERNAL_SHARE * len(free)), 1) if len(free) > 1 else 0
            splits |= {subject: "internal" if place < kept else "train" for place, subject in enumerate(shuffled)}
    return [replace(entry, split=splits.get(entry.subject, "train")) for entry in entries]


def _split(row: Row) -> str:
    if not row.has("split"):
        return ""
    word = column_key(row.text("split")).removesuffix("_validation")
    split = _SPLIT_SPELLINGS.get(word, word)
    if split not in SPLITS:
        raise row.error(f"unknown split '{row.text('split')}'; use {', '.join(SPLITS)}, or leave it empty")
    return split
