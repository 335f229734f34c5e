"""Scans as they travel between the worker and a scene.

An image `name` is two arrays, `name` (frame, i, j, k) and `name.affine`. Its `source` says what is known of it: the
`metadata` read earlier, or else the `origin` files that it was loaded from.
"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from amyloidpet.errors import InputError
from amyloidpet.io.read import read_scan
from amyloidpet.scan import Metadata, Scan
from amyloidpet.tracers import recognise_tracer
from amyloidpet.volume import Array, Volume
from amyloidpet.worker.protocol import Message

_SAME_VALUES = 0.01  # relative error, once any overall scale is taken out


def arrays_of(name: str, image: Scan | Volume) -> dict[str, Array]:
    return {name: image.frames if isinstance(image, Scan) else image.data[None], f"{name}.affine": image.affine}


def bare_scan(message: Message, name: str) -> Scan:
    return Scan(message.arrays[name].astype(np.float32, copy=False), message.arrays[f"{name}.affine"])


def volume_in(message: Message, name: str) -> Volume | None:
    return Volume(message.arrays[name][0], message.arrays[f"{name}.affine"]) if name in message.arrays else None


def scan_in(message: Message, name: str, source: dict[str, Any]) -> Scan:
    scan = bare_scan(message, name)
    if "metadata" in source:
        return replace(scan, metadata=_fitted(metadata_in(source), len(scan.frames)))
    original = read_origin(source)
    if original is None:
        return scan
    check_no_frames_lost(scan, original)
    if original.dicom_header and len(original.frames) == len(scan.frames):
        _check_same_values(scan, original)
    return replace(scan, metadata=_fitted(original.metadata, len(scan.frames)), dicom_header=original.dicom_header)


def check_no_frames_lost(scan: Scan, original: Scan) -> None:
    """Slicer's Add Data can keep only the first frame of a 4-D NIfTI file, and lose its orientation too."""
    if len(scan.frames) == 1 < len(original.frames):
        raise InputError(
            f"Slicer loaded this scan's {len(original.frames)} frames as one volume;"
            " load it with this module's own Open button"
        )


def metadata_in(source: dict[str, Any]) -> Metadata:
    stored: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in source["metadata"].items()}
    return Metadata(**stored)


def read_origin(source: dict[str, Any]) -> Scan | None:
    """The scan as its own files hold it, if they are still there."""
    paths = [Path(path) for path in source.get("origin") or []]
    if not paths or not all(path.exists() for path in paths):
        return None
    if len(paths) == 1:
        return read_scan(paths[0])
    from amyloidpet.io.dicom.read import read_dicom_files  # pydicom is slow to import

    return read_dicom_files(paths)


def source_of(scan: Scan, origin: list[str]) -> dict[str, Any]:
    """What the scene keeps with the node, and what its panel shows."""
    tracer = recognise_tracer(scan.metadata.tracer)
    return {
        "origin": origin,
        "is_dicom": bool(scan.dicom_header),
        "metadata": asdict(scan.metadata),
        "tracer": tracer.code if tracer else None,
        "frames": len(scan.frames),
    }


def _fitted(metadata: Metadata, frames: int) -> Metadata:
    """Times are dropped if the node no longer has the frames that they are for."""
    if all(len(times) == frames for times in (metadata.frame_starts_s, metadata.frame_durations_s) if times):
        return metadata
    return replace(metadata, frame_starts_s=None, frame_durations_s=None)


def _check_same_values(scan: Scan, original: Scan) -> None:
    """Other readers drop per-slice scale factors or order frames by instance number."""
    for index in range(len(scan.frames)):
        ours, theirs = (source.frame(index).canonical() for source in (original, scan))
        if not ours.same_grid(theirs):
            return
        a, b = (volume.data[::2, ::2].ravel().astype(np.float64) for volume in (ours, theirs))
        if (a @ b) ** 2 < (1 - _SAME_VALUES**2) * (a @ a) * (b @ b):
            raise InputError(
                "this volume's values differ from its DICOM files'; load the series with Open DICOM folder"
            )
