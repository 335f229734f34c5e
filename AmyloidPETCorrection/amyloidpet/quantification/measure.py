"""Regional means, SUVR and Centiloid. As the Centiloid method asks, the scan is sampled at the MNI masks' voxels."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from amyloidpet.head import blank_voxels, overlap
from amyloidpet.quantification.alignment import Alignment
from amyloidpet.quantification.atlas import (
    MNI_AFFINE,
    REGIONS,
    atlas_map,
    composite_mask,
    reference_mask,
    region_labels,
)
from amyloidpet.volume import Array, Volume, transform_points

COMPOSITE, CENTILOID_CORTEX = "composite", "centiloid cortex"
WHOLE_CEREBELLUM, PONS = "whole-cerebellum", "pons"


@dataclass(frozen=True)
class RegionMean:
    mean: float  # NaN if none of the region was imaged
    coverage: float  # the share of it that was


class RegionSampler:
    """Where every region lies in one scan, so that original and corrected are measured with one transform."""

    def __init__(self, alignment: Alignment, reference: str) -> None:
        mni_points, self._members = _region_points(reference)
        self._points = alignment.to_scan(mni_points)

    def means(self, volume: Volume) -> dict[str, RegionMean]:
        """By name: `left frontal` and the like, the composite, the Centiloid cortex and the references.

        NaNs, masked-out voxels and whatever lies outside the field are left out.
        """
        volume = volume.canonical()
        index = transform_points(np.linalg.inv(volume.affine), self._points)
        bounds = zip(index.min(axis=0).clip(0), index.max(axis=0).clip(0), volume.data.shape, strict=True)
        box = tuple(slice(min(int(low), size - 1) - 2, int(high) + 4) for low, high, size in bounds)
        part = volume.cropped(overlap(box, volume.data.shape)[0])
        is_seen = np.isfinite(part.data) & ~blank_voxels(part.data)
        seen = part.with_data(is_seen.view(np.uint8)).sample(self._points, outside=0)
        values = part.with_data(np.where(is_seen, part.data, 0)).sample(self._points, outside=0)
        return {name: _region_mean(values[member], seen[member]) for name, member in self._members.items()}

    def centre_mm(self, name: str) -> Array:
        """The point of a region that is nearest to its centre of mass."""
        points = self._points[self._members[name]]
        return points[np.square(points - points.mean(axis=0)).sum(axis=1).argmin()]


def region_name(region: str, side: str) -> str:
    return f"{side} {region}"


@cache
def _region_points(reference: str) -> tuple[Array, dict[str, Array]]:
    labels = region_labels(reference).data
    masks = {region_name(*region): labels == number for number, region in enumerate(REGIONS, 1)}
    masks |= {COMPOSITE: composite_mask(), CENTILOID_CORTEX: atlas_map("cortex")}
    masks |= {name: reference_mask(name) for name in (reference, WHOLE_CEREBELLUM, PONS)}
    anywhere = np.any(list(masks.values()), axis=0)
    members = {name: np.flatnonzero(mask[anywhere]) for name, mask in masks.items()}
    return transform_points(MNI_AFFINE, np.argwhere(anywhere)), members


def _region_mean(values: Array, seen: Array) -> RegionMean:
    total = float(seen.sum(dtype=np.float64))
    return RegionMean(float(values.sum(dtype=np.float64)) / total if total else float("nan"), total / len(seen))
