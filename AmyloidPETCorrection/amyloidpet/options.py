"""What a user may choose about a run. Every interface fills in this one type."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

REFERENCES = ("whole-cerebellum", "cerebellar-grey", "pons")


@dataclass(frozen=True, kw_only=True)
class Options:
    tracer: str | None = None  # None takes the metadata's
    frames: str | None = None  # `1` or `1-2`, counted from one
    minutes: float | None = None
    series: str | None = None  # DICOM series number or UID
    label: str | Path | Sequence[float] | None = None  # numbers, a label's name or a calibration file
    model: str | Path | None = None
    device: str = "auto"
    reference: str = REFERENCES[0]
    centiloid_calibration: str | Path | None = None
