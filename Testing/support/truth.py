"""What a perfect normalisation would measure in a subject made from the template, whose true mapping is known."""

import numpy as np
from scipy import ndimage

from amyloidpet.quantification.atlas import MNI_AFFINE, atlas_map, composite_mask
from amyloidpet.volume import Array, Volume, transform_points
from amyloidpet_training.simulation.subject import Subject
from amyloidpet_training.simulation.uptake import CORTEX

_ITERATIONS = 12


def true_scan_points(subject: Subject, anatomy_points: Array) -> Array:
    """Where points of the label map lie in the scan."""
    grid, forward = subject.full, subject.head.anatomy_points_mm
    known = forward[::5, ::5, ::5].reshape(-1, 3)
    linear = np.linalg.lstsq(
        np.column_stack([known, np.ones(len(known))]), grid.points_mm()[::5, ::5, ::5].reshape(-1, 3)
    )[0]
    components = [grid.with_data(np.ascontiguousarray(forward[..., axis])) for axis in range(3)]
    points = anatomy_points @ linear[:3] + linear[3]
    for _ in range(_ITERATIONS):
        reached = np.stack([component.sample(points) for component in components], axis=-1)
        points += np.nan_to_num(anatomy_points - reached) @ linear[:3]
    return points


def true_suvrs(subject: Subject, scan: Volume) -> tuple[float, float]:
    """Composite and Centiloid SUVR of one of the subject's scans."""

    def mean(mask: Array) -> float:
        return float(
            np.nanmean(scan.sample(true_scan_points(subject, transform_points(MNI_AFFINE, np.argwhere(mask)))))
        )

    cerebellum = mean(atlas_map("whole_cerebellum"))
    return mean(composite_mask()) / cerebellum, mean(atlas_map("cortex")) / cerebellum


def false_foci(volume, subject):
    """A mask for each place of 0.5 mL or more where the cortex is over the truth by a quarter of its mean."""
    cortex = subject.head.fraction(*CORTEX).data
    excess = (volume.data - subject.noise_free.data) > 0.25 * subject.noise_free.data[cortex > 0.7].mean()
    parts = ndimage.label(excess & (cortex > 0.3))[0]
    is_large = np.bincount(parts.ravel())[1:] * volume.spacing_mm.prod() >= 500
    return [parts == number for number in 1 + np.flatnonzero(is_large)]
