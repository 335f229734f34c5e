"""Regional flow, in atlas regions that are aligned through the tissue maps."""

import numpy as np

from amyloidpet.errors import InputError
from amyloidpet.options import REFERENCES
from amyloidpet.perfusion.partial_volume import LEAST_FRACTION, tissue_wide_flow
from amyloidpet.perfusion.tissue import Tissue
from amyloidpet.quantification.atlas import REFERENCE_NUMBER, region_labels
from amyloidpet.quantification.normalise import normalise
from amyloidpet.quantification.quality import LEAST_CORRELATION
from amyloidpet.quantification.quantify import REGION_NUMBERS
from amyloidpet.threads import single_threaded_blas
from amyloidpet.volume import Array, Volume, transform_points

NAMES = {number: name for name, number in REGION_NUMBERS.items()} | {REFERENCE_NUMBER: "whole cerebellum"}
LEAST_COVERAGE = 0.5


def atlas_on(grid: Volume, tissue: Tissue) -> tuple[Volume, Array]:
    """The regions on the ASL grid, and each one's whole volume in mm³, by number."""
    like_amyloid = tissue.grey.with_data(tissue.grey.data + 2 * tissue.white.data)  # a negative scan
    with single_threaded_blas():
        fit = normalise(like_amyloid)
    if fit.brain_correlation < LEAST_CORRELATION:
        raise InputError(
            "the atlas could not be aligned to the tissue maps; check that they are of a whole brain, and which is grey"
        )
    atlas = region_labels(REFERENCES[0])
    volumes = np.bincount(atlas.data.ravel()) * np.linalg.det(fit.alignment.matrix @ atlas.affine)
    return fit.alignment.labels_on(grid, atlas), volumes


def regional_flow(flow: Volume, tissue: Tissue, labels: Array, whole_mm3: Array) -> dict[str, dict[str, object]]:
    """Each region's mean flow, and its grey matter's.

    The latter is one fit to all the region's voxels. A mean over the corrected map would inherit each voxel's pull
    towards the brain-wide flow, and so understate a hypoperfused region.
    """
    fractions = np.stack([tissue.grey.data, tissue.white.data])
    in_brain = fractions.sum(axis=0) > LEAST_FRACTION
    white_flow = float(tissue_wide_flow(fractions[:, in_brain], flow.data[in_brain])[1, 0])
    rows = {}
    for number, name in NAMES.items():
        inside = (labels == number) & in_brain
        coverage = min(float((labels == number).sum() * flow.spacing_mm.prod() / whole_mm3[number]), 1.0)
        (grey, white), signal = fractions[:, inside], flow.data[inside]
        is_measured = coverage >= LEAST_COVERAGE and grey.sum() > 1
        rows[name] = {
            "label": number,
            "uncorrected_cbf": float(signal.mean()) if is_measured else None,
            "grey_cbf": float(grey @ (signal - white * white_flow) / (grey @ grey)) if is_measured else None,
            "grey_fraction": float(grey.mean()) if is_measured else None,
            "coverage": coverage,
            "centre_ras_mm": transform_points(flow.affine, np.argwhere(inside).mean(axis=0)).tolist()
            if is_measured
            else None,
        }
    return rows
