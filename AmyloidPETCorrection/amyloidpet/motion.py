"""Rigid head movement between two images of one scan, by Gauss-Newton on their smoothed intensities."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from amyloidpet.head import activity_box, brain_level, padded_crop
from amyloidpet.volume import Array, Volume, transform_points

SAMPLE_MM = 5.0
SMOOTHING_MM = 10.0
_ITERATIONS = 30
_SETTLED_MM = 0.02


@dataclass(frozen=True)
class Movement:
    matrix: Array  # from a point in the reference to the same tissue in the other image
    distance_mm: float  # root mean square over the head


class MotionTracker:
    """Measures movement against one reference image, on whose grid the others must lie."""

    def __init__(self, reference: Volume) -> None:
        reference = reference.canonical().filled()
        self._box = activity_box(reference)
        smooth = padded_crop(reference, self._box).smoothed(SMOOTHING_MM)
        self._field = reference.with_data(np.broadcast_to(np.float32(0), reference.data.shape))
        strides = np.maximum(np.rint(SAMPLE_MM / smooth.spacing_mm), 1).astype(int)
        picked = np.argwhere(smooth.data[:: strides[0], :: strides[1], :: strides[2]] > 0.2 * brain_level(smooth))
        points = transform_points(smooth.affine, picked * strides)
        self._points = points[self._well_inside(points)]
        self._centre = points.mean(axis=0)
        self._values = smooth.sample(self._points, outside=0)
        gradient = np.stack(
            [
                smooth.sample(self._points + s, outside=0) - smooth.sample(self._points - s, outside=0)
                for s in np.eye(3)
            ],
            1,
        )
        self._jacobian = np.column_stack([gradient, np.cross(self._points - self._centre, gradient)]) / 2

    def measure(self, other: Volume) -> Movement:
        smooth = padded_crop(other.canonical().filled(), self._box).smoothed(SMOOTHING_MM)
        matrix = np.eye(4)
        for _ in range(_ITERATIONS):
            points = transform_points(matrix, self._points)
            seen = self._well_inside(points)
            moved = smooth.sample(points[seen], outside=0).astype(np.float64)
            if len(moved) < 100 or moved.sum() <= 0:  # too thin a slab, or an empty frame, to say anything
                return Movement(np.eye(4), 0.0)
            residual = self._values[seen] - moved * (self._values[seen].sum() / moved.sum())
            step = np.linalg.lstsq(self._jacobian[seen], residual, rcond=None)[0]
            update = np.eye(4)
            update[:3, :3] = Rotation.from_rotvec(step[3:]).as_matrix()
            update[:3, 3] = step[:3] + self._centre - update[:3, :3] @ self._centre
            matrix = matrix @ update
            if self._distance_mm(update) < _SETTLED_MM:
                break
        return Movement(matrix, self._distance_mm(matrix))

    def _distance_mm(self, matrix: Array) -> float:
        return float(np.sqrt(np.square(transform_points(matrix, self._points) - self._points).sum(axis=1).mean()))

    def _well_inside(self, points: Array) -> Array:
        """The ends of the axial field do not move with the head, so they must not count as its edges."""
        level = transform_points(np.linalg.inv(self._field.affine), points)[:, 2]
        margin = SMOOTHING_MM / self._field.spacing_mm[2]
        return (level > margin) & (level < self._field.data.shape[2] - 1 - margin)
