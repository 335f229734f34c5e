"""CSV tables as spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PureWindowsPath

from bs4 import UnicodeDammit
from dateutil import parser as date_parser

from amyloidpet.errors import InputError, refusing
from amyloidpet.io.atomic import staged_file

MAX_TABLE_BYTES = 64 * 2**20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MISSING = ("", "na", "n/a", "nan", "null", "#n/a", "-")


def column_key(name: str) -> str:
    """`Subject ID`, `subject-id` and `subject_id` are one column."""
    return re.sub(r"[ _-]+", "_", name_key(name))


def name_key(name: str) -> str:
    """Equal for the ways in which one subject's or domain's name gets typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


@dataclass(frozen=True)
class Row:
    table: Path
    line: int
    cells: Mapping[str, str]
    separator: str

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def has(self, column: str) -> bool:
        return self.text(column).lower() not in _MISSING

    def required(self, column: str) -> str:
        if not self.text(column):
            raise self.error(f"the {column} cell is empty; fill it in")
        return self.text(column)

    def number(self, column: str) -> float:
        text = self.required(column).replace("−", "-")
        if grouped := re.fullmatch(r"[+-]?\d{1,3}([.,\s'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+", text):  # as in 1,200.5
            text = text.replace(grouped[1], "")
        if self.separator == "," and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"{column} '{text}' may be thousands or decimals; write it with a decimal point only")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} '{text}' is not a number; write digits and at most one decimal point")
        return value

    def path(self, column: str) -> Path:
        """A file named relative to the table, with either kind of slash."""
        return self.table.parent / Path(PureWindowsPath(self.required(column)).as_posix()).expanduser()

    def error(self, message: str) -> InputError:
        return InputError(f"{self.table.name}, line {self.line}: {message}")


def read_text(path: Path) -> str:
    with refusing(f"{path.name} cannot be read", "check its path"):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path.name} is over the limit of {MAX_TABLE_BYTES >> 20} MB for a table; split it")
        return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_table(path: Path, *needed: str | tuple[str, ...]) -> list[Row]:
    """The rows under the first line that names every needed column (or one from each tuple of alternatives)."""
    choices = [(names,) if isinstance(names, str) else names for names in needed]
    text = read_text(path)
    with refusing(f"{path.name} cannot be read", "save it as CSV"):
        headers = [
            (line, -len(cells), separator)
            for separator in _SEPARATORS
            for line, cells in _records(text, separator, _HEADER_WITHIN_LINES)
            if all(set(names) & {column_key(cell) for cell in cells} for names in choices)
        ]
        if not headers:
            wanted = ", ".join(" or ".join(names) for names in choices)
            raise InputError(f"{path.name} has no header row with the columns {wanted}; add one, and save it as CSV")
        header_line, _, separator = min(headers)
        header, *records = (record for record in _records(text, separator) if record[0] >= header_line)
    keys = [column_key(cell) for cell in header[1]]
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path.name} has two columns named {repeated[0]}; rename one")
    rows = []
    for line, cells in records:
        if [column_key(cell) for cell in cells] == keys:
            continue  # pasted tables repeat their header
        row = Row(path, line, {key: _unescaped(cell) for key, cell in zip(keys, cells, strict=False) if key}, separator)
        if any(cells[len(keys) :]):
            raise row.error(f"there are more cells than columns; put quotes around any cell that holds '{separator}'")
        rows.append(row)
    if not rows:
        raise InputError(f"{path.name} has no rows under its header; add some")
    return rows


def read_dates(rows: Sequence[Row], column: str) -> list[date | None]:
    """A column of dates. Whether the day or the month comes first has to follow from the column itself."""
    readings: dict[bool, list[date | None]] = {False: [], True: []}
    ruled_out = set()
    for row in rows:
        text = row.text(column)
        for day_first, dates in readings.items():
            if not row.has(column):
                dates.append(None)
                continue
            try:
                day = date_parser.parse(text, dayfirst=day_first and not re.match(r"\d{4}", text), ignoretz=True).date()
            except (ValueError, OverflowError):
                raise row.error(f"'{text}' is not a date; write it like 2026-03-31") from None
            leading = re.match(r"(\d\d?)[./-]\d\d?[./-]", text)
            if leading and int(leading[1]) != (day.day if day_first else day.month):
                ruled_out.add(day_first)
            dates.append(day)
    if len(ruled_out) == 1:
        return readings[not ruled_out.pop()]
    for row, month_first, day_first_date in zip(rows, *readings.values(), strict=True):
        if month_first != day_first_date:
            raise row.error(f"'{row.text(column)}' could have the day or the month first; write it like 2026-03-31")
    return readings[False]


def write_table(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` takes off."""
    rows = list(rows)
    # The byte-order mark is how Excel knows UTF-8; plain ASCII tables are spared it for other programs' sake.
    encoding = "utf-8" if all(str(row).isascii() for row in rows) else "utf-8-sig"
    with staged_file(path) as staged, staged.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writerow({column: _cell(column) for column in writer.fieldnames})
        writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)


def _records(text: str, separator: str, most: int | None = None) -> Iterable[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if most and reader.line_num > most:
            return
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield reader.line_num, cells


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}" if math.isfinite(value) else ""
    return "'" + value if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
