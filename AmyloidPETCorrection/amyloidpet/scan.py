"""A PET scan as it was read: its frames, and what its headers say of them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from amyloidpet.errors import InputError
from amyloidpet.volume import Array, Volume, check_affine, spacing_of

MAX_FRAME_VOXELS = 2**28
MAX_SCAN_VOXELS = 2**30
MAX_FRAMES = 500
MAX_FILES = 100_000
VOXEL_RANGE_MM = (0.2, 12.0)
_FLATTEST_VOXEL = 0.7  # its volume against a rectangular one's; a 30° gantry tilt gives 0.87


@dataclass(frozen=True)
class Metadata:
    """Times are seconds on one clock, whose zero is arbitrary. None and "" mean that the headers do not say."""

    tracer: str = ""
    modality: str = ""
    units: str = ""
    frame_starts_s: tuple[float, ...] | None = None
    frame_durations_s: tuple[float, ...] | None = None
    injection_s: float | None = None
    half_life_s: float | None = None
    decay_corrected: bool | None = None
    attenuation_corrected: bool | None = None
    already_corrected: bool = False  # by this product
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scan:
    frames: Array  # (frame, i, j, k), float32
    affine: Array
    metadata: Metadata = Metadata()
    files: tuple[Path, ...] = ()
    dicom_header: Any = field(default=None, repr=False)  # of the first slice, for derived DICOM

    def __post_init__(self) -> None:
        check_size(self.frames.shape[1:], len(self.frames))
        check_affine(self.affine)
        spacing = spacing_of(self.affine)
        if spacing.min() < VOXEL_RANGE_MM[0] or spacing.max() > VOXEL_RANGE_MM[1]:
            sizes = " × ".join(f"{side:.3g}" for side in spacing)
            raise InputError(f"voxels of {sizes} mm are impossible for PET; mend the header's geometry")
        if abs(np.linalg.det(self.affine[:3, :3])) < _FLATTEST_VOXEL * spacing.prod():
            raise InputError("the image's axes are far from perpendicular; mend the header's geometry")

    @staticmethod
    def of(volume: Volume, metadata: Metadata = Metadata()) -> "Scan":
        return Scan(volume.data.astype(np.float32, copy=False)[None], volume.affine, metadata)

    def frame(self, index: int) -> Volume:
        return Volume(self.frames[index], self.affine)

    def only_frame(self) -> Volume:
        if len(self.frames) > 1:
            raise InputError(
                f"an image that should be one 3-D map holds {len(self.frames)}; give each map in a file of its own"
            )
        return self.frame(0)


def check_size(shape: tuple[int, ...], frames: int) -> None:
    """Readers call this with what the header claims, before they take any memory."""
    sizes = " × ".join(map(str, shape))
    if len(shape) != 3 or min(shape) < 2 or frames < 1:
        raise InputError(f"the image is {sizes}: 2-D or empty, not a 3-D scan; give the whole volume")
    voxels = int(shape[0]) * int(shape[1]) * int(shape[2])
    if voxels > MAX_FRAME_VOXELS or frames > MAX_FRAMES or voxels * int(frames) > MAX_SCAN_VOXELS:
        raise InputError(
            f"{frames} frame(s) of {sizes} voxels are over the limits ({MAX_FRAME_VOXELS:,} voxels a frame,"
            f" {MAX_SCAN_VOXELS:,} in all, {MAX_FRAMES} frames); crop to the head, or export fewer frames"
        )
