"""A smoothed scan, and how well the adaptive template explains it under a given mapping."""

from dataclasses import dataclass

import numpy as np

from amyloidpet.head import SMOOTHING_MM, activity_box, brain_level, padded_crop
from amyloidpet.quantification.template import Template
from amyloidpet.volume import FWHM_PER_SIGMA, Array, Volume, along_axes, gaussian_matrix, transform_points

_TALLEST_HEAD_MM = 260  # whatever lies further below the vertex is left out
_OUTLIER_SPREADS = 2.5
_RIDGE = 1e-2


@dataclass(frozen=True)
class SmoothScan:
    """The head, smoothed and divided by the brain's level. Beyond the axial field it is unknown, not air."""

    volume: Volume
    smoothing_mm: float

    def smoothed_to(self, smoothing_mm: float) -> "SmoothScan":
        return SmoothScan(_smoothed(self.volume, (smoothing_mm**2 - self.smoothing_mm**2) ** 0.5), smoothing_mm)

    def sample(self, points_mm: Array) -> Array:
        values = self.volume.sample(points_mm, outside=0)
        level = transform_points(np.linalg.inv(self.volume.affine), points_mm)[:, 2]
        values[(level < 0) | (level > self.volume.data.shape[2] - 1)] = np.nan
        return values


def smooth_scan(volume: Volume, smoothing_mm: float) -> SmoothScan:
    volume = volume.canonical().filled()
    across, along, up = activity_box(volume)
    up = slice(max(up.start, up.stop - int(_TALLEST_HEAD_MM / volume.spacing_mm[2])), up.stop)
    rims = np.ceil(12 / volume.spacing_mm).astype(int)
    head = padded_crop(
        volume, tuple(slice(s.start - rim, s.stop + rim) for s, rim in zip((across, along, up), rims, strict=True))
    )

    # A field that ends inside the head ends abruptly; above one that does not, there is known to be air.
    totals = head.data.sum(axis=(0, 1))
    first, last = np.flatnonzero(totals)[[0, -1]]
    lowest = first if totals[first] > 0.05 * totals.max() else 0
    highest = last if totals[last] > 0.05 * totals.max() else len(totals) - 1
    smooth = _smoothed(head.cropped((slice(None), slice(None), slice(lowest, highest + 1))), smoothing_mm)
    return SmoothScan(
        smooth.with_data(smooth.data / np.float32(brain_level(smooth.smoothed(SMOOTHING_MM)))), smoothing_mm
    )


def _smoothed(volume: Volume, fwhm_mm: float) -> Volume:
    """Fine grids are thinned out to about 2 mm on the way."""
    strides = np.maximum((2.2 // volume.spacing_mm).astype(int), 1)
    sigmas = fwhm_mm / FWHM_PER_SIGMA / volume.spacing_mm
    axes = zip(volume.data.shape, sigmas, strides, ("constant", "constant", "reflect"), strict=True)
    data = along_axes(volume.data, [gaussian_matrix(size, sigma, mode)[::by] for size, sigma, by, mode in axes])
    return Volume(np.ascontiguousarray(data), volume.affine @ np.diag([*strides, 1]))


@dataclass(frozen=True)
class Match:
    uptake: Array  # the fitted weight of each tissue
    residual: Array
    weights: Array  # zero where the scan has no data, and small for outliers such as hot glands
    spread: float  # of the residual
    explained: float  # share of the scan's variance


def match(template: Template, values: Array, earlier: Match | None = None) -> Match:
    """One round of robust least squares for the tissue weights."""
    seen = template.weights * np.isfinite(values)
    values = np.nan_to_num(values)
    weights = seen * _outlier_weights(earlier.residual, earlier.spread) if earlier else seen
    weighted = template.maps * weights[:, None]
    normal = (weighted.T @ template.maps).astype(np.float64)
    uptake = np.linalg.solve(normal + _RIDGE * np.eye(len(normal)), weighted.T @ values)
    residual = values - template.maps @ uptake.astype(np.float32)
    total = max(float(weights.sum()), 1e-9)
    variance = float(weights @ np.square(values - weights @ values / total)) / total
    unexplained = float(weights @ np.square(residual)) / total
    spread = max(unexplained**0.5, 1e-3)
    return Match(
        uptake, residual, seen * _outlier_weights(residual, spread), spread, 1 - unexplained / max(variance, 1e-9)
    )


def _outlier_weights(residual: Array, spread: float) -> Array:
    return 1 / (1 + np.square(residual / np.float32(_OUTLIER_SPREADS * spread)))
