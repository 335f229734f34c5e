"""The JSON file beside an image: BIDS, or what dcm2niix writes."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from dateutil import parser as date_parser

from amyloidpet.errors import InputError, refusing
from amyloidpet.scan import Scan

DAY_S = 86_400
_LONGEST_FRAME_S = 10_000  # a larger duration can only be in milliseconds
_LONGEST_UPTAKE_S = 12 * 3600
_IMAGE_SUFFIXES = (".gz", ".nii", ".nrrd", ".nhdr", ".seq", ".hdr", ".img", ".v")
_NO_CORRECTION = ("none", "no", "false", "nac", "uncorrected", "not corrected", "no attenuation correction")


def image_stem(path: Path) -> str:
    name = path.name
    for suffix in _IMAGE_SUFFIXES:
        name = name[: -len(suffix)] if name.lower().endswith(suffix) else name
    return name


def read_json(path: Path) -> dict[str, Any]:
    with refusing(f"{path.suffix[1:].upper()} file {path.name} cannot be read", "mend it"):
        return dict(json.loads(path.read_bytes()))


def sidecars_of(image: Path) -> list[Path]:
    """The image's own sidecar, after any that it inherits from its BIDS data set, most general first."""
    image = image.absolute()
    stem = image_stem(image)
    *entities, suffix = stem.split("_")
    folders = list(image.parents)[:4]
    depth = next((n for n, folder in enumerate(folders, 1) if (folder / "dataset_description.json").exists()), 0)
    inherited = [
        path
        for folder in reversed(folders[:depth])
        for path in sorted(folder.glob("*.json"), key=lambda path: len(path.name))
        if path.stem != stem and path.stem.split("_")[-1] == suffix and set(path.stem.split("_")[:-1]) <= set(entities)
    ]
    own = (image.with_name(stem + ending) for ending in (".json", ".JSON"))
    return inherited + [path for path in own if path.exists()][:1]


def sidecar_fields(paths: list[Path]) -> dict[str, Any]:
    """Merged, with lower-case keys and without the fields that say nothing."""
    fields: dict[str, Any] = {}
    for path in paths:
        with refusing("the scan's JSON sidecar cannot be read", "mend or remove it"):
            stated = json.loads(path.read_bytes(), parse_constant=lambda _: None)  # NaN says nothing
            fields |= {key.lower(): value for key, value in stated.items()}
    return {key: value for key, value in fields.items() if value not in (None, "", "n/a", [])}


def with_sidecar(scan: Scan, image: Path) -> Scan:
    paths = sidecars_of(image)
    fields = sidecar_fields(paths)
    with refusing("a field of the scan's JSON sidecar is not understood", "mend or remove it"):
        decay = fields.get("imagedecaycorrected", fields.get("decaycorrection"))
        attenuation = fields.get("attenuationcorrection", fields.get("attenuationcorrectionmethod"))
        found: dict[str, Any] = _timing(fields, len(scan.frames)) | {
            "tracer": " ".join(str(fields[key]) for key in ("tracername", "radiopharmaceutical") if key in fields),
            "modality": str(fields.get("modality", "")),
            "units": str(fields.get("units", "")),
            "half_life_s": float(fields["radionuclidehalflife"]) if "radionuclidehalflife" in fields else None,
            "decay_corrected": None if decay is None else str(decay).strip().lower() not in _NO_CORRECTION,
            "attenuation_corrected": None if attenuation is None else str(attenuation).lower() not in _NO_CORRECTION,
        }
    metadata = replace(scan.metadata, **{name: value for name, value in found.items() if value not in (None, "")})
    return replace(scan, metadata=metadata, files=(*scan.files, *paths))


def within_half_a_day(seconds: float) -> float:
    """A difference between two times of day, taken across midnight if that is shorter."""
    return (seconds + DAY_S / 2) % DAY_S - DAY_S / 2


def _timing(fields: dict[str, Any], frames: int) -> dict[str, Any]:
    durations, starts = (np.array(fields.get(key, []), float).ravel() for key in ("frameduration", "frametimesstart"))
    unit = str(fields.get("framedurationunits", "")).lower()
    in_milliseconds = unit.startswith(("ms", "milli")) or durations.max(initial=0) > _LONGEST_FRAME_S
    to_seconds = 0.001 if in_milliseconds else 60.0 if unit.startswith("min") else 1.0
    if len(starts) == len(durations):
        starts = starts[durations > 0]
    durations = durations[durations > 0] * to_seconds
    starts = starts * to_seconds
    if len(durations) == 1:
        durations = np.repeat(durations, frames)
    if frames == 1 and len(durations) > 1:  # the image is the sum of the frames listed
        durations, starts = durations.sum(keepdims=True), starts[:1]
    if len(durations) not in (0, frames) or (len(starts) not in (0, frames) and frames > 1):
        raise InputError(
            f"the sidecar lists {len(durations)} durations and {len(starts)} start times for {frames} frames;"
            " mend FrameDuration and FrameTimesStart"
        )
    if not len(starts):
        starts = np.cumsum(durations) - durations
    scan_start = float(fields.get("scanstart", 0)) * to_seconds
    if len(starts) and starts[0] == 0 < scan_start:  # counted from the scan's start rather than from TimeZero
        starts += scan_start

    injection = None
    if "injectionstart" in fields:
        injection = float(fields["injectionstart"])
        injection *= 0.001 if abs(injection) > _LONGEST_UPTAKE_S else 1.0
    elif (clock := fields.get("radiopharmaceuticalstarttime", fields.get("injectiontime"))) and "timezero" in fields:
        injection = within_half_a_day(
            (date_parser.parse(clock) - date_parser.parse(fields["timezero"])).total_seconds()
        )
    return {
        "frame_starts_s": tuple(starts[:frames].tolist()) or None,
        "frame_durations_s": tuple(durations.tolist()) or None,
        "injection_s": injection,
    }
