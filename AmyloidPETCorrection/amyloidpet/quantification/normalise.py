"""MRI-free normalisation: find the head, fit an affine, then a smooth warp. Nothing in it is random."""

from dataclasses import dataclass

import numpy as np

from amyloidpet.progress import Progress, silent
from amyloidpet.quantification.affine_fit import fit_affine, starting_matrices, with_usual_shape
from amyloidpet.quantification.alignment import Alignment
from amyloidpet.quantification.matching import Match, match, smooth_scan
from amyloidpet.quantification.template import Template, template
from amyloidpet.quantification.warp_fit import fit_warp
from amyloidpet.volume import Array, Volume

COARSE_SMOOTHING_MM = 12.0
FINE_SMOOTHING_MM = 5.0
_NODS_DEGREES = (0.0, -25.0, 25.0)
_WRONG_WAYS = {"back to front": (0.0, 180.0), "upside down": (180.0, 0.0)}  # roll and yaw
_BEYOND_DOUBT = 0.87  # no head scores this well the wrong way round, so the wrong ways need not be tried


@dataclass(frozen=True)
class Normalisation:
    alignment: Alignment
    brain_correlation: float  # of the smoothed scan with the fitted template, inside the brain
    uptake: dict[str, float]  # the fitted tissue weights
    better_turned: str = ""  # how the head would have to be turned to fit better, if it would


def normalise(volume: Volume, *, start: Array | None = None, progress: Progress = silent) -> Normalisation:
    """`start`, an MNI-to-scan matrix, takes the place of the search for the head."""
    progress(0, "Aligning")
    scan, fine = smooth_scan(volume, FINE_SMOOTHING_MM), template(4, FINE_SMOOTHING_MM, 16)
    coarse_scan, coarse = scan.smoothed_to(COARSE_SMOOTHING_MM), template(8, COARSE_SMOOTHING_MM, 26)

    def search(guesses: list[Array]) -> tuple[float, Array]:
        rigid = (fit_affine(coarse_scan, coarse, guess, iterations=8, freedoms=6)[0] for guess in guesses)
        fits = (fit_affine(coarse_scan, coarse, matrix, iterations=15) for matrix in rigid)
        return max(((_score(coarse, fit), matrix) for matrix, fit in fits), key=lambda found: found[0])

    def guesses(roll: float = 0, yaw: float = 0) -> list[Array]:
        return starting_matrices(coarse_scan, [(pitch, roll, yaw) for pitch in _NODS_DEGREES])

    def refined(matrix: Array) -> tuple[Alignment, Match]:
        matrix, _ = fit_affine(scan, fine, matrix, iterations=8)
        displacement, fit = fit_warp(scan, fine, matrix)
        return Alignment(matrix, tuple(fine.grid.with_data(component) for component in displacement)), fit

    upright, matrix = search(guesses() if start is None else [with_usual_shape(start)])
    progress(0.3, "Aligning")
    alignment, fit = refined(matrix)
    progress(0.8, "Aligning")

    def fits_better(roll: float, yaw: float) -> bool:
        """A blurred positive brain is nearly symmetric, so a rival has to win at the fine scale too."""
        rival, matrix = search(guesses(roll, yaw))
        return rival > upright and _score(fine, refined(matrix)[1]) > _score(fine, fit)

    return Normalisation(
        alignment,
        # On the coarse scan, so that a noisy scan is not taken for a misaligned one.
        _brain_correlation(coarse, match(coarse, coarse_scan.sample(alignment.to_scan(coarse.points_mm)))),
        dict(zip(fine.names, fit.uptake.tolist(), strict=True)),
        next((way for way, turn in _WRONG_WAYS.items() if upright < _BEYOND_DOUBT and fits_better(*turn)), ""),
    )


def _score(template: Template, fit: Match) -> float:
    """For choosing between fits. Correlation alone favours one that takes the neck in as a cold part of the brain."""
    return _brain_correlation(template, fit) * fit.explained


def _brain_correlation(template: Template, fit: Match) -> float:
    """Scaled down when much of the brain is out of view, so that a fit cannot gain by leaving the field."""
    seen = template.in_brain & (fit.weights > 0)
    fitted = template.maps[seen] @ fit.uptake
    if seen.sum() < 100 or min(fitted.std(), (fitted + fit.residual[seen]).std()) < 1e-6:
        return 0.0
    in_view = min(seen.sum() / template.in_brain.sum() / 0.85, 1)
    return float(np.corrcoef(fitted, fitted + fit.residual[seen])[0, 1] * in_view)
