"""Grey and white matter fractions: read from SPM, FSL or FreeSurfer output, and brought to the ASL grid."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from amyloidpet.errors import InputError
from amyloidpet.motion import MotionTracker
from amyloidpet.volume import Volume

GREY_FLOW_OVER_WHITE = 3.0  # roughly; only for checking the alignment
MOST_MISALIGNMENT_MM = 4.0
_LEAST_OVERLAP = 0.85
_LEAST_CORRELATION = 0.25
_MOST_SAMPLES = 6  # along each axis of an ASL voxel
_FREESURFER_GREY = (
    3,
    8,
    9,
    10,
    11,
    12,
    13,
    17,
    18,
    26,
    42,
    47,
    48,
    49,
    50,
    51,
    52,
    53,
    54,
    58,
    *range(1000, 3000),
    *range(11100, 12176),
)
_FREESURFER_WHITE = (2, 7, 16, 28, 41, 46, 60, 77, 85, *range(251, 256), *range(3000, 5003))


@dataclass(frozen=True, eq=False)
class Tissue:
    grey: Volume
    white: Volume

    def onto(self, grid: Volume) -> "Tissue":
        return Tissue(averaged_onto(self.grey, grid), averaged_onto(self.white, grid))


def tissue_from_fractions(grey: Volume, white: Volume) -> Tissue:
    """Maps that run to 1, 100 or 255."""
    maps = []
    for name, volume in (("grey", grey), ("white", white)):
        data = np.nan_to_num(volume.data)
        top = next((top for top in (1, 100, 255) if 0.5 * top < data.max() <= 1.1 * top), None)
        if top is None or data.min() < -0.1 * top:
            raise InputError(
                f"the {name} matter map is not a map of fractions; for FreeSurfer labels use --segmentation"
            )
        maps.append(volume.with_data(np.clip(data / np.float32(top), 0, 1)))
    tissue = Tissue(maps[0], averaged_onto(maps[1], maps[0]))
    total = tissue.grey.data + tissue.white.data
    if (total > 1.3).sum() > 0.05 * (total > 0.5).sum():
        raise InputError(
            "the grey and white matter maps add up to more than one; check that they are two different maps"
        )
    return tissue


def tissue_from_labels(labels: Volume) -> Tissue:
    whole = np.nan_to_num(labels.data).astype(np.int32)  # which isin looks up, where it would sort floats
    grey, white = (np.isin(whole, numbers).astype(np.float32) for numbers in (_FREESURFER_GREY, _FREESURFER_WHITE))
    if not ((labels.data == 41).any() or labels.data.max() >= 3000) or not grey.any() or (whole != labels.data).any():
        raise InputError(
            "the segmentation does not hold FreeSurfer labels; give aseg or aparc+aseg, or --grey and --white"
        )
    return Tissue(labels.with_data(grey), labels.with_data(white))


def averaged_onto(volume: Volume, grid: Volume) -> Volume:
    """The mean of the volume inside each of the grid's voxels."""
    if volume.same_grid(grid):
        return volume
    to_source = np.linalg.inv(volume.affine) @ grid.affine
    counts = np.clip(np.ceil(np.linalg.norm(to_source[:3, :3], axis=0) - 1e-3), 1, _MOST_SAMPLES).astype(int)
    total = np.zeros(grid.data.shape, np.float32)
    for offset in itertools.product(*((np.arange(count) + 0.5) / count - 0.5 for count in counts)):
        origin = to_source[:3] @ (*offset, 1)
        total += ndimage.affine_transform(
            volume.data, to_source[:3, :3], origin, total.shape, np.float32, 1, "grid-constant"
        )
    return grid.with_data(total / np.float32(counts.prod()))


def check_alignment(tissue: Tissue, flow: Volume, mask: Volume) -> None:
    """The maps, on the ASL grid, must lie where the perfusion is, and grey matter must be the better perfused."""
    mend = "register them to the ASL series or its M0 first"
    in_brain = tissue.grey.data + tissue.white.data > 0.5
    if in_brain.sum() < 0.2 * mask.data.sum() or mask.data[in_brain].mean() < _LEAST_OVERLAP:
        raise InputError(f"the tissue maps are misaligned: they do not lie in the ASL image's head; {mend}")
    expected = flow.with_data(GREY_FLOW_OVER_WHITE * tissue.grey.data + tissue.white.data)
    correlation = np.corrcoef(expected.smoothed(6).data[in_brain], flow.smoothed(6).data[in_brain])[0, 1]
    solid = tissue.grey.data + tissue.white.data > 0.9
    if solid.sum() > 100 and np.corrcoef(tissue.grey.data[solid], flow.data[solid])[0, 1] < -0.1:
        raise InputError(
            "white matter is better perfused than grey: the two maps are swapped or misaligned; check them"
        )
    distance_mm = MotionTracker(expected).measure(flow).distance_mm
    if distance_mm > MOST_MISALIGNMENT_MM or not correlation > _LEAST_CORRELATION:
        raise InputError(
            f"the tissue maps are misaligned with the perfusion image, by {distance_mm:.0f} mm or more; {mend}"
        )
