"""What the pipeline gives back."""

from dataclasses import dataclass
from pathlib import Path

from amyloidpet.findings import Findings
from amyloidpet.volume import Volume


@dataclass(frozen=True, eq=False)
class Result:
    """The images all lie on the input's grid."""

    findings: Findings
    original: Volume  # the chosen frames, combined
    corrected: Volume | None = None
    regions: Volume | None = None
    input_files: tuple[Path, ...] = ()  # which saving must never replace

    @property
    def final(self) -> Volume:
        return self.corrected or self.original

    @property
    def suvr(self) -> Volume | None:
        reference = self.findings.final.reference_mean
        return self.final.with_data(self.final.data / reference) if reference else None
