"""Emission tomography, slice by slice:

    counts ~ Poisson(s · a · P x + b),        x ← x · Pᵀ(s · a · counts / (s · a · P x + b)) / Pᵀ(s · a)

for projector P (with time-of-flight bins where the scanner has them), attenuation a, slice sensitivity s and
background b. The second formula, applied to one subset of angles at a time, is OSEM.
"""

import numpy as np
from scipy import ndimage, sparse

from amyloidpet.volume import FWHM_PER_SIGMA, Array, Volume, gaussian_matrix
from amyloidpet_training.simulation.scanner import Scanner

ANGLES = 112  # about this many; each subset gets the same number
AIR_AROUND_HEAD_MM = 22  # reconstructed beyond the head's outline
SCATTER_FWHM_MM = 90


class Acquisition:
    """One head in one scanner. Sinograms are (subset, radial bin, angle, flight-time bin, scan, slice)."""

    def __init__(self, activity: Volume, attenuation: Volume, scanner: Scanner, rng: np.random.Generator) -> None:
        self._grid, self._scanner = activity, scanner
        outline = attenuation.data.any(axis=2)
        self._support = ndimage.distance_transform_edt(~outline) * scanner.voxel_mm < AIR_AROUND_HEAD_MM
        pixels_mm = (np.argwhere(self._support) - np.array(outline.shape) / 2) * scanner.voxel_mm
        radius = np.linalg.norm(pixels_mm, axis=1).max()
        per_subset = round(ANGLES / scanner.subsets)
        angles = (np.arange(per_subset * scanner.subsets) + rng.random()) * np.pi / (per_subset * scanner.subsets)
        flight_bins = int(2 * radius / scanner.time_of_flight_mm) + 3 if scanner.time_of_flight_mm else 1
        self._shape = (int(2 * radius / scanner.radial_bin_mm) + 3, per_subset, flight_bins)
        subsets = rng.permutation(scanner.subsets)
        self._projectors = [self._projector(pixels_mm, angles[first :: scanner.subsets]) for first in subsets]

        slices = activity.data.shape[2]
        path_mm = scanner.voxel_mm**2 / scanner.radial_bin_mm
        line_integrals = self._project_all(attenuation.data).sum(axis=3, keepdims=True) * path_mm
        from_top_mm = (np.arange(slices)[::-1] + 0.5) * scanner.slice_mm
        to_end = 1 - np.abs(2 * from_top_mm / max(scanner.axial_field_mm, slices * scanner.slice_mm) - 1)
        detected = (np.exp(-line_integrals) * np.clip(to_end * rng.uniform(1, 1.6), 0.06, 1)).astype(np.float32)
        trues = detected * self._project_all(activity.smoothed(scanner.resolution_mm).data)
        self._detected = detected / trues.sum()
        trues /= trues.sum()
        scatter_sigma = SCATTER_FWHM_MM / FWHM_PER_SIGMA / scanner.radial_bin_mm
        background = ndimage.gaussian_filter1d(trues.mean(axis=(0, 2), keepdims=True), scatter_sigma, axis=1)
        background += 0.5 * background.mean(axis=(1, 3), keepdims=True) + 0.02 * background.mean()
        odds = scanner.background_fraction / (1 - scanner.background_fraction)
        self._background = (background * odds / (background.mean() * trues.size))[0]
        self.expected = trues + self._background
        """The mean counts in each bin for each true count in the whole scan."""

        sigma_mm = scanner.modelled_resolution_mm / FWHM_PER_SIGMA
        self._radial_blur = gaussian_matrix(self._shape[0], sigma_mm / scanner.radial_bin_mm)
        self._axial_blur = gaussian_matrix(slices, sigma_mm / scanner.slice_mm, "reflect")

    def reconstruct(self, sinograms: list[Array]) -> list[Volume]:
        """OSEM and the post-filter, of sinograms on the scale of `expected`."""
        scanner = self._scanner
        counts = np.concatenate(sinograms, axis=4, dtype=np.float32) * self._detected
        slices = counts.shape[-1]
        inverse_sensitivity = [
            1 / self._back_project(projector, self._blur(np.broadcast_to(detected, (*self._shape, 1, slices))))
            for projector, detected in zip(self._projectors, self._detected, strict=True)
        ]
        image = np.full((self._support.sum(), len(sinograms), slices), 0.5, np.float32)
        for _ in range(scanner.iterations):
            for subset, projector in enumerate(self._projectors):
                ratio = self._blur(self._project(projector, image))
                ratio *= self._detected[subset]
                ratio += self._background
                np.divide(counts[subset], ratio, out=ratio)
                image *= self._back_project(projector, self._blur(ratio))
                image *= inverse_sensitivity[subset]
                np.maximum(image, 1e-7, out=image)  # a zero would stay for good, and denormals are slow
        scans = np.zeros((len(sinograms), *self._grid.data.shape), np.float32)
        scans[:, self._support] = np.moveaxis(image, 1, 0)
        filter_mm = np.array([scanner.filter_mm, scanner.filter_mm, scanner.axial_filter_mm])
        sigma = filter_mm / FWHM_PER_SIGMA / self._grid.spacing_mm
        return [self._grid.with_data(ndimage.gaussian_filter(scan, sigma, mode="nearest")) for scan in scans]

    def _projector(self, pixels_mm: Array, angles: Array) -> sparse.csc_array:
        """Each pixel is shared linearly between its two nearest radial bins, and likewise flight-time bins."""
        radial_bins, _, flight_bins = self._shape
        across = pixels_mm @ np.array([np.cos(angles), np.sin(angles)])
        rows, weights = _shared_between_bins(across / self._scanner.radial_bin_mm, radial_bins)
        rows = rows * len(angles) + np.arange(len(angles))[:, None]
        if flight_bins > 1:
            along = pixels_mm @ np.array([-np.sin(angles), np.cos(angles)])
            flight_rows, flight_weights = _shared_between_bins(along / self._scanner.time_of_flight_mm, flight_bins)
            rows = rows[..., None] * flight_bins + flight_rows[..., None, :]
            weights = weights[..., None] * flight_weights[..., None, :]
        starts = np.arange(len(pixels_mm) + 1) * rows[0].size
        return sparse.csc_array((weights.ravel(), rows.ravel(), starts), shape=(np.prod(self._shape), len(pixels_mm)))

    def _project(self, projector: sparse.csc_array, image: Array) -> Array:
        return (projector @ image.reshape(len(image), -1)).reshape(*self._shape, *image.shape[1:])

    def _project_all(self, data: Array) -> Array:
        return np.stack([self._project(projector, data[self._support][:, None]) for projector in self._projectors])

    def _back_project(self, projector: sparse.csc_array, sinogram: Array) -> Array:
        return (projector.T @ sinogram.reshape(projector.shape[0], -1)).reshape(-1, *sinogram.shape[3:])

    def _blur(self, sinogram: Array) -> Array:
        """The reconstruction's resolution model. It is symmetric, so it is its own transpose."""
        if not self._scanner.modelled_resolution_mm:
            return sinogram
        radial = self._radial_blur @ sinogram.reshape(len(sinogram), -1)
        return (radial.reshape(-1, sinogram.shape[-1]) @ self._axial_blur).reshape(sinogram.shape)


def _shared_between_bins(position: Array, bins: int) -> tuple[Array, Array]:
    lower, upper_share = np.divmod(position + (bins - 1) / 2, 1)
    rows = np.stack([lower, lower + 1], axis=-1).astype(np.int32)
    return rows, np.stack([1 - upper_share, upper_share], axis=-1).astype(np.float32)
