"""The mapping between MNI space and one scan."""

from dataclasses import dataclass

import numpy as np

from amyloidpet.head import overlap
from amyloidpet.volume import Array, Volume, along_axes, transform_points

_KNOT_MM = 6.0  # the inverse is solved this far apart, and interpolated between
_INVERSE_ITERATIONS = 6


@dataclass(frozen=True, eq=False)
class Alignment:
    """An MNI point x lies at `matrix · (x + displacement(x))` in the scan."""

    matrix: Array
    displacement: tuple[Volume, ...]  # its three components, in MNI millimetres

    def to_scan(self, mni_points: Array) -> Array:
        return transform_points(self.matrix, mni_points + self._displacement_at(mni_points))

    def to_mni(self, scan_points: Array) -> Array:
        undeformed = points = transform_points(np.linalg.inv(self.matrix), scan_points)
        for _ in range(_INVERSE_ITERATIONS):
            points = undeformed - self._displacement_at(points)
        return points

    def labels_on(self, grid: Volume, labels: Volume) -> Volume:
        """An MNI label map with a rim of zeros, carried onto the scan's grid."""
        result = np.zeros_like(grid.data, np.uint8)
        labelled = transform_points(labels.affine, 3 * np.argwhere(labels.data[::3, ::3, ::3]))
        reached = transform_points(np.linalg.inv(grid.affine), self.to_scan(labelled))
        rim = 10 / grid.spacing_mm
        bounds = zip(reached.min(axis=0) - rim, reached.max(axis=0) + rim, strict=True)
        box, _ = overlap(tuple(slice(int(low), int(high) + 1) for low, high in bounds), result.shape)
        if any(side.stop <= side.start for side in box):
            return grid.with_data(result)
        part = grid.cropped(box)
        strides = np.maximum(np.rint(_KNOT_MM / grid.spacing_mm), 1)
        # Linear interpolation from the knots to the voxels, one matrix an axis.
        spreads = [
            np.clip(1 - np.abs(np.arange(size)[:, None] / by - np.arange(size // by + 2)), 0, 1)
            for size, by in zip(part.data.shape, strides, strict=True)
        ]
        knots = Volume(np.empty([spread.shape[1] for spread in spreads]), part.affine @ np.diag([*strides, 1]))
        index = transform_points(np.linalg.inv(labels.affine), self.to_mni(knots.points_mm())).astype(np.float32)
        result[box] = labels.data[
            tuple(
                np.rint(along_axes(index[..., axis], [*spreads])).clip(0, size - 1).astype(np.int16)
                for axis, size in enumerate(labels.data.shape)
            )
        ]
        return grid.with_data(result)

    def _displacement_at(self, points: Array) -> Array:
        return np.stack([component.sample(points, outside=None) for component in self.displacement], axis=-1)
