"""MRI-free normalisation: find the head, fit an affine, then a smooth warp. Nothing in it is random."""

from dataclasses import dataclass

import numpy as np

from amyloidpet.progress import Progress, silent
from amyloidpet.quantification.affine_fit import fit_affine, starting_matrices, with_usual_shape
from amyloidpet.quantification.alignment import Alignment
from amyloidpet.quantification.matching import Match, SmoothScan
from amyloidpet.quantification.template import Template, template
from amyloidpet.quantification.warp_fit import fit_warp
from amyloidpet.volume import Array, Volume

COARSE_SMOOTHING_MM = 12.0
FINE_SMOOTHING_MM = 5.0
FINE_REACH_MM = 16.0
_NODS = [(pitch, 0.0, 0.0) for pitch in (0.0, -25.0, 25.0)]


@dataclass(frozen=True)
class Normalisation:
    alignment: Alignment
    brain_correlation: float  # between the scan and the fitted template, inside the brain
    uptake: dict[str, float]  # the fitted tissue weights


def normalise(volume: Volume, *, start: Array | None = None, progress: Progress = silent) -> Normalisation:
    """`start`, an MNI-to-scan matrix, takes the place of the search for the head."""
    progress(0, "Aligning")
    coarse_scan, coarse = SmoothScan(volume, COARSE_SMOOTHING_MM), template(8, COARSE_SMOOTHING_MM, 26)
    candidates = []
    for guess in starting_matrices(coarse_scan, _NODS) if start is None else [with_usual_shape(start)]:
        rigid, _ = fit_affine(coarse_scan, coarse, guess, iterations=8, freedoms=6)
        candidates.append(fit_affine(coarse_scan, coarse, rigid, iterations=15))
    matrix, _ = max(candidates, key=lambda candidate: _brain_correlation(coarse, candidate[1]))
    progress(0.3, "Aligning")
    scan, fine = SmoothScan(volume, FINE_SMOOTHING_MM), template(4, FINE_SMOOTHING_MM, FINE_REACH_MM)
    matrix, _ = fit_affine(scan, fine, matrix, iterations=8)
    progress(0.5, "Aligning")
    displacement, fit = fit_warp(scan, fine, matrix)
    progress(1, "Aligning")
    return Normalisation(
        Alignment(matrix, tuple(fine.grid.with_data(component) for component in displacement)),
        _brain_correlation(fine, fit),
        dict(zip(fine.names, fit.uptake.tolist(), strict=True)),
    )


def _brain_correlation(template: Template, fit: Match) -> float:
    """Scaled down when much of the brain is out of view, so that a fit cannot gain by leaving the field."""
    seen = template.in_brain & (fit.weights > 0)
    fitted = template.maps[seen] @ fit.uptake
    if seen.sum() < 100 or fitted.std() < 1e-6:
        return 0.0
    in_view = min(seen.sum() / template.in_brain.sum() / 0.85, 1)
    return float(np.corrcoef(fitted, fitted + fit.residual[seen])[0, 1] * in_view)
