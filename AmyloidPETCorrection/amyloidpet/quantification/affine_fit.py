"""The affine part of the normalisation: Gauss-Newton on the mapping and the tissue weights together."""

import numpy as np
from scipy.linalg import expm, polar
from scipy.spatial.transform import Rotation

from amyloidpet.errors import InputError
from amyloidpet.quantification.matching import Match, SmoothScan, match
from amyloidpet.quantification.template import Template
from amyloidpet.volume import Array, transform_points

MNI_CENTRE_MM = np.array([0.0, -20.0, 10.0])
USUAL_SIZE = 0.89  # MNI's brain is larger than most
_SETTLED_MM = 0.03


def _generators() -> tuple[Array, Array]:
    """Infinitesimal shifts, turns, overall size, stretches and shears about the brain's centre; and their spreads."""
    axes, pairs = np.eye(3), ((0, 1), (0, 2), (1, 2))
    linear = [np.outer(axes[a], axes[b]) - np.outer(axes[b], axes[a]) for a, b in pairs] + [np.eye(3)]
    linear += [np.diag([1, -1, 0]) / 2**0.5, np.diag([1, 1, -2]) / 6**0.5]
    linear += [np.outer(axes[a], axes[b]) + np.outer(axes[b], axes[a]) for a, b in pairs]
    generators = np.zeros((12, 4, 4))
    generators[:3, :3, 3] = axes
    generators[3:, :3, :3] = linear
    generators[3:, :3, 3] = -np.array(linear) @ MNI_CENTRE_MM
    return generators, np.array([np.inf] * 6 + [0.1, 0.05, 0.05, 0.015, 0.015, 0.025])


_GENERATORS, _SPREADS = _generators()
_POINTS_PER_OBSERVATION = 40  # neighbouring residuals are far from independent


def starting_matrices(scan: SmoothScan, turns_degrees: list[tuple[float, float, float]]) -> list[Array]:
    """MNI-to-scan guesses that put the brain's centre on the centre of the uptake under the top of the head."""
    volume = scan.volume
    points = transform_points(volume.affine, 2 * np.argwhere(volume.data[::2, ::2, ::2] > 0.45))
    if not len(points):
        points = volume.affine[None, :3, 3]
    centre = points[points[:, 2] >= np.percentile(points[:, 2], 99.5) - 125].mean(axis=0)
    matrices = []
    for turn in turns_degrees:
        matrix = np.eye(4)
        matrix[:3, :3] = USUAL_SIZE * Rotation.from_euler("xyz", turn, degrees=True).as_matrix()
        matrix[:3, 3] = centre - matrix[:3, :3] @ MNI_CENTRE_MM
        matrices.append(matrix)
    return matrices


def with_usual_shape(matrix: Array) -> Array:
    """The matrix's position and turn, without the stretching that a failed fit leaves in it."""
    if np.linalg.det(matrix[:3, :3]) <= 0:
        raise InputError("the starting transform mirrors the head; use only shifts and turns")
    result = np.eye(4)
    result[:3, :3] = USUAL_SIZE * polar(matrix[:3, :3])[0]
    result[:3, 3] = transform_points(matrix, MNI_CENTRE_MM) - result[:3, :3] @ MNI_CENTRE_MM
    return result


def fit_affine(
    scan: SmoothScan, template: Template, matrix: Array, *, iterations: int, freedoms: int = 12
) -> tuple[Array, Match]:
    """Refine an MNI-to-scan matrix. Six freedoms are rigid, seven add the size, twelve are all."""
    generators, spreads = _GENERATORS[:freedoms], _SPREADS[:freedoms]
    points = np.column_stack([template.points_mm, np.ones(len(template.points_mm))]).astype(np.float32)
    fit = match(template, scan.sample(transform_points(matrix, template.points_mm)))
    for _ in range(iterations):
        products = (template.gradient(fit.uptake)[:, :, None] * points[:, None, :]).reshape(-1, 12)
        design = np.column_stack([products @ generators[:, :3].reshape(-1, 12).T.astype(np.float32), template.maps])
        weighted = design * (fit.weights / np.float32(_POINTS_PER_OBSERVATION * fit.spread**2))[:, None]
        prior = np.pad(1 / spreads**2, (0, len(template.names))) + 1e-6
        pull = np.pad(_departure(matrix)[:freedoms], (0, len(template.names))) * prior
        step = np.linalg.solve(weighted.T @ design + np.diag(prior), weighted.T @ fit.residual + pull)[:freedoms]
        movement = np.tensordot(step, generators, axes=1)
        distance_mm = np.linalg.norm(points[::50] @ movement[:3].T, axis=1).mean()
        matrix = matrix @ expm(-movement * min(1.3, 12 / max(distance_mm, 1e-9)))
        fit = match(template, scan.sample(transform_points(matrix, template.points_mm)), fit)
        if distance_mm < _SETTLED_MM:
            break
    return matrix, fit


def _departure(matrix: Array) -> Array:
    """How far the matrix's size and shape are from the usual, along each generator."""
    stretches, directions = np.linalg.eigh(polar(matrix[:3, :3])[1] / USUAL_SIZE)
    strain = directions * np.log(stretches) @ directions.T
    linear = _GENERATORS[6:, :3, :3]
    return np.pad((linear * strain).sum(axis=(1, 2)) / np.square(linear).sum(axis=(1, 2)), (6, 0))
