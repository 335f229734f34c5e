"""ECAT 7, through nibabel."""

from pathlib import Path

import numpy as np
from nibabel import ecat

from amyloidpet.errors import InputError
from amyloidpet.scan import Metadata, Scan, check_size

_IMAGE_VOLUME_TYPES = (6, 7)
_ATTENUATION_BITS = 2 | 4  # measured or calculated
_DECAY_BIT = 512
# Head first and supine, voxels are stored towards the left, back and feet; nibabel's "neurological" makes that RAS.
_HEAD_FIRST_SUPINE, _UNKNOWN = 3, 8


def read_ecat(path: Path) -> Scan:
    image = ecat.load(path)
    header, frames = image.header, image.get_subheaders()
    if header["file_type"] not in _IMAGE_VOLUME_TYPES:
        raise InputError("the ECAT file holds a sinogram or another kind of matrix; give the reconstructed image")
    if header["patient_orientation"] not in (_HEAD_FIRST_SUPINE, _UNKNOWN, 0):
        raise InputError("the ECAT scan was not taken head first and supine; convert it to NIfTI and check its sides")
    subheaders = frames.subheaders
    shape = tuple(int(size) for size in frames.get_shape(0))
    check_size(shape, len(subheaders))
    order = sorted(range(len(subheaders)), key=lambda index: int(subheaders[index]["frame_start_time"]))
    calibration = float(header["ecat_calibration_factor"]) or 1.0
    data = np.stack(
        [
            frames.raw_data_from_fileobj(index, "neurological")
            * np.float32(subheaders[index]["scale_factor"] * calibration)
            for index in order
        ],
        dtype=np.float32,
    )
    spacing = np.array(frames.get_zooms()[:3], float)
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = -spacing * (np.array(shape) - 1) / 2
    applied = int(subheaders[0]["corrections_applied"])
    is_stated = header["patient_orientation"] == _HEAD_FIRST_SUPINE
    metadata = Metadata(
        tracer=header["radiopharmaceutical"].item().decode("latin-1"),
        modality="PT",
        units=header["data_units"].item().decode("latin-1"),
        frame_starts_s=tuple(int(subheaders[index]["frame_start_time"]) / 1000 for index in order),
        frame_durations_s=tuple(int(subheaders[index]["frame_duration"]) / 1000 for index in order),
        injection_s=float(header["dose_start_time"]) - float(header["scan_start_time"])
        if header["dose_start_time"]
        else None,
        half_life_s=float(header["isotope_halflife"]) or None,
        decay_corrected=bool(applied & _DECAY_BIT) if applied else None,
        attenuation_corrected=bool(applied & _ATTENUATION_BITS) if applied else None,
        warnings=()
        if is_stated
        else ("The ECAT header does not say how the patient lay; head first, supine is assumed.",),
    )
    return Scan(data, affine, metadata, (path,))
