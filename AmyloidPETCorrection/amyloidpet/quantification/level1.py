"""The Centiloid project's Level-1 check, and a stored line from this pipeline's SUVR to the standard one's."""

from dataclasses import asdict, dataclass
from pathlib import Path

from amyloidpet.errors import InputError, refusing
from amyloidpet.formats import stamped, unstamped
from amyloidpet.io.atomic import write_json
from amyloidpet.io.sidecar import read_json

FORMAT_VERSION = 1
LEAST_SCANS = 10
LEAST_R_SQUARED = 0.7  # Klunk 2015's floor for putting another method on the scale


@dataclass(frozen=True)
class CentiloidCalibration:
    """Our SUVR = slope · standard SUVR + intercept, fitted on scans whose standard SUVR is published."""

    slope: float
    intercept: float
    r_squared: float
    subjects: int
    tracer: str
    software: str

    def standard_suvr(self, suvr: float) -> float:
        return (suvr - self.intercept) / self.slope


def meets_level1(slope: float, intercept: float, r_squared: float) -> bool:
    """For the line through our Centiloid against the published one."""
    return 0.98 <= slope <= 1.02 and abs(intercept) <= 2 and r_squared > 0.98


def write_centiloid_calibration(calibration: CentiloidCalibration, path: Path) -> None:
    write_json(path, stamped(asdict(calibration), FORMAT_VERSION))


def read_centiloid_calibration(path: Path) -> CentiloidCalibration:
    with refusing(f"{path.name} is not a Centiloid calibration", "give a file written by amyloidpet level1"):
        record = unstamped(read_json(path), FORMAT_VERSION, path.name)
        calibration = CentiloidCalibration(**record)
        if not (calibration.slope > 0 and calibration.r_squared > LEAST_R_SQUARED):
            raise InputError(f"{path.name} fits too poorly to use; run amyloidpet level1 again")
        return calibration
