"""A head, reshaped and posed, on a scanner's grid."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from amyloidpet.volume import Array, Volume, along_axes, transform_points
from amyloidpet_training.simulation.anatomy import Tissue
from amyloidpet_training.simulation.scanner import Scanner

FIELD_MM = (216.0, 256.0)
FINEST_DETAIL_MM = 1.5  # tissues are laid out at least this finely, then averaged into voxels


@dataclass(frozen=True)
class Pose:
    tilt_degrees: tuple[float, float, float] = (0.0, 0.0, 0.0)
    size: tuple[float, float, float] = (1.0, 1.0, 1.0)
    shift_mm: tuple[float, float] = (0.0, 0.0)
    reshaping_mm: float = 2.0  # spread of the smooth random deformation
    mirrored: bool = False


def random_pose(rng: np.random.Generator) -> Pose:
    return Pose(
        tilt_degrees=tuple(rng.uniform(-1, 1, 3) * (18, 7, 9)),
        size=tuple(rng.uniform(0.86, 1.04) * rng.uniform(0.96, 1.04, 3)),
        shift_mm=tuple(rng.uniform(-6, 6, 2)),
        reshaping_mm=rng.uniform(1, 2.5),
        mirrored=bool(rng.random() < 0.5),
    )


@dataclass(frozen=True)
class PlacedHead:
    tissues: Volume  # on a grid `oversampling` times finer than the scanner's
    oversampling: tuple[int, ...]
    anatomy_points_mm: Array  # where each of the scanner's voxels lies in the label map, shaped (..., 3)

    def to_voxels(self, fine: Array) -> Volume:
        """Average a map on the fine grid into the scanner's voxels."""
        factors = np.array(self.oversampling)
        affine = self.tissues.affine @ np.diag([*factors, 1])
        affine[:3, 3] = transform_points(self.tissues.affine, (factors - 1) / 2)
        return Volume(_block_mean(fine.astype(np.float32, copy=False), self.oversampling), affine)

    def fraction(self, *tissues: Tissue) -> Volume:
        return self.to_voxels(np.isin(self.tissues.data, tissues))


def smooth_noise(rng: np.random.Generator, grid: Volume, scale_mm: float) -> Array:
    """A random field of about unit spread: cubic splines through knots `scale_mm` apart."""
    matrices: list[Array | None] = []
    knots = []
    for size, spacing in zip(grid.data.shape, grid.spacing_mm, strict=True):
        position = np.arange(size) * spacing / scale_mm + rng.random()
        knots.append(int(position[-1]) + 2)
        matrices.append(CubicSpline(np.arange(knots[-1]), np.eye(knots[-1]))(position))
    return along_axes(rng.standard_normal(knots, dtype=np.float32), matrices)


def place_head(anatomy: Volume, scanner: Scanner, pose: Pose, rng: np.random.Generator) -> PlacedHead:
    brain = np.isin(anatomy.data[::3, ::3, ::3], (Tissue.CORTEX, Tissue.CEREBELLAR_GREY))
    brain_mm = transform_points(anatomy.affine, 3 * np.argwhere(brain))
    to_scanner = Rotation.from_euler("xyz", pose.tilt_degrees, degrees=True).as_matrix() * pose.size
    to_scanner[:, 0] *= -1 if pose.mirrored else 1
    posed = brain_mm @ to_scanner.T
    lowest, highest = posed.min(axis=0), posed.max(axis=0)

    # A short field is centred on the brain; a long one ends a little above the scalp and takes in the neck.
    brain_height = highest[2] - lowest[2]
    height = max(min(scanner.axial_field_mm, 200), brain_height + 12)
    top = highest[2] + min((height - brain_height) / 2, 28)
    centre = np.array([*((lowest + highest)[:2] / 2 + pose.shift_mm), top - height / 2])
    spacing = np.array([scanner.voxel_mm, scanner.voxel_mm, scanner.slice_mm])
    oversampling = np.ceil(spacing / FINEST_DETAIL_MM).astype(int)
    extent = np.array([*(np.array(FIELD_MM) * max(*pose.size, 1.0)), height])
    shape = np.ceil(extent / spacing).astype(int) * oversampling
    affine = np.diag([*(spacing / oversampling), 1.0])
    affine[:3, 3] = -(shape - 1) / 2 * spacing / oversampling
    grid = Volume(np.empty(shape, np.uint8), affine)

    to_anatomy = np.eye(4)
    to_anatomy[:3] = np.linalg.inv(to_scanner) @ np.column_stack([np.eye(3), centre])
    to_index = (np.linalg.inv(anatomy.affine) @ to_anatomy @ affine).astype(np.float32)
    steps = np.ix_(*(np.arange(size, dtype=np.float32) for size in shape))
    flat_index = np.zeros(shape, np.int32)
    voxel_index = []
    for row, size, step_mm in zip(to_index, anatomy.data.shape, anatomy.spacing_mm, strict=False):
        index = smooth_noise(rng, grid, 55) * np.float32(pose.reshaping_mm / step_mm)
        index += (row[0] * steps[0] + row[1] * steps[1] + row[3]) + row[2] * steps[2]
        voxel_index.append(_block_mean(index, tuple(oversampling)))
        flat_index = flat_index * size + np.rint(index).clip(0, size - 1).astype(np.int32)
    return PlacedHead(
        tissues=grid.with_data(anatomy.data.ravel()[flat_index]),
        oversampling=tuple(oversampling),
        anatomy_points_mm=transform_points(anatomy.affine, np.stack(voxel_index, axis=-1)),
    )


def _block_mean(fine: Array, factors: tuple[int, ...]) -> Array:
    sizes = zip(fine.shape, factors, strict=True)
    return along_axes(fine, [np.repeat(np.eye(size // factor), factor, axis=1) / factor for size, factor in sizes])
