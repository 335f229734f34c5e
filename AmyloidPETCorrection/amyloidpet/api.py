"""The Python API: the commands as functions. They raise InputError where the command exits with 2."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from amyloidpet.io.read import read_scan
from amyloidpet.options import Options
from amyloidpet.pipeline import process
from amyloidpet.progress import Progress, silent
from amyloidpet.report.save import save
from amyloidpet.result import Result
from amyloidpet.scan import Metadata, Scan
from amyloidpet.volume import Volume

__all__ = ["Metadata", "Result", "Scan", "Volume", "correct", "quantify", "read_scan", "run", "save"]

Source = str | Path | Scan | Volume


class Keywords(TypedDict, total=False):
    """The fields of `Options`, for type checkers."""

    tracer: str | None
    frames: str | None
    minutes: float | None
    series: str | None
    label: str | Path | Sequence[float] | None
    model: str | Path | None
    device: str
    reference: str
    centiloid_calibration: str | Path | None


def run(scan: Source, *, progress: Progress = silent, **options: Unpack[Keywords]) -> Result:
    """Correct a scan, and measure it before and after."""
    return process(_as_scan(scan), Options(**options), progress=progress)


def correct(scan: Source, *, progress: Progress = silent, **options: Unpack[Keywords]) -> Result:
    """Correct a scan; the image is the result's `corrected`."""
    return process(_as_scan(scan), Options(**options), quantify=False, progress=progress)


def quantify(scan: Source, *, progress: Progress = silent, **options: Unpack[Keywords]) -> Result:
    """Measure a scan as it is."""
    return process(_as_scan(scan), Options(**options), correct=False, progress=progress)


def _as_scan(source: Source) -> str | Path | Scan:
    return Scan.of(source) if isinstance(source, Volume) else source
