"""Which label c a scan is corrected with: its tracer's, a named one, typed numbers, or a saved calibration."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from amyloidpet.errors import InputError, refusing
from amyloidpet.formats import stamped, unstamped
from amyloidpet.io.atomic import write_json
from amyloidpet.io.sidecar import read_json
from amyloidpet.network.model_file import Label, Model
from amyloidpet.tracers import Tracer, recognise_tracer
from amyloidpet.volume import Volume

FORMAT_VERSION = 1
MOST_SMOOTHING_MM = 12.0
LABEL_RANGE = (-0.1, 1.1)  # the paper's cube; the network has never been shown anything far outside it


@dataclass(frozen=True)
class Calibration:
    """A label, and the smoothing that goes before it, for one model."""

    name: str
    label: Label
    model_sha256: str
    smooth_mm: float = 0.0
    fit: dict[str, Any] = field(default_factory=dict)  # how it was fitted and how well, for the record


def write_calibration(calibration: Calibration, path: Path) -> None:
    write_json(path, stamped(asdict(calibration), FORMAT_VERSION))


def read_calibration(path: Path) -> Calibration:
    with refusing(f"{path.name} is not a label calibration", "give a file written by amyloidpet calibrate"):
        record = unstamped(read_json(path), FORMAT_VERSION, path.name)
        label, smooth_mm = tuple(map(float, record["label"])), float(record["smooth_mm"])
        if not 0 <= smooth_mm <= MOST_SMOOTHING_MM:
            raise ValueError(f"smooth_mm is {smooth_mm}")
        return Calibration(str(record["name"]), label, record["model_sha256"], smooth_mm, record.get("fit", {}))


def presmoothed(volume: Volume, fwhm_mm: float) -> Volume:
    if not fwhm_mm:
        return volume
    smooth = volume.filled().smoothed(fwhm_mm, mode="reflect")
    return volume.with_data(np.where(np.isfinite(volume.data), smooth.data, np.nan))


def label_named(model: Model, name: str) -> Label | None:
    """The label of that name, in any letter case; or the model's only label for the tracer of that name."""
    for known, label in model.labels.items():
        if known.casefold() == name.casefold():
            return label
    tracer = recognise_tracer(name)
    of_tracer = [label for known, label in model.labels.items() if tracer and recognise_tracer(known) == tracer]
    return of_tracer[0] if len(of_tracer) == 1 else None


def choose_label(model: Model, tracer: Tracer | None, asked: str | Path | Sequence[float] | None = None) -> Calibration:
    known = ", ".join(model.labels)
    if asked is None:
        code = tracer.code if tracer else "an unnamed tracer"
        if label := label_named(model, code):
            return Calibration(code, label, model.sha256)
        raise InputError(f"the model has no label for {code}; give --label: a calibration, or one of {known}")
    if isinstance(asked, str) and not asked.strip():
        raise InputError("the label is empty; type its numbers, or choose a calibration file")
    if not isinstance(asked, str | Path):
        chosen = Calibration("typed", tuple(map(float, asked)), model.sha256)
    elif Path(asked).is_file():
        chosen = read_calibration(Path(asked))
    elif Path(asked).suffix.lower() != ".json" and (label := label_named(model, str(asked))):
        chosen = Calibration(str(asked), label, model.sha256)
    else:
        chosen = Calibration("typed", _typed_numbers(str(asked), known), model.sha256)
    if chosen.model_sha256 != model.sha256:
        raise InputError(
            f"the calibration '{chosen.name}' was fitted for another model; give that model, or fit it again"
        )
    size, (lowest, highest) = model.architecture.label_size, LABEL_RANGE
    if len(chosen.label) != size or not all(lowest - 1e-6 <= value <= highest + 1e-6 for value in chosen.label):
        raise InputError(
            f"a label is {size} numbers from {lowest} to {highest}, one each for {', '.join(model.domains)}"
        )
    return chosen


def _typed_numbers(text: str, known: str) -> Label:
    numbers = text.strip("[]() ")
    numbers = numbers.replace(",", ".").replace(";", " ") if ";" in numbers else numbers.replace(",", " ")
    try:
        return tuple(map(float, numbers.split()))
    except ValueError:
        raise InputError(f"the label '{text}' is no file, nor numbers like 0.2,0.7,0.1, nor one of {known}") from None
