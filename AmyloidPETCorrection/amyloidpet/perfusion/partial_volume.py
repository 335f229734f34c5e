"""Partial-volume correction: a voxel's flow is p_GM · f_GM + p_WM · f_WM.

The voxel-wise method minimises, in each voxel alone,

    Σ_repeats (y − p·f)² / 2σ²  +  Σ_tissues (f − μ)² / 2τ²        subject to 0 ≤ f ≤ the tissue's limit,

where μ is the subject's own tissue-wide flow and τ a fixed share of it. The baseline is linear regression over each
voxel's 5×5 neighbourhood (Asllani et al. 2008).
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from amyloidpet.volume import Array

LEAST_FRACTION = 0.1  # a tissue's flow is not reported where there is less of it
HIGHEST_FLOW = np.array([[200.0], [100.0]], np.float32)  # grey, white
PRIOR_SPREAD = np.array([[0.5], [0.3]], np.float32)  # τ / μ; looser keeps more of a lesion, and more noise
KERNEL = 5
_LEAST_PRIOR_FLOW = 10.0
_NOISE_SAMPLE = 2000
_TOLERANCE = 1e-3  # mL/100 g/min
_MOST_ITERATIONS = 2000


@dataclass(frozen=True)
class Prior:
    mean: Array  # (tissue, 1)
    spread: Array


def correct_voxelwise(repeats: Array, grey: Array, white: Array) -> tuple[Array, Array]:
    """Grey and white matter flow, from (repeat, i, j, k) flows and the two fraction maps."""
    places = np.flatnonzero(grey + white > LEAST_FRACTION)
    fractions = np.stack([grey.take(places), white.take(places)], dtype=np.float32)
    series = repeats.reshape(len(repeats), -1)
    signal = (np.full(len(repeats), 1 / len(repeats), np.float32) @ series).take(places)
    wide = tissue_wide_flow(fractions, signal)
    sample = slice(None, None, max(len(places) // _NOISE_SAMPLE, 1))
    if len(repeats) > 1:
        variance = series[:, places[sample]].var(axis=0, ddof=1).mean() / len(repeats)
    else:  # with one repeat, noise cannot be told from real variation; take half of what the model leaves
        variance = np.square(signal[sample] - wide[:, 0] @ fractions[:, sample]).mean() / 2
    prior = Prior(wide, PRIOR_SPREAD * np.maximum(wide, _LEAST_PRIOR_FLOW))
    flows = solve_voxels(fractions, signal, max(float(variance), 0.01), prior)
    flows *= fractions >= LEAST_FRACTION
    maps = np.zeros((2, grey.size), np.float32)
    maps[0][places], maps[1][places] = flows
    return maps[0].reshape(grey.shape), maps[1].reshape(grey.shape)


def tissue_wide_flow(fractions: Array, signal: Array) -> Array:
    """One grey and one white flow for all the voxels, by least squares, shaped (2, 1)."""
    normal = np.array([[np.dot(a, b) for b in fractions] for a in fractions], np.float64)
    return np.clip(np.linalg.lstsq(normal, fractions @ signal)[0][:, None], 0, HIGHEST_FLOW).astype(np.float32)


def solve_voxels(fractions: Array, signal: Array, variance: float, prior: Prior) -> Array:
    """Split Bregman for (2, voxel) flows. `variance` is that of `signal`, the mean of the repeats.

    The split is f = d with d inside the bounds. Each round solves the quadratic for f, clips f + b into d, and adds
    f − d to b. Where the free minimum is inside the bounds it is already the fixed point, so only the rest iterate.
    """
    flows = _quadratic_minimum(fractions, signal, variance, prior.mean, prior.spread**2)
    bound = np.flatnonzero(((flows < 0) | (flows > HIGHEST_FLOW)).any(axis=0))
    fractions, signal = fractions[:, bound].astype(np.float64), signal[bound]
    precision = 1 / prior.spread**2
    # The coupling is the curvature that a bound on one flow meets once the other flow has given way.
    coupling = precision + fractions**2 / (variance + (fractions**2 / precision)[::-1])
    pull, looseness = precision * prior.mean, 1 / (precision + coupling)
    split = np.clip(flows[:, bound], 0, HIGHEST_FLOW)
    bregman = flows[:, bound] - split
    for _ in range(_MOST_ITERATIONS if len(bound) else 0):
        free = _quadratic_minimum(
            fractions, signal, variance, (pull + coupling * (split - bregman)) * looseness, looseness
        )
        earlier, split = split, np.clip(free + bregman, 0, HIGHEST_FLOW)
        bregman = bregman + free - split
        if max(np.abs(free - split).max(), np.abs(split - earlier).max()) < _TOLERANCE:
            break
    flows[:, bound] = split
    return flows


def correct_by_regression(repeats: Array, grey: Array, white: Array, slice_axis: int = 2) -> tuple[Array, Array]:
    signal = np.tensordot(np.full(len(repeats), 1 / len(repeats), np.float32), repeats, axes=1)
    size = [1 if axis == slice_axis else KERNEL for axis in range(3)]
    gg, gw, ww, gy, wy = (
        ndimage.uniform_filter(a * b, size, mode="constant")
        for a, b in ((grey, grey), (grey, white), (white, white), (grey, signal), (white, signal))
    )
    ridge = 1e-3 * (gg + ww) + 1e-9  # where a neighbourhood holds one tissue, this gives that tissue's own solution
    gg, ww = gg + ridge, ww + ridge
    determinant = gg * ww - gw * gw
    grey_flow, white_flow = (ww * gy - gw * wy) / determinant, (gg * wy - gw * gy) / determinant
    return grey_flow * (grey >= LEAST_FRACTION), white_flow * (white >= LEAST_FRACTION)


def _quadratic_minimum(fractions: Array, signal: Array, variance: float, centre: Array, looseness: Array) -> Array:
    """Of (signal − p·f)² / variance + Σ (f − centre)² / looseness, by the Sherman–Morrison formula."""
    direction = looseness * fractions
    missing = signal - fractions[0] * centre[0] - fractions[1] * centre[1]
    return centre + direction * (missing / (variance + fractions[0] * direction[0] + fractions[1] * direction[1]))
