"""A 3-D image and where it lies in the patient."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from nibabel import orientations
from numpy.typing import NDArray
from scipy import ndimage

from amyloidpet.errors import InputError

Array = NDArray[Any]

FWHM_PER_SIGMA = 2.3548
GRID_TOLERANCE_MM = 0.05
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # and back


@dataclass(frozen=True, eq=False)
class Volume:
    """`data[i, j, k]` lies at `affine @ (i, j, k, 1)`, in RAS millimetres."""

    data: Array
    affine: Array

    def __post_init__(self) -> None:
        if self.data.ndim != 3:
            raise InputError(f"a volume has 3 dimensions, not {self.data.ndim}; give one 3-D image")
        check_affine(self.affine)

    @property
    def spacing_mm(self) -> Array:
        return spacing_of(self.affine)

    def with_data(self, data: Array) -> "Volume":
        return Volume(data, self.affine)

    def canonical(self) -> "Volume":
        """The same voxels, as a view whose axes run right, forward and up as nearly as they can."""
        order = orientations.io_orientation(self.affine)
        return Volume(
            orientations.apply_orientation(self.data, order),
            self.affine @ orientations.inv_ornt_aff(order, self.data.shape),
        )

    def cropped(self, box: tuple[slice, ...]) -> "Volume":
        affine = self.affine.copy()
        affine[:3, 3] = transform_points(self.affine, np.array([side.start or 0 for side in box]))
        return Volume(self.data[box], affine)

    def same_grid(self, other: "Volume") -> bool:
        if self.data.shape != other.data.shape:
            return False
        corners = np.vstack([np.zeros(3), np.diag(self.data.shape)])
        shift = transform_points(self.affine, corners) - transform_points(other.affine, corners)
        return bool(np.abs(shift).max() < GRID_TOLERANCE_MM)

    def smoothed(self, fwhm_mm: float, *, mode: str = "constant") -> "Volume":
        """A Gaussian filter by matrix products, which is several times faster than SciPy's on a head."""
        sigmas = fwhm_mm / FWHM_PER_SIGMA / self.spacing_mm
        matrices = [gaussian_matrix(size, sigma, mode) for size, sigma in zip(self.data.shape, sigmas, strict=True)]
        return self.with_data(along_axes(self.data, [*matrices]))

    def filled(self) -> "Volume":
        """Without NaN or infinity: a border of them becomes air, and a hole takes its nearest value."""
        missing = ~np.isfinite(self.data)
        if not missing.any():
            return self
        data = np.where(missing, 0, self.data)
        parts, _ = ndimage.label(missing)
        for number, box in enumerate(ndimage.find_objects(parts), start=1):
            if all(side.start > 0 and side.stop < size for side, size in zip(box, data.shape, strict=True)):
                around = tuple(slice(side.start - 1, side.stop + 1) for side in box)
                nearest = ndimage.distance_transform_edt(missing[around], return_distances=False, return_indices=True)
                np.copyto(data[around], data[around][tuple(nearest)], where=parts[around] == number)
        return self.with_data(data)

    def sample(self, points_mm: Array, *, order: int = 1, outside: float | None = np.nan) -> Array:
        """Values at RAS points of shape (..., 3). Beyond the voxels' outer faces: `outside`, or the edge's value."""
        index = transform_points(np.linalg.inv(self.affine), points_mm.reshape(-1, 3)).T
        values = ndimage.map_coordinates(self.data, index, output=np.float32, order=order, mode="nearest")
        if outside is not None:
            values[((index < -0.5) | (index > np.array(self.data.shape)[:, None] - 0.5)).any(axis=0)] = outside
        return values.reshape(points_mm.shape[:-1])

    def points_mm(self) -> Array:
        """The RAS position of every voxel, shaped (..., 3)."""
        return transform_points(self.affine, np.moveaxis(np.indices(self.data.shape), 0, -1))


def check_affine(affine: Array) -> None:
    if affine.shape != (4, 4) or not np.isfinite(affine).all() or abs(np.linalg.det(affine[:3, :3])) < 1e-12:
        raise InputError(
            "the image's voxel-to-patient matrix is missing or singular; export it again with its geometry"
        )


def spacing_of(affine: Array) -> Array:
    return np.linalg.norm(affine[:3, :3], axis=0)


def transform_points(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def along_axes(data: Array, matrices: list[Array | None]) -> Array:
    """Apply one (new size, old size) matrix to each of the first axes: any separable linear filter, through BLAS."""
    for axis, matrix in enumerate(matrices):
        if matrix is not None:
            data = np.moveaxis(np.tensordot(matrix.astype(data.dtype), data, axes=(1, axis)), 0, axis)
    return data


def gaussian_matrix(size: int, sigma: float, mode: str = "constant") -> Array:
    """The matrix of a 1-D Gaussian filter, for `along_axes`."""
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), max(sigma, 1e-3), axis=0, mode=mode)
