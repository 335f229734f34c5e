"""What each volume of an ASL series is and how it was timed, from BIDS files and the user's options."""

from pathlib import Path
from typing import Any

import numpy as np

from amyloidpet.errors import InputError
from amyloidpet.io.sidecar import image_stem
from amyloidpet.io.tables import column_key, read_text
from amyloidpet.perfusion import kinetics
from amyloidpet.perfusion.options import LABELLINGS, ORDERS, AslOptions
from amyloidpet.volume import Array

LABEL, CONTROL, M0, DIFFERENCE = "label", "control", "m0scan", "deltam"
_KINDS = {
    **{kind: kind for kind in (LABEL, CONTROL, M0, DIFFERENCE)},
    **{"tag": LABEL, "moscan": M0, "m0": M0, "cbf": "", "norf": "", "n/a": ""},
}
_LONGEST_S = 20  # anything longer is in milliseconds
_PLAUSIBLE_S = (0.1, 6.0)


def context_beside(series: Path) -> Path | None:
    path = series.with_name(f"{image_stem(series).removesuffix('_asl')}_aslcontext.tsv")
    return path if path.exists() else None


def volume_kinds(count: int, context: Path | None, order: str | None) -> Array:
    """An order given by the user settles which of each pair is the label, whatever the context file says."""
    if order and order not in ORDERS:
        raise InputError(f"unknown order '{order}'; use one of {', '.join(ORDERS)}")
    if not (context or order):
        raise InputError("label and control cannot be told apart; give a BIDS --context file, or --order")
    kinds = np.array(_read_context(context) if context else [LABEL] * count, object)
    if len(kinds) != count:
        raise InputError(f"the context file lists {len(kinds)} volumes, and the series has {count}; mend the file")
    paired = np.flatnonzero(np.isin(kinds, (LABEL, CONTROL)))
    if order:
        kinds[paired] = np.resize([DIFFERENCE] if order == "difference" else order.split("-"), len(paired))
    labels, controls = (int((kinds == kind).sum()) for kind in (LABEL, CONTROL))
    if labels != controls or not (labels or DIFFERENCE in kinds):
        raise InputError(
            f"{labels} label and {controls} control volumes do not make pairs; check the context or --order"
        )
    return kinds


def protocol_of(fields: dict[str, Any], options: AslOptions, kinds: Array) -> tuple[kinetics.Protocol, list[str]]:
    """The protocol, and a warning for each thing that had to be assumed."""
    is_signal = np.isin(kinds, (LABEL, CONTROL, DIFFERENCE))

    def timing(given: float | None, key: str, option: str) -> float:
        values = np.array(fields.get(key.lower(), []), float).ravel()
        values = (
            values[:1] if key == "BolusCutOffDelayTime" else values[is_signal] if len(values) == len(kinds) else values
        )
        if len(set(values.round(3))) > 1:
            raise InputError(
                f"the series is multi-delay ({key} varies), and only single-delay ASL is supported;"
                " give one delay's volumes"
            )
        if given is None and not len(values):
            raise InputError(f"timing is missing: no {key} in a sidecar; give {option}, in seconds")
        seconds = as_seconds(values[0] if given is None else given)
        if not _PLAUSIBLE_S[0] <= seconds <= _PLAUSIBLE_S[1]:
            raise InputError(f"a {key} of {seconds:g} s is impossible; give {option}, in seconds")
        return seconds

    warnings = []
    delay_s = timing(options.delay_s, "PostLabelingDelay", "--delay")
    labelling = (options.labelling or str(fields.get("arterialspinlabelingtype", ""))).lower()
    if not labelling:
        labelling = "pcasl"
        warnings.append("The labelling type is not stated; pCASL is assumed.")
    if labelling not in LABELLINGS:
        raise InputError(f"the labelling type '{labelling}' is not supported; use {' or '.join(LABELLINGS)}")
    if labelling == "pasl" and fields.get("boluscutoffflag") is False:
        raise InputError("PASL without a bolus cut-off has no single-delay formula; give a QUIPSS II or Q2TIPS series")
    duration_s = timing(
        options.duration_s, "BolusCutOffDelayTime" if labelling == "pasl" else "LabelingDuration", "--duration"
    )
    if labelling == "pasl" and duration_s >= delay_s:
        raise InputError("PASL's bolus cut-off must come before its inversion time; check --duration and --delay")

    efficiency = options.efficiency or fields.get("labelingefficiency")
    if not efficiency:
        pulses = fields.get("backgroundsuppressionnumberpulses", 0) if fields.get("backgroundsuppression") else 0
        efficiency = kinetics.EFFICIENCY[labelling] * kinetics.SUPPRESSION_PULSE_EFFICIENCY**pulses
        warnings.append(f"The labelling efficiency is not stated; {efficiency:.2f} is assumed.")
    if not 0.2 <= float(efficiency) <= 1:
        raise InputError(f"a labelling efficiency of {efficiency} is impossible; give a fraction, like 0.85")
    tesla = float(fields.get("magneticfieldstrength", 3))
    usual = [t1 for field, t1 in kinetics.BLOOD_T1_S.items() if abs(tesla - field) < 0.2]
    if not (options.blood_t1_s or usual):
        raise InputError(f"there is no consensus T1 of blood at {tesla:g} T; give --blood-t1")
    if not (options.blood_t1_s or "magneticfieldstrength" in fields):
        warnings.append("The field strength is not stated; 3 T is assumed.")
    return kinetics.Protocol(
        labelling, delay_s, duration_s, float(efficiency), as_seconds(options.blood_t1_s or usual[0])
    ), warnings


def slice_delays_s(fields: dict[str, Any], options: AslOptions, shape: tuple[int, ...]) -> Array:
    """How much later each slice of a 2-D readout is taken, shaped to broadcast over a volume."""
    direction = str(fields.get("sliceencodingdirection", "k"))
    axis = "ijk".index(direction[0])
    is_2d = str(fields.get("mracquisitiontype", "")).upper() == "2D"
    if options.slice_time_s is not None:
        delays = np.arange(shape[axis]) * options.slice_time_s
    elif is_2d and len(fields.get("slicetiming", [])) != shape[axis]:
        raise InputError("timing is missing: a 2-D readout needs SliceTiming for every slice; give --slice-time")
    else:
        delays = np.array(fields["slicetiming"], float) if is_2d else np.zeros(shape[axis])
    delays = delays / 1000 if delays.max() > _LONGEST_S else delays
    return np.expand_dims(delays[::-1] if direction.endswith("-") else delays, [a for a in range(3) if a != axis])


def as_seconds(time: float) -> float:
    return float(time) / 1000 if time > _LONGEST_S else float(time)


def _read_context(path: Path) -> list[str]:
    """One word a line. BIDS asks for a header, but real files lack it."""
    words = [line.split("\t")[0].strip(" ,;\"'") for line in read_text(path).splitlines()]
    keys = [column_key(word) for word in words]
    start = keys.index("volume_type") + 1 if "volume_type" in keys else 0
    for line, key in enumerate(keys[start:], start + 1):
        if key and key not in _KINDS:
            raise InputError(
                f"the context file's line {line}, '{words[line - 1][:30]}', is not label, control, m0scan or"
                " deltam; mend it"
            )
    return [_KINDS[key] for key in keys[start:] if key]
