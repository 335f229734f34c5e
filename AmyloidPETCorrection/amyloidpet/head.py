"""Finding the head in a scan, in ways that the amount of air around it cannot change."""

import numpy as np
from scipy import ndimage

from amyloidpet.errors import InputError
from amyloidpet.volume import FWHM_PER_SIGMA, Array, Volume

SMOOTHING_MM = 8.0
_OUTLINE_FRACTION = 0.07
# Smaller than any brain and larger than any hot spot.
_BRIGHT_AREA_MM2 = 5_000
_BRIGHT_VOLUME_MM3 = 400_000

Box = tuple[slice, ...]


def activity_box(volume: Volume) -> Box:
    """The box round all that takes up tracer. It can reach past the image, as the smoothed outline does."""
    spacing = volume.spacing_mm
    across, along = _outline(volume.data.sum(axis=2), spacing[:2])
    _, up = _outline(volume.data[max(across.start, 0) : across.stop].sum(axis=0), spacing[1:])
    return across, along, up


def padded_crop(volume: Volume, box: Box) -> Volume:
    """Crop to a box, with zeros where the box leaves the image."""
    inside, within_box = overlap(box, volume.data.shape)
    data = np.zeros([side.stop - side.start for side in box], np.float32)
    data[within_box] = volume.data[inside]
    return volume.cropped(box).with_data(data)


def overlap(box: Box, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """The part of a box that lies in the image: in the image's indices, and in the box's."""
    inside = tuple(slice(max(side.start, 0), min(side.stop, size)) for side, size in zip(box, shape, strict=True))
    return inside, tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inside, box, strict=True))


def brain_level(smooth: Volume) -> float:
    """A typical bright brain value: the one that 400 mL of the smoothed scan exceed."""
    return _exceeded_by(smooth.data, _BRIGHT_VOLUME_MM3 / np.prod(smooth.spacing_mm))


def blank_voxels(data: Array) -> Array:
    """Masked or padded voxels: zeros with five or more empty neighbours in their axial slice."""
    zero = np.pad(~(np.abs(data) > 0), ((1, 1), (1, 1), (0, 0)), constant_values=True).view(np.uint8)
    rows = zero[:-2] + zero[1:-1] + zero[2:]
    return (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] >= 6) & (data == 0)


def _outline(projection: Array, spacing_mm: Array) -> Box:
    sigma = SMOOTHING_MM / FWHM_PER_SIGMA / spacing_mm
    reach = int(4 * sigma.max()) + 1
    smooth = ndimage.gaussian_filter(np.pad(projection.astype(np.float64), reach), sigma, mode="constant")
    covered = smooth > _OUTLINE_FRACTION * _exceeded_by(smooth, _BRIGHT_AREA_MM2 / np.prod(spacing_mm))
    return tuple(slice(side.start - reach, side.stop - reach) for side in ndimage.find_objects(covered.view("u1"))[0])


def _exceeded_by(values: Array, count: float) -> float:
    positive = values[values > 0]
    if not positive.size:
        raise InputError("the image is empty: it holds no positive activity; check the file and the frames chosen")
    place = positive.size - 1 - min(int(count), positive.size // 3)
    return float(np.partition(positive, place)[place])
