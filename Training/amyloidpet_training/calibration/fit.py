"""A calibration from a handful of pairs, and how well it does on pairs that it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from amyloidpet.correction.corrector import Corrector
from amyloidpet.correction.labels import Calibration, presmoothed
from amyloidpet.errors import InputError
from amyloidpet.network.model_file import Model
from amyloidpet.progress import Progress, portion, silent
from amyloidpet.volume import Array
from amyloidpet_training.calibration.objective import Objective, term_of
from amyloidpet_training.calibration.search import GRID_AXIS, best_on_grid, gradient_search, grid_values
from amyloidpet_training.data.pairs import Pair
from amyloidpet_training.evaluation.metrics import nrmse

ADVISED_PAIRS = 6
MOST_PAIRS = 40
_FOLDS = 2
FITTED, UNCORRECTED = "fitted label", "no correction"


@dataclass(frozen=True)
class Fit:
    calibration: Calibration
    domains: tuple[str, ...]
    profiles: Array  # the objective along each axis through the fitted label
    grid: Array | None  # the objective over the whole cube, after a grid search


def fit_label(
    model: Model,
    pairs: Sequence[Pair],
    *,
    name: str,
    subjects: Sequence[str] | None = None,
    search: Literal["gradient", "grid"] = "gradient",
    smooth_mm: float = 0.0,
    device: str = "auto",
    progress: Progress = silent,
) -> Fit:
    """The label is fitted to all pairs. Its error comes from fitting half the subjects and testing the rest."""
    folds = np.unique(subjects or np.arange(len(pairs)), return_inverse=True)[1] % _FOLDS
    if len(set(folds)) < _FOLDS:
        raise InputError(f"a calibration needs pairs from at least 2 subjects, and {ADVISED_PAIRS} to 8 are advised")
    corrector = Corrector(model, device)
    generator = model.generator().to(corrector.device)
    shorts = [presmoothed(pair.short, smooth_mm) for pair in pairs]
    terms = [term_of(short, pair.full, generator) for short, pair in zip(shorts, pairs, strict=True)]
    objective = Objective(generator, terms)
    grid = grid_values(objective, portion(progress, 0, 0.7)) if search == "grid" else None

    def fitted_to(chosen: Array, report: Progress = silent) -> Array:
        if grid is not None:
            return best_on_grid(grid[..., chosen])
        return gradient_search(Objective(generator, [terms[index] for index in np.flatnonzero(chosen)]), report)

    label = fitted_to(folds >= 0, portion(progress, 0, 0.5))
    held_out_labels = [tuple(fitted_to(folds != fold).tolist()) for fold in range(_FOLDS)]
    errors: dict[str, list[float]] = {}
    for done, (pair, short, fold) in enumerate(zip(pairs, shorts, folds, strict=True)):
        progress(0.7 + 0.3 * done / len(pairs), "Testing")
        errors.setdefault(UNCORRECTED, []).append(nrmse(pair.short, pair.full))
        for title, candidate in ({d: model.labels[d] for d in model.domains} | {FITTED: held_out_labels[fold]}).items():
            errors.setdefault(title, []).append(nrmse(corrector.correct(short, candidate).volume, pair.full))
    record = {
        "search": search,
        "pairs": len(pairs),
        "objective": objective(label),
        "held_out_nrmse": {title: float(np.mean(values)) for title, values in errors.items()},
    }
    axes = np.eye(len(label), dtype=bool)
    profiles = np.array([[objective(np.where(axis, value, label)) for value in GRID_AXIS] for axis in axes])
    calibration = Calibration(name, tuple(label.round(5).tolist()), model.sha256, smooth_mm, record)
    return Fit(calibration, model.domains, profiles, None if grid is None else grid.sum(axis=-1))


def fit_lines(calibration: Calibration) -> list[str]:
    errors = calibration.fit["held_out_nrmse"]
    lines = [f"Label '{calibration.name}': {', '.join(f'{value:z.3f}' for value in calibration.label)}"]
    lines += [f"Held-out NRMSE, {title}: {error:.4f}" for title, error in errors.items()]
    if errors[FITTED] >= errors[UNCORRECTED]:
        lines.append("Warning: with this label the correction does not help these scans; do not use it.")
    if calibration.fit["pairs"] < ADVISED_PAIRS:
        lines.append(f"Warning: fewer than {ADVISED_PAIRS} pairs were used.")
    return lines
