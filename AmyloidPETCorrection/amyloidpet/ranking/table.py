"""Patients' features and severities, from one table or from several joined by scan or subject."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from amyloidpet.errors import InputError
from amyloidpet.io.tables import Row, column_key, name_key, read_table
from amyloidpet.ranking.validation import Patients

MAX_SCANS, MAX_FEATURES, MAX_GRADES = 20_000, 1000, 10
MMSE_CUTS = (30, 26, 21, 11)  # the lowest score of each grade but the last
_CDR = (0, 0.5, 1, 2, 3)
_SUBJECT_COLUMNS = ("subject", "subject_id", "participant_id", "patient", "patient_id", "sub_id")
_KEY_COLUMNS = ("scan", *_SUBJECT_COLUMNS, "id")
_SEVERITY_COLUMNS = ("severity", "cdr", "mmse")
_NEVER_FEATURES = re.compile(r".*(cdr|mmse|moca|severity|grade|diagnosis).*|dx|visit|session|date|folder|.*_id")


@dataclass
class Case:
    name: str
    rows: dict[str, Row] = field(default_factory=dict)  # where each column's value stands

    @property
    def subject(self) -> str:
        stated = next((self.rows[column].text(column) for column in _SUBJECT_COLUMNS if column in self.rows), "")
        bids = re.search(r"sub-[a-z0-9]+", self.name.lower())
        return name_key(stated) or (bids[0] if bids else name_key(self.name))

    def number(self, column: str) -> float | None:
        return self.rows[column].number(column) if column in self.rows else None


def read_cases(paths: Sequence[Path]) -> list[Case]:
    """In one table each row is a case. Across tables, rows with one name are one case."""
    cases: dict[object, Case] = {}
    for path in paths:
        for row in read_table(path, _KEY_COLUMNS):
            name = row.required(next(column for column in _KEY_COLUMNS if column in row.cells))
            case = cases.setdefault(row.line if len(paths) == 1 else _joining_key(name), Case(name))
            for column in filter(row.has, row.cells):
                earlier = case.rows.setdefault(column, row)
                if column not in _KEY_COLUMNS and earlier.text(column) != row.text(column):
                    raise row.error(
                        f"{earlier.table.name} gives this scan another {column}; name each visit apart in a scan column"
                    )
    if len(cases) > MAX_SCANS:
        raise InputError(f"{len(cases):,} scans are over the limit of {MAX_SCANS:,}; use fewer")
    return list(cases.values())


def patients_of(
    cases: Sequence[Case],
    severity: str | None = None,
    patterns: Sequence[str] = (),
    mmse_cuts: Sequence[int] = MMSE_CUTS,
) -> tuple[Patients, int]:
    """The cases that have a severity and every feature, and how many do not."""
    columns = list(dict.fromkeys(column for case in cases for column in case.rows))
    found = [column for column in ([column_key(severity)] if severity else _SEVERITY_COLUMNS) if column in columns]
    if len(found) != 1:
        raise InputError(f"which column is the severity? Found: {', '.join(found) or 'none'}; name it with --severity")
    names = _feature_columns(cases, [c for c in columns if c not in (*_KEY_COLUMNS, found[0])], patterns)
    complete = [case for case in cases if all(column in case.rows for column in (*names, found[0]))]
    grades, grade_names = _grades([case.rows[found[0]] for case in complete], found[0], mmse_cuts)
    if len(set(grades)) < 2:
        raise InputError(
            f"the {len(complete)} scans with a severity and every feature do not differ in grade;"
            " check that the tables' names match"
        )
    features = np.array([[case.number(name) for name in names] for case in complete])
    return Patients(features, np.array(grades), [case.subject for case in complete], names, grade_names), len(
        cases
    ) - len(complete)


def _joining_key(name: str) -> str:
    """A BIDS visit's PET and ASL files join on their subject and session."""
    bids = re.match(r"sub-[a-z0-9]+(_ses-[a-z0-9]+)?(?=_|$)", name.lower())
    return bids[0] if bids else name_key(name)


def _feature_columns(cases: Sequence[Case], columns: list[str], patterns: Sequence[str]) -> list[str]:
    def is_numeric(column: str) -> bool:
        texts = [case.rows[column].text(column) for case in cases if column in case.rows]
        return 2 * sum(bool(re.fullmatch(r"[-+−\d.,eE]*\d", text)) for text in texts) > len(texts)

    if patterns:
        names = [column for column in columns if any(fnmatchcase(column, column_key(pattern)) for pattern in patterns)]
    else:
        names = [column for column in columns if column.startswith(("cbf_", "suvr_"))]
        names = names or [column for column in columns if not _NEVER_FEATURES.fullmatch(column) and is_numeric(column)]
    if not 0 < len(names) <= MAX_FEATURES:
        raise InputError(f"{len(names)} feature columns were found, and 1 to {MAX_FEATURES} are needed; see --features")
    return names


def _grades(rows: Sequence[Row], column: str, mmse_cuts: Sequence[int]) -> tuple[list[int], list[str]]:
    values = [row.number(column) for row in rows]
    is_mmse, is_cdr = "mmse" in column, column in ("cdr", "cdr_global", "global_cdr", "cdrglob")
    for row, value in zip(rows, values, strict=True):
        if (is_mmse and not 0 <= value <= 30) or (is_cdr and value not in _CDR):
            raise row.error(f"{value:g} is not a possible {column.upper()}; leave the cell empty if it is unknown")
    if is_mmse:
        cuts = sorted(mmse_cuts, reverse=True)
        bounds = zip([*cuts, 0], [30, *(cut - 1 for cut in cuts)], strict=True)
        names = [f"MMSE {low}" if low == high else f"MMSE {low}-{high}" for low, high in bounds]
        return [sum(value < cut for cut in cuts) for value in values], names
    levels = list(_CDR) if is_cdr else sorted(set(values))
    if len(levels) > MAX_GRADES:
        raise InputError(f"the {column} column has over {MAX_GRADES} values; bin it into grades, higher being worse")
    return [levels.index(value) for value in values], [f"{'CDR' if is_cdr else column} {level:g}" for level in levels]
