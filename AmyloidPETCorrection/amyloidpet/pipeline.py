"""The one way that a scan flows: read, choose frames, correct, normalise, measure."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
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
from amyloidpet.threads import single_threaded_blas
from amyloidpet.tracers import choose_tracer
from amyloidpet.version import VERSION
from amyloidpet.volume import Array, Volume

if TYPE_CHECKING:
    from amyloidpet.correction.corrector import Corrector

_PET = ("PT", "PET")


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
    model = read_model(Path(options.model) if options.model else None) if correct else None
    label = choose_label(model, tracer, options.label) if model else None
    warnings = [*scan.metadata.warnings, *choice.warnings]
    if scan.metadata.attenuation_corrected is None:
        warnings.append("The metadata does not say whether the scan is attenuation-corrected.")
    if moved_mm:
        warnings.append(f"The head moved {moved_mm:.1f} mm between frames; they were realigned.")

    aligned = 0.05 if not quantify else 0.6 if correct else 1.0
    with single_threaded_blas(), ThreadPoolExecutor(1) as pool:
        # Aligning takes about as long as importing torch, so the two go side by side.
        loading = pool.submit(corrector_for, model, options.device) if model else None
        quantifier = corrected = model_use = None
        if quantify:
            may_be_mr = scan.metadata.modality.upper() not in _PET and not scan.metadata.tracer
            aligning = portion(progress, 0.05, aligned)
            quantifier = Quantifier(original, options.reference, may_be_mr=may_be_mr, start=start, progress=aligning)
        if loading and label:
            corrector = loading.result()
            correction = corrector.correct(
                presmoothed(original, label.smooth_mm), label.label, portion(progress, aligned, 1)
            )
            corrected = correction.volume
            warnings += correction.warnings
            model_use = ModelUse(
                label.model_sha256,
                corrector.model.trained_on,
                list(label.label),
                label.name,
                label.smooth_mm,
                correction.device,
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
    findings = Findings(provenance, QualityControl(True, [], warnings, frame_movement_mm=moved_mm))
    if quantifier:
        findings = quantifier.add_to(findings, corrected, CentiloidScale(tracer, choice.unfit_for_centiloid, line))
    return Result(findings, original, corrected, quantifier.labels if quantifier else None, scan.files)


@lru_cache(maxsize=2)
def corrector_for(model: Model, device: str) -> "Corrector":
    from amyloidpet.correction.corrector import Corrector  # torch takes seconds to import, and quantify needs none

    return Corrector(model, device)


def _check_kind(scan: Scan, will_correct: bool) -> None:
    metadata = scan.metadata
    if metadata.modality.upper() not in (*_PET, "", "OT", "UNKNOWN"):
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
