"""The one way that a scan flows: read, choose frames, correct, normalise, measure."""

import hashlib
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from amyloidpet.correction.labels import choose_label, presmoothed
from amyloidpet.errors import InputError
from amyloidpet.findings import Findings, ModelUse, Provenance, QualityControl
from amyloidpet.frames import choose_frames, combine_frames
from amyloidpet.io.atomic import sha256_of
from amyloidpet.io.read import read_scan
from amyloidpet.network.model_file import Model, read_model
from amyloidpet.options import REFERENCES, Options
from amyloidpet.progress import Progress, portion, silent
from amyloidpet.quantification.level1 import read_centiloid_calibration
from amyloidpet.quantification.quantify import CentiloidScale, Quantifier
from amyloidpet.result import Result
from amyloidpet.scan import Scan
from amyloidpet.tracers import choose_tracer
from amyloidpet.version import VERSION
from amyloidpet.volume import Array, Volume

if TYPE_CHECKING:
    from amyloidpet.correction.corrector import Corrector

MOST_SUVR_SHIFT = 0.03  # by the correction; the shipped model stays under 1%


def process(
    source: str | Path | Scan,
    options: Options,
    *,
    correct: bool = True,
    quantify: bool = True,
    name: str | None = None,
    start: Array | None = None,
    progress: Progress = silent,
) -> Result:
    """`name` is what the result calls its source; `start` is an MNI-to-scan matrix to align from."""
    if options.reference not in REFERENCES:
        raise InputError(f"unknown reference '{options.reference}'; use one of {', '.join(REFERENCES)}")
    progress(0, "Reading")
    scan = source if isinstance(source, Scan) else read_scan(source, series=options.series)
    _check_kind(scan, correct)
    tracer = choose_tracer(options.tracer, scan.metadata.tracer)
    choice = choose_frames(scan, tracer, frames=options.frames, minutes=options.minutes)
    original, moved_mm = combine_frames(scan, choice.indices, tracer)
    _check_activity(original)
    stored_line = options.centiloid_calibration
    line = read_centiloid_calibration(Path(stored_line)) if stored_line and quantify else None
    warnings = [*scan.metadata.warnings, *choice.warnings, *filter(None, [choice.unfit_for_centiloid])]
    if scan.metadata.attenuation_corrected is None:
        warnings.append("The metadata does not say whether the scan is attenuation-corrected.")
    if moved_mm:
        warnings.append(f"The head moved {moved_mm:.1f} mm between frames; they were realigned.")

    corrected = model_use = None
    halfway = 0.5 if correct and quantify else 1.0 if correct else 0.1
    if correct:
        model = read_model(Path(options.model) if options.model else None)
        label = choose_label(model, tracer, options.label)
        progress(0.1, "Correcting")
        correction = corrector_for(model, options.device).correct(
            presmoothed(original, label.smooth_mm), label.label, portion(progress, 0.1, halfway)
        )
        corrected = correction.volume
        warnings += correction.warnings
        model_use = ModelUse(
            model.sha256, model.trained_on, list(label.label), label.name, label.smooth_mm, correction.device
        )
    provenance = Provenance(
        software=f"amyloidpet {VERSION}",
        source=name or ("an image in memory" if isinstance(source, Scan) else Path(source).absolute().name),
        input_sha256=_input_hash(scan),
        tracer=tracer.code,
        units=scan.metadata.units,
        frames=choice.numbers,
        frames_reason=choice.reason,
        minutes=choice.minutes,
        minutes_after_injection=list(choice.after_injection_minutes or []) or None,
        reference=options.reference if quantify else None,
        model=model_use,
        centiloid_calibration=asdict(line) if line else None,
    )
    if not quantify:
        return Result(
            Findings(provenance, QualityControl(True, [], warnings, None, moved_mm)),
            original,
            corrected,
            None,
            scan.files,
        )

    quantifier = Quantifier(original, options.reference, start=start, progress=portion(progress, halfway, 1))
    scale = CentiloidScale(tracer, choice.unfit_for_centiloid, line)
    before = quantifier.measure(original, scale)
    after = quantifier.measure(corrected, scale) if corrected else None
    if after and after.composite_suvr and before.composite_suvr:
        shift = after.composite_suvr / before.composite_suvr - 1
        if abs(shift) > MOST_SUVR_SHIFT:
            warnings.append(f"The correction moved the composite SUVR by {shift:+.1%}; rely on the original's figures.")
    qc = QualityControl(
        not quantifier.failures,
        quantifier.failures,
        warnings + quantifier.warnings,
        quantifier.fit.brain_correlation,
        moved_mm,
    )
    findings = Findings(provenance, qc, before, after, quantifier.regions, quantifier.fit.alignment.matrix.tolist())
    progress(1, "Measuring")
    return Result(findings, original, corrected, quantifier.labels, scan.files)


@lru_cache(maxsize=2)
def corrector_for(model: Model, device: str) -> "Corrector":
    from amyloidpet.correction.corrector import Corrector  # torch takes seconds to import, and quantify needs none

    return Corrector(model, device)


def _check_kind(scan: Scan, will_correct: bool) -> None:
    metadata = scan.metadata
    if metadata.modality.upper() not in ("", "PT", "PET", "OT", "UNKNOWN"):
        raise InputError(f"the scan is {metadata.modality}, not PET; give an amyloid PET scan")
    if metadata.attenuation_corrected is False:
        raise InputError("the scan's metadata says that it is not attenuation-corrected; give the corrected series")
    if will_correct and metadata.already_corrected:
        raise InputError("amyloidpet has already corrected this scan; give the original, or only quantify this one")


def _check_activity(volume: Volume) -> None:
    is_finite = np.isfinite(volume.data)
    lowest, highest = volume.data.min(where=is_finite, initial=np.inf), volume.data.max(where=is_finite, initial=0)
    if highest <= max(lowest, 0):
        raise InputError("the image is empty: it holds no activity; check the file and the frames chosen")
    if lowest < 0 and volume.data.sum(where=is_finite, dtype=np.float64) <= 0:
        raise InputError("the image is mostly negative, as CT is; give an amyloid PET scan")


def _input_hash(scan: Scan) -> str:
    """Of the image file, or of a series' files in order; sidecars are left out, so that sha256sum agrees."""
    images = [path for path in scan.files if path.suffix.lower() != ".json"]
    return sha256_of(images) if images else hashlib.sha256(scan.frames.ravel(order="K").data).hexdigest()
