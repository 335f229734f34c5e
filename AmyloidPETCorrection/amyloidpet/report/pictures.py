"""Slices of a result, cut along the brain's own axes so that every report looks alike."""

from typing import NamedTuple

import numpy as np

from amyloidpet.quantification.atlas import COMPOSITE_NUMBERS, REFERENCE_NUMBER
from amyloidpet.result import Result
from amyloidpet.volume import Array, Volume, transform_points

PIXEL_MM = 1.25
# The axis that a plane is across and its MNI coordinate: cerebellum, temporal lobes, striatum, parietal, midline.
PLANES = ((2, -34), (2, -10), (2, 10), (2, 40), (0, 7))
_SPANS_MM = ((100, -100), (-132, 104), (-104, 132))  # left and right are reversed, as radiologists expect
CORTEX_COLOUR, OTHER_COLOUR, REFERENCE_COLOUR = (0.9, 0.3, 0.05), (0.85, 0.7, 0.0), (0.0, 0.45, 0.85)


class Strips(NamedTuple):
    images: dict[str, Array]  # RGB, by title
    top: float  # the value shown as black


def strip(volume: Volume, mni_to_scan: Array, *, order: int = 1) -> Array:
    """The planes side by side, top row first."""
    pieces = []
    for across, level in PLANES:
        horizontal, vertical = (axis for axis in range(3) if axis != across)
        columns, rows = (
            np.linspace(*_SPANS_MM[a], int(np.ptp(_SPANS_MM[a]) / PIXEL_MM)) for a in (horizontal, vertical)
        )
        points = np.full((len(rows), len(columns), 3), float(level))
        points[..., horizontal], points[..., vertical] = columns, rows[::-1, None]
        pieces.append(volume.sample(transform_points(mni_to_scan, points), order=order, outside=0))
    return np.nan_to_num(np.hstack(pieces), posinf=0, neginf=0)


def strips(result: Result) -> Strips:
    """Original, corrected and outlined, on one inverted grey scale."""
    matrix = np.array(result.findings.mni_to_scan)
    images = {"Original": result.original} | ({"Corrected": result.corrected} if result.corrected else {})
    values = {title: strip(volume, matrix) for title, volume in images.items()}
    *_, final = values.values()
    labels = strip(result.regions, matrix, order=0) if result.regions else np.zeros_like(final)
    top = 1.25 * float(np.percentile(final[labels > 0] if labels.any() else final, 99)) or 1.0
    pictures = {
        title: np.repeat(1 - np.clip(image / top, 0, 1)[..., None], 3, axis=2) for title, image in values.items()
    }
    pictures["Regions"] = outlined(list(pictures.values())[-1], labels)
    return Strips(pictures, top)


def outlined(picture: Array, labels: Array) -> Array:
    picture = picture.copy()
    is_cortex, is_reference = np.isin(labels, COMPOSITE_NUMBERS), labels == REFERENCE_NUMBER
    is_other = (labels > 0) & ~is_cortex & ~is_reference
    for mask, colour in ((is_other, OTHER_COLOUR), (is_cortex, CORTEX_COLOUR), (is_reference, REFERENCE_COLOUR)):
        inner = np.all([np.roll(mask, shift, axis) for shift in (1, -1) for axis in (0, 1)], axis=0)
        picture[mask & ~inner] = colour
    return picture
