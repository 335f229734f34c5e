"""From a scan, and perhaps its corrected twin, to checked figures."""

from dataclasses import dataclass, replace

import numpy as np

from amyloidpet.findings import Findings, Measurement, Region
from amyloidpet.progress import Progress, portion, silent
from amyloidpet.quantification import quality
from amyloidpet.quantification.atlas import COMPOSITE_NUMBERS, REFERENCE_NUMBER, REGIONS, region_labels
from amyloidpet.quantification.level1 import CentiloidCalibration
from amyloidpet.quantification.measure import (
    CENTILOID_CORTEX,
    COMPOSITE,
    PONS,
    WHOLE_CEREBELLUM,
    RegionMean,
    RegionSampler,
    region_name,
)
from amyloidpet.quantification.normalise import normalise
from amyloidpet.tracers import Tracer, centiloid_band
from amyloidpet.volume import Array, Volume

REGION_NUMBERS = {region_name(*region): number for number, region in enumerate(REGIONS, 1)}


@dataclass(frozen=True)
class CentiloidScale:
    tracer: Tracer | None
    unfit_frames: str = ""  # why these frames cannot give a Centiloid, if they cannot
    calibration: CentiloidCalibration | None = None

    def of(self, suvr: float) -> tuple[float | None, str | None]:
        """The Centiloid, or why there is none."""
        if not (self.tracer and self.tracer.centiloid_line):
            return None, f"No Centiloid equation is known for {self.tracer.code if self.tracer else 'this tracer'}."
        if self.unfit_frames:
            return None, self.unfit_frames
        slope, intercept = self.tracer.centiloid_line
        return slope * (self.calibration.standard_suvr(suvr) if self.calibration else suvr) + intercept, None


class Quantifier:
    """Aligns the original scan once; `measure` then serves it and anything else on its grid."""

    def __init__(
        self,
        original: Volume,
        reference: str,
        *,
        may_be_mr: bool = False,
        start: Array | None = None,
        progress: Progress = silent,
    ) -> None:
        self.fit = normalise(original, start=start, progress=portion(progress, 0, 0.85))
        progress(0.85, "Measuring")
        self._original, self._reference = original, reference
        self._sampler = RegionSampler(self.fit.alignment, reference)
        self._means = self._sampler.means(original)
        self.failures = quality.failures(self.fit, self._means, reference, may_be_mr=may_be_mr)
        self.labels = self.fit.alignment.labels_on(original, region_labels(reference))
        nans = np.bincount(self.labels.data[~np.isfinite(original.data)], minlength=REFERENCE_NUMBER + 1)
        self.regions = {
            name: Region(
                number,
                self._sampler.centre_mm(name).tolist(),
                number in COMPOSITE_NUMBERS,
                self._means[name].coverage,
                int(nans[number]),
            )
            for name, number in (REGION_NUMBERS | {reference: REFERENCE_NUMBER}).items()
        }

    def add_to(self, findings: Findings, corrected: Volume | None, scale: CentiloidScale) -> Findings:
        """The findings with both images' figures and their quality control."""
        before = self.measure(self._original, scale)
        after = self.measure(corrected, scale) if corrected else None
        reasons, warnings = list(self.failures), [*findings.qc.warnings, *self._warnings()]
        if after and after.composite_suvr and before.composite_suvr:
            shift = after.composite_suvr / before.composite_suvr - 1
            moved = (
                f"The correction moved the composite SUVR by {shift:+.1%}; the model or label may not suit this scan."
            )
            if abs(shift) > quality.MOST_SUVR_SHIFT:
                reasons.append(moved)
                after = _withheld(reasons)
            elif abs(shift) > quality.USUAL_SUVR_SHIFT:
                warnings.append(moved)
        qc = replace(
            findings.qc,
            passed=not reasons,
            reasons=reasons,
            warnings=warnings,
            brain_correlation=self.fit.brain_correlation,
        )
        return replace(
            findings,
            qc=qc,
            original=before,
            corrected=after,
            regions=self.regions,
            mni_to_scan=self.fit.alignment.matrix.tolist(),
        )

    def _warnings(self) -> list[str]:
        warnings = []
        if nans := sum(region.nan_voxels for region in self.regions.values()):
            warnings.append(f"{nans} voxels inside the regions are not numbers and were left out.")
        partial = [name for name, region in self.regions.items() if region.coverage < quality.LEAST_REGION_COVERAGE]
        if partial and not self.failures:
            warnings.append(f"Too little was imaged to measure: {', '.join(partial)}.")
        return warnings

    def measure(self, volume: Volume, scale: CentiloidScale) -> Measurement:
        if self.failures:
            return _withheld(self.failures)
        means = self._means if volume is self._original else self._sampler.means(volume)
        reference = means[self._reference].mean
        centiloid_suvr = means[CENTILOID_CORTEX].mean / means[WHOLE_CEREBELLUM].mean
        centiloid, withheld = scale.of(centiloid_suvr)
        return Measurement(
            composite_suvr=means[COMPOSITE].mean / reference,
            centiloid_suvr=centiloid_suvr,
            centiloid=centiloid,
            centiloid_band=None if centiloid is None else centiloid_band(centiloid),
            centiloid_withheld=withheld,
            reference_mean=reference,
            pons_mean=_if_imaged(means[PONS], 1.0),
            regions={name: _if_imaged(means[name], reference) for name in REGION_NUMBERS},
        )


def _withheld(reasons: list[str]) -> Measurement:
    return Measurement(centiloid_withheld=" ".join(reasons), regions=dict.fromkeys(REGION_NUMBERS))


def _if_imaged(region: RegionMean, reference: float) -> float | None:
    return region.mean / reference if region.coverage >= quality.LEAST_REGION_COVERAGE else None
