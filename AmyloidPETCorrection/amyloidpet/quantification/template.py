"""The adaptive template: tissue maps whose weights are fitted to each scan.

A fixed template pulls a positive scan one way and a negative one the other. Here cortex (lobe by lobe and side by
side), white matter, fluid and each layer of skull and scalp get whatever uptake the scan shows.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from amyloidpet.quantification.atlas import MNI_AFFINE, MNI_SHAPE, aal_labels, atlas_map
from amyloidpet.volume import FWHM_PER_SIGMA, Array, Volume, along_axes, gaussian_matrix

TEMPLATE_RESOLUTION_MM = 5.5  # of a typical scan; how far this one differs is fitted
_LAYERS_MM = (0, 4, 8, 12, 16, 22)
_LOBES = {  # ranges of AAL numbers; what is left over is the sensorimotor strip, insula and medial temporal lobe
    "frontal": ((3, 16), (21, 28), (31, 32)),
    "temporal": ((55, 56), (79, 90)),
    "parietal": ((33, 36), (59, 68)),
    "occipital": ((43, 54),),
}
_BLURRED_TOGETHER = (("white",), (*_LOBES, "other", "striatum", "thalamus"), ("cerebellar grey",))


@dataclass(frozen=True)
class Template:
    grid: Volume  # its data marks the points used
    points_mm: Array
    names: tuple[str, ...]
    maps: Array  # (point, tissue)
    weights: Array  # how much each point counts
    in_brain: Array
    _dense_maps: Array

    def gradient(self, uptake: Array) -> Array:
        """Of the template with these tissue weights, per millimetre, at the points."""
        image = self._dense_maps @ uptake.astype(np.float32)
        return np.stack([slope[self.grid.data] for slope in np.gradient(image, *self.grid.spacing_mm)], axis=1)


@cache
def template(step_mm: int, smoothing_mm: float, reach_mm: float) -> Template:
    """Sampled every `step_mm`, to match a scan smoothed by `smoothing_mm`, out to `reach_mm` beyond the brain."""
    names, maps = _tissue_maps()
    stride = step_mm // 4
    sigma = np.hypot(smoothing_mm, TEMPLATE_RESOLUTION_MM) / FWHM_PER_SIGMA / 4

    def smoothed(data: Array, sigma: float) -> Array:
        return along_axes(data, [gaussian_matrix(size, sigma, "nearest")[::stride] for size in data.shape[:3]])

    # What more blur would do to white matter, the cerebrum's grey and the cerebellum's: the scan's own resolution.
    groups = [[name.endswith(kinds) for kinds in _BLURRED_TOGETHER] for name in names]
    grouped = maps @ np.array(groups, np.float32)
    dense = np.concatenate(
        [smoothed(maps, sigma), smoothed(grouped, 1.3 * sigma) - smoothed(grouped, 0.8 * sigma)], axis=-1
    )
    names += tuple(f"blur of {kinds[0]}" for kinds in _BLURRED_TOGETHER)
    distance = atlas_map("distance_mm")[:: 2 * stride, :: 2 * stride, :: 2 * stride].astype(np.float32)
    grid = Volume(distance, MNI_AFFINE @ np.diag([2 * stride] * 3 + [1]))
    points = grid.points_mm()
    # The face and neck vary too much to follow, so below the vault the template ends close to the brain.
    reach = reach_mm * (1 - 0.6 * _below_vault(points))
    weights = np.clip((reach - distance) / 4, 0, 1)
    used = weights > 0
    dense = np.ascontiguousarray(dense)
    return Template(grid.with_data(used), points[used], names, dense[used], weights[used], distance[used] < -2, dense)


@cache
def _tissue_maps() -> tuple[tuple[str, ...], Array]:
    """Fractions on a 4 mm grid, shaped (right, forward, up, tissue)."""

    def coarse(data: Array) -> Array:
        return along_axes(data.astype(np.float32), [gaussian_matrix(size, 0.7, "nearest")[::2] for size in MNI_SHAPE])

    grey, white, distance = coarse(atlas_map("grey")) / 100, coarse(atlas_map("white")) / 100, atlas_map("distance_mm")
    aal = aal_labels().data[::2, ::2, ::2]
    aal = aal[tuple(ndimage.distance_transform_edt(aal == 0, return_distances=False, return_indices=True))]
    points = Volume(aal, MNI_AFFINE @ np.diag([2, 2, 2, 1])).points_mm()
    right, _, up = np.moveaxis(points, -1, 0)

    def numbered(*ranges: tuple[int, int]) -> Array:
        return np.any([(aal >= first) & (aal <= last) for first, last in ranges], axis=0)

    hindbrain = numbered((91, 116)) | ((np.abs(right) < 16) & (up < -18) & (points[..., 1] < -10))
    fluid = np.clip(coarse(distance <= 0) - grey - white, 0, 1)
    ventricles = fluid * (distance[::2, ::2, ::2] < -20) * (up > -4)
    maps = {
        "white": white * ~hindbrain,
        "hindbrain white": white * hindbrain,
        "cerebellar grey": grey * hindbrain,
        "striatum": grey * numbered((71, 76)),
        "thalamus": grey * numbered((77, 78)),
        "fluid": fluid,
        # Ventricles grow with age; this lets them, without pulling at the cortex.
        "around ventricles": np.clip(4 * ndimage.gaussian_filter(ventricles, 1.2), 0, 1) * (1 - fluid),
    }
    cortex = grey * ~(hindbrain | numbered((71, 78)))
    on_left = np.clip(0.5 - right / 8, 0, 1)
    lobes = {name: numbered(*ranges) for name, ranges in _LOBES.items()}
    for name, lobe in (lobes | {"other": ~np.any(list(lobes.values()), axis=0)}).items():
        maps |= {f"left {name}": cortex * lobe * on_left, f"right {name}": cortex * lobe * (1 - on_left)}
    below = _below_vault(points)
    for inner, outer in zip(_LAYERS_MM, (*_LAYERS_MM[1:], 100), strict=True):
        layer = coarse((distance > inner) & (distance <= outer)) * np.clip(1 - grey - white, 0, 1)
        maps |= {f"vault {inner}": layer * (1 - below), f"base {inner}": layer * below}
    return tuple(maps), np.stack(list(maps.values()), axis=-1, dtype=np.float32)


def _below_vault(points: Array) -> Array:
    """1 below the plane from the brow to the back of the cerebellum, 0 above it."""
    return np.clip(0.5 - (points[..., 2] + 18 - 0.22 * points[..., 1]) / 16, 0, 1)
