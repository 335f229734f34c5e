"""A scan as the network sees it, and the way back. Training and correction share it."""

import numpy as np
from scipy import fft

from amyloidpet.head import SMOOTHING_MM, activity_box, blank_voxels, brain_level, overlap, padded_crop
from amyloidpet.volume import Array, Volume, along_axes

MARGIN_MM = 8.0  # air kept round the head; the correction fades out across it
FINE_VOXEL_MM = 1.7
WORKING_VOXEL_MM = 2.0  # finer grids are band-limited to this: PET resolves next to nothing beyond it
CONSERVED_MM = 7.0
REFIT_MM = 12.0
REFIT_RIDGE = 3.0  # times the brain's usual detail; less keeps more of a small focus, and more noise
NARROWEST_HEAD_MM = 120.0


class NetworkView:
    """Axial slices (up, right, forward), cropped to the head and divided by the brain's level."""

    def __init__(self, volume: Volume, *, head_crop: bool) -> None:
        self._volume = volume
        canonical = volume.canonical().filled()
        spacing = canonical.spacing_mm
        head = activity_box(canonical)
        self._margins = np.ceil(MARGIN_MM / spacing).astype(int) * head_crop
        extent = head if head_crop else tuple(slice(0, size) for size in canonical.data.shape)
        self._box = tuple(slice(s.start - by, s.stop + by) for s, by in zip(extent, self._margins, strict=True))
        sizes = np.array([side.stop - side.start for side in self._box])
        # A header that understates the voxels would otherwise have real detail filtered away.
        self.is_head_sized = bool((head[0].stop - head[0].start) * spacing[0] >= NARROWEST_HEAD_MM)
        is_fine = (spacing < FINE_VOXEL_MM) & head_crop & self.is_head_sized
        working_sizes = np.where(is_fine, np.ceil(sizes * spacing / WORKING_VOXEL_MM), sizes).astype(int)
        self._reductions = [_band_limiter(old, new) for old, new in zip(sizes, working_sizes, strict=True)]

        self._working_spacing_mm = spacing * sizes / working_sizes
        working = Volume(self._to_working(canonical), np.diag([*self._working_spacing_mm, 1]))
        smooth = working.smoothed(SMOOTHING_MM).data
        self.level = brain_level(working.with_data(smooth))
        self.slices = self._as_slices(working.data)
        self.bright = np.moveaxis(smooth > 0.6 * self.level, 2, 0)
        """Where in `slices` the brain, and anything as bright, lies."""
        self.roughness = float(np.median(np.abs(working.data - smooth)[smooth > 0.6 * self.level])) / self.level
        """Fine-scale variation in the brain, as a fraction of its level. In a short scan it is mostly noise."""

    def slices_of(self, other: Volume) -> Array:
        """Another scan on the same grid, seen the same way."""
        return self._as_slices(self._to_working(other.canonical().filled()))

    def conserving(self, slices: Array) -> Array:
        """`slices`, with what the network took from the scan's real activity put back.

        A network that is unsure pulls a small focus, or a whole region, towards what it usually sees. So it is left
        only the scales under CONSERVED_MM, where nearly all the noise is. There, whatever it removed that has the
        shape of the detail it kept is more likely signal than noise, and a local ridge regression returns it.
        """
        removed = self.slices - slices
        coarse = self._smoothed(removed, CONSERVED_MM)
        fine, detail = removed - coarse, slices - self._smoothed(slices, CONSERVED_MM)
        energy = self._smoothed(detail**2, REFIT_MM)
        ridge = REFIT_RIDGE * np.median(energy[self.bright])
        return slices + coarse + detail * self._smoothed(fine * detail, REFIT_MM) / (energy + ridge)

    def restore(self, slices: Array) -> Volume:
        """The scan with `slices` in the place of its own, on its own grid and in its own units."""
        widenings = [None if m is None else m.T * (m.shape[1] / m.shape[0]) for m in self._reductions]
        result = np.array(self._volume.data, np.float32, order="K")
        canonical = self._volume.with_data(result).canonical().data  # a view, so writing to it fills `result`
        inside, within_box = overlap(self._box, canonical.shape)
        original = canonical[inside]
        change = along_axes(np.moveaxis(slices, 0, 2) * np.float32(self.level), widenings)[within_box] - original
        for axis, (side, margin) in enumerate(zip(self._box, self._margins, strict=True)):
            from_edge = np.arange(1, side.stop - side.start + 1, dtype=np.float32)
            fade = np.minimum(np.minimum(from_edge, from_edge[::-1]) / np.float32(margin + 1), 1)
            np.moveaxis(change, axis, -1)[...] *= fade[within_box[axis]]
        if not (original < 0).any():
            np.maximum(change, -original, out=change)
        np.add(original, change, out=original, where=np.isfinite(original) & ~blank_voxels(original))
        return self._volume.with_data(result)

    def _smoothed(self, slices: Array, fwhm_mm: float) -> Array:
        return Volume(slices, np.diag([*np.roll(self._working_spacing_mm, 1), 1])).smoothed(fwhm_mm).data

    def _to_working(self, canonical: Volume) -> Array:
        return along_axes(padded_crop(canonical, self._box).data, self._reductions)

    def _as_slices(self, working: Array) -> Array:
        return np.divide(np.moveaxis(working, 2, 0), np.float32(self.level), order="C")


def _band_limiter(old: int, new: int) -> Array | None:
    """Resample by keeping the lowest cosine frequencies, which neither blurs nor aliases them."""
    if new == old:
        return None
    spectrum = fft.dct(np.eye(old), axis=0, norm="ortho")[:new]
    return fft.idct(spectrum, axis=0, norm="ortho") * np.sqrt(new / old)
