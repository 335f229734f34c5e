"""From label, control and M0 images to each repeat's blood flow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from amyloidpet.errors import InputError
from amyloidpet.head import brain_level
from amyloidpet.perfusion import acquisition, kinetics
from amyloidpet.perfusion.options import AslOptions
from amyloidpet.perfusion.tissue import averaged_onto
from amyloidpet.scan import Scan
from amyloidpet.volume import Array, Volume

PLAUSIBLE_FLOW = (5.0, 150.0)  # of the whole head's mean
_HEAD_FRACTION = 0.4


@dataclass(frozen=True, eq=False)
class AslScan:
    series: Scan
    kinds: Array
    fields: dict[str, Any]  # the series' sidecar
    m0: Scan | None = None
    m0_fields: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Flow:
    repeats: Array  # (repeat, i, j, k) in mL/100 g/min; zero outside the mask
    mask: Volume
    protocol: kinetics.Protocol
    warnings: list[str]

    @property
    def mean(self) -> Volume:
        return self.mask.with_data(self.repeats.mean(axis=0))


def flow_of(scan: AslScan, options: AslOptions) -> Flow:
    protocol, warnings = acquisition.protocol_of(scan.fields, options, scan.kinds)
    frames = scan.series.frames
    labels, controls, given = (
        frames[scan.kinds == kind] for kind in (acquisition.LABEL, acquisition.CONTROL, acquisition.DIFFERENCE)
    )
    differences = controls - labels if len(labels) else given
    m0, picture = _m0(scan, controls, np.abs(differences.mean(axis=0)), options)
    smooth = Volume(np.nan_to_num(picture), scan.series.affine).smoothed(5, mode="nearest")
    level = brain_level(smooth)
    inside = ndimage.binary_fill_holes(smooth.data > _HEAD_FRACTION * level)
    inside &= np.isfinite(differences).all(axis=0) & (m0 > 0.2 * np.nanmedian(m0[inside]))

    per_signal = protocol.flow_per_signal(acquisition.slice_delays_s(scan.fields, options, inside.shape))
    scale = np.divide(per_signal, m0, out=np.zeros(inside.shape, np.float32), where=inside, casting="unsafe")
    flow = Flow(np.ascontiguousarray(np.nan_to_num(differences) * scale), smooth.with_data(inside), protocol, warnings)
    typical = float(flow.mean.data[inside].mean()) if inside.any() else 0.0
    if typical < -PLAUSIBLE_FLOW[0] / 2:
        raise InputError(
            "the perfusion signal is negative, so label and control are swapped;"
            " mend the context, or give the other --order"
        )
    if not PLAUSIBLE_FLOW[0] <= typical <= PLAUSIBLE_FLOW[1]:
        raise InputError(
            f"the mean flow comes to {typical:.1f} mL/100 g/min, which is impossible;"
            " check the order of the volumes, the timing and M0's scale"
        )
    return flow


def _m0(scan: AslScan, controls: Array, signal: Array, options: AslOptions) -> tuple[Array, Array]:
    """Equilibrium magnetisation on the series' grid, and an image that shows where the head is."""
    grid, is_m0 = scan.series.frame(0), scan.kinds == acquisition.M0
    # BIDS' M0Estimate is that of blood, which already holds the partition coefficient.
    estimate = float(scan.fields.get("m0estimate", 0)) * kinetics.PARTITION_ML_PER_G
    if options.m0_value or (estimate and not (scan.m0 or is_m0.any())):
        return np.full(signal.shape, options.m0_value or estimate), controls.mean(axis=0) if len(controls) else signal
    if scan.m0:
        image, fields, which = Volume(scan.m0.frames.mean(axis=0), scan.m0.affine), scan.m0_fields or {}, None
    elif is_m0.any():
        image, fields, which = grid.with_data(scan.series.frames[is_m0].mean(axis=0)), scan.fields, is_m0
    elif len(controls) and scan.fields.get("backgroundsuppression") is False:
        image, fields, which = grid.with_data(controls.mean(axis=0)), scan.fields, scan.kinds == acquisition.CONTROL
    else:
        raise InputError(
            "M0 is missing, and controls that may be background-suppressed cannot stand in; give --m0 or --m0-value"
        )
    times = np.array(fields.get("repetitiontimepreparation", []), float).ravel()
    times = times[which] if which is not None and len(times) == len(which) else times
    repetition_s = options.m0_repetition_s or (float(times.mean()) if len(times) else 0.0)
    m0 = averaged_onto(image.filled(), grid).data / kinetics.recovered_share(acquisition.as_seconds(repetition_s))
    return m0, m0
