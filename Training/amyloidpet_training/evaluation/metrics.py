"""How near an image is to the full scan."""

import numpy as np
from scipy import ndimage, optimize

from amyloidpet.head import SMOOTHING_MM
from amyloidpet.volume import Array, Volume

_FULL_SCALE = 65535
_C1, _C2 = (0.0002 * _FULL_SCALE) ** 2, (0.0007 * _FULL_SCALE) ** 2
_WINDOW_SIGMA = 1.5
_WIDEST_GAUSSIAN_MM = 14


def nrmse(estimate: Volume, full: Volume, mask: Array | None = None) -> float:
    """‖estimate − x‖ / ‖x‖, over the whole image unless a mask is given."""
    where = np.True_ if mask is None else mask
    squares = (np.square(image).sum(where=where, dtype=np.float64) for image in (estimate.data - full.data, full.data))
    return float(np.sqrt(np.divide(*squares)))


def ssim(estimate: Volume, full: Volume, mask: Array) -> float:
    """With the paper's constants, on images scaled so that the full scan's maximum is 65535; averaged over the mask."""
    a, b = (image.data * (_FULL_SCALE / np.float64(full.data.max())) for image in (estimate, full))

    def local(image: Array) -> Array:
        return ndimage.gaussian_filter(image, (_WINDOW_SIGMA, _WINDOW_SIGMA, 0), truncate=3.5)[mask]

    mean_a, mean_b = local(a), local(b)
    means, product = mean_a**2 + mean_b**2, mean_a * mean_b
    similarity = (2 * product + _C1) * (2 * (local(a * b) - product) + _C2)
    return float(np.mean(similarity / ((means + _C1) * (local(a * a + b * b) - means + _C2))))


def head_mask(full: Volume) -> Array:
    smooth = full.smoothed(SMOOTHING_MM).data
    return smooth > 0.2 * np.percentile(smooth[smooth > smooth.mean()], 90)


def best_gaussian(short: Volume, full: Volume, mask: Array | None = None) -> tuple[Volume, float]:
    """The filter and its FWHM that come nearest to this very full scan, which no user could know."""

    def smoothed(fwhm_mm: float) -> Volume:
        return short.smoothed(fwhm_mm, mode="reflect")

    search = optimize.minimize_scalar(
        lambda fwhm_mm: nrmse(smoothed(fwhm_mm), full, mask), bounds=(0, _WIDEST_GAUSSIAN_MM), options={"xatol": 0.05}
    )
    return smoothed(search.x), float(search.x)
