"""The smooth non-linear part: low cosine frequencies, held back by their bending energy."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from amyloidpet.quantification.matching import Match, SmoothScan, match
from amyloidpet.quantification.template import Template
from amyloidpet.volume import Array, along_axes, transform_points

FREQUENCIES = (7, 8, 7)  # the finest half-wave is about 32 mm
STIFFNESS = 6e3
_ITERATIONS = 12
_REFACTOR_AT = (0, 3)  # the curvature hardly changes once the outliers are known


def fit_warp(scan: SmoothScan, template: Template, matrix: Array) -> tuple[Array, Match]:
    """The displacement u, shaped (3, *template grid), for which x ↦ matrix · (x + u(x)) fits best."""
    used = template.grid.data
    bases = [
        np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(k)) / n)
        for n, k in zip(used.shape, FREQUENCIES, strict=True)
    ]
    extents_mm = used.shape * template.grid.spacing_mm
    waves = np.ix_(*(np.pi * np.arange(k) / extent for k, extent in zip(FREQUENCIES, extents_mm, strict=True)))
    squared = sum(wave**2 for wave in waves)
    mean_square = np.prod(np.broadcast_arrays(*(np.where(wave > 0, 0.5, 1) for wave in waves)), axis=0)
    penalty = np.tile((STIFFNESS * used.size * mean_square * np.square(squared)).ravel() + 1e-2, 3)
    count, tissues = len(penalty), len(template.names)

    def on_grid(values: Array) -> Array:
        dense = np.zeros((*used.shape, *values.shape[1:]), np.float32)
        dense[used] = values
        return dense

    def onto_bases(values: Array) -> Array:
        """Σ over points of each basis function times values (point, 3, ...), as (3 · function, ...)."""
        sums = along_axes(on_grid(values), [basis.T for basis in bases])
        return np.moveaxis(sums, 3, 0).reshape(count, *values.shape[2:])

    def curvature(values: Array) -> Array:
        """Σ over points of every product of two basis functions times the values."""
        products = [(basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1).T for basis in bases]
        sums = along_axes(on_grid(values), [*products]).reshape(np.repeat(FREQUENCIES, 2))
        return sums.transpose(0, 2, 4, 1, 3, 5).reshape(count // 3, -1)

    coefficients = np.zeros(count)
    displacement = np.zeros((3, *used.shape), np.float32)
    fit = match(template, scan.sample(transform_points(matrix, template.points_mm)))
    for iteration in range(_ITERATIONS):
        gradient = template.gradient(fit.uptake)
        precision = fit.weights / np.float32(fit.spread**2)
        weighted = gradient * precision[:, None]
        if iteration in _REFACTOR_AT:
            # The tissue weights are solved for alongside, or the two would trade against each other very slowly.
            normal = np.zeros((count + tissues,) * 2)
            blocks = normal[:count, :count].reshape(3, count // 3, 3, count // 3)
            for a, b in zip(*np.triu_indices(3), strict=True):
                blocks[a, :, b] = curvature(weighted[:, a] * gradient[:, b])
            normal[:count, count:] = onto_bases(weighted[:, :, None] * template.maps[:, None, :])
            normal[count:, count:] = (template.maps.T * precision) @ template.maps
            normal[np.diag_indices_from(normal)] += np.pad(penalty, (0, tissues), constant_values=1)
            factor = cho_factor(normal, overwrite_a=True, check_finite=False)
        slope = onto_bases(weighted * fit.residual[:, None]) + penalty * coefficients
        step = cho_solve(
            factor, np.concatenate([slope, template.maps.T @ (precision * fit.residual)]), check_finite=False
        )
        coefficients -= step[:count]
        displacement = np.stack(
            [along_axes(c, [*bases]) for c in coefficients.reshape(3, *FREQUENCIES).astype(np.float32)]
        )
        fit = match(template, scan.sample(transform_points(matrix, template.points_mm + displacement[:, used].T)), fit)
    return displacement, fit
