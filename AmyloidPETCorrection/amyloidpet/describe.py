"""What was understood of a scan, without anything that names the patient."""

from dataclasses import asdict
from typing import Any

import nibabel as nib
import numpy as np

from amyloidpet.errors import InputError
from amyloidpet.frames import choose_frames
from amyloidpet.options import Options
from amyloidpet.scan import Scan
from amyloidpet.tracers import choose_tracer, recognise_tracer
from amyloidpet.volume import spacing_of


def describe(scan: Scan, options: Options) -> dict[str, Any]:
    recorded = recognise_tracer(scan.metadata.tracer)
    facts = asdict(scan.metadata) | {
        "tracer": recorded.code if recorded else None,
        "tracer_as_recorded": scan.metadata.tracer,
        "shape": list(scan.frames.shape[1:]),
        "frames": len(scan.frames),
        "voxel_mm": spacing_of(scan.affine).round(4).tolist(),
        "axes": "".join(nib.aff2axcodes(scan.affine)),
        "files": len(scan.files),
        "highest_values": [float(np.max(frame, where=np.isfinite(frame), initial=0)) for frame in scan.frames],
    }
    try:
        tracer = choose_tracer(options.tracer, scan.metadata.tracer) if options.tracer or recorded else None
        choice = choose_frames(scan, tracer, frames=options.frames, minutes=options.minutes)
    except InputError as error:
        return facts | {"frames_used": None, "frames_reason": str(error)}
    return facts | {
        "frames_used": choice.numbers,
        "frames_reason": choice.reason,
        "minutes_used": choice.minutes,
        "minutes_after_injection": choice.after_injection_minutes,
    }
