"""What a user may choose about an ASL run. None takes the sidecar's value, or else the consensus one."""

from dataclasses import dataclass
from pathlib import Path

METHODS = ("regression", "voxelwise")  # the first has the lower error on simulation
LABELLINGS = ("pcasl", "pasl")
ORDERS = ("label-control", "control-label", "difference")


@dataclass(frozen=True, kw_only=True)
class AslOptions:
    context: str | Path | None = None
    order: str | None = None  # in place of a context file
    labelling: str | None = None
    delay_s: float | None = None  # post-labelling delay, or PASL's inversion time
    duration_s: float | None = None  # labelling duration, or PASL's bolus cut-off time
    efficiency: float | None = None
    blood_t1_s: float | None = None
    slice_time_s: float | None = None
    m0_value: float | None = None
    m0_repetition_s: float | None = None
    method: str = METHODS[0]
