"""A result's figures, and their form in result.json. It needs no library, so Slicer's own process can read them."""

from dataclasses import asdict, dataclass, field
from typing import Any

from amyloidpet.formats import stamped, unstamped

FORMAT_VERSION = 1
CENTILOID_NOTE = "Centiloid is an estimate: this MRI-free pipeline has not been validated on GAAIN's full set."


@dataclass(frozen=True)
class Measurement:
    """One image's figures. None means withheld; `centiloid_withheld` and the quality control say why."""

    composite_suvr: float | None = None
    centiloid_suvr: float | None = None
    centiloid: float | None = None
    centiloid_band: str | None = None
    centiloid_withheld: str | None = None
    reference_mean: float | None = None  # in the scan's units
    pons_mean: float | None = None
    regions: dict[str, float | None] = field(default_factory=dict)  # SUVR, as in `left frontal`


@dataclass(frozen=True)
class Region:
    number: int  # in regions.nii.gz
    centre_ras_mm: list[float]
    in_composite: bool
    coverage: float
    nan_voxels: int


@dataclass(frozen=True)
class QualityControl:
    passed: bool
    reasons: list[str]  # why not
    warnings: list[str]
    brain_correlation: float | None = None
    frame_movement_mm: float = 0.0


@dataclass(frozen=True)
class ModelUse:
    sha256: str
    trained_on: str
    label: list[float]
    label_name: str
    smooth_mm: float
    device: str


@dataclass(frozen=True)
class Provenance:
    software: str
    source: str
    input_sha256: str
    tracer: str
    units: str
    frames: list[int]  # counted from one
    frames_reason: str
    minutes: float | None
    minutes_after_injection: list[float] | None
    reference: str | None = None
    model: ModelUse | None = None
    centiloid_calibration: dict[str, Any] | None = None


@dataclass(frozen=True)
class Findings:
    """Everything in result.json."""

    provenance: Provenance
    qc: QualityControl
    original: Measurement | None = None
    corrected: Measurement | None = None
    regions: dict[str, Region] = field(default_factory=dict)
    mni_to_scan: list[list[float]] | None = None  # the affine part of the alignment

    @property
    def final(self) -> Measurement:
        """The corrected scan's figures if there are any, else the original's."""
        return self.corrected or self.original or Measurement()

    @property
    def measurements(self) -> dict[str, Measurement]:
        return {name: found for name, found in (("original", self.original), ("corrected", self.corrected)) if found}

    @property
    def notice(self) -> str:
        model = self.provenance.model
        return "Research use only." + (f" The model was trained on {model.trained_on}." if model else "")

    @property
    def centiloid_note(self) -> str:
        calibration = self.provenance.centiloid_calibration
        return (
            f"Centiloid uses a Level-1 calibration on {calibration['subjects']} scans."
            if calibration
            else CENTILOID_NOTE
        )

    def to_json(self) -> dict[str, Any]:
        notes = {"notice": self.notice} | ({"centiloid_note": self.centiloid_note} if self.original else {})
        return stamped(notes | asdict(self), FORMAT_VERSION)

    @staticmethod
    def from_json(record: dict[str, Any]) -> "Findings":
        record = unstamped(record, FORMAT_VERSION, "the result")
        model = record["provenance"]["model"]
        return Findings(
            provenance=Provenance(**record["provenance"] | {"model": model and ModelUse(**model)}),
            qc=QualityControl(**record["qc"]),
            original=record["original"] and Measurement(**record["original"]),
            corrected=record["corrected"] and Measurement(**record["corrected"]),
            regions={name: Region(**region) for name, region in record["regions"].items()},
            mni_to_scan=record["mni_to_scan"],
        )
