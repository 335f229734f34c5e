"""Two ways to the best label in the cube [−0.1, 1.1]ⁿ: the paper's grid, and a bounded gradient search."""

import itertools

import numpy as np
from scipy import optimize

from amyloidpet.correction.labels import LABEL_RANGE
from amyloidpet.errors import InputError
from amyloidpet.progress import Progress, silent
from amyloidpet.volume import Array
from amyloidpet_training.calibration.objective import Objective

GRID_AXIS = np.linspace(*LABEL_RANGE, 13).round(6)
MOST_GRID_DOMAINS = 4
_STARTS = 3
_SCREENED_DOMAINS = 4  # beyond this the cube has too many corners to try
_GAIN_UNIT = 100  # the objective is nearly flat; in per cent, L-BFGS-B's first step is a useful length


def grid_values(objective: Objective, progress: Progress = silent) -> Array:
    """Each pair's share of the objective at every grid point, shaped (13, ..., 13, pair)."""
    if objective.size > MOST_GRID_DOMAINS:
        raise InputError(f"a grid over {objective.size} domains has too many points; use --search gradient")
    points = list(itertools.product(GRID_AXIS, repeat=objective.size))
    values = []
    for done, point in enumerate(points):
        progress(done / len(points), "Searching the grid")
        values.append(objective.by_pair(np.array(point)))
    return np.reshape(values, (*[len(GRID_AXIS)] * objective.size, -1))


def best_on_grid(values: Array) -> Array:
    total = values.sum(axis=-1)
    return GRID_AXIS[list(np.unravel_index(total.argmin(), total.shape))]


def gradient_search(objective: Objective, progress: Progress = silent) -> Array:
    """Descend on a thinned objective from the best few of many starts, then finish on the whole one."""
    rough, size = objective.thinned(), objective.size
    corners = itertools.product(LABEL_RANGE, repeat=size) if size <= _SCREENED_DOMAINS else []
    starts = sorted([*np.eye(size), np.full(size, 1 / size), *map(np.array, corners)], key=rough)[:_STARTS]
    ends = []
    for done, start in enumerate(starts):
        progress(done / (2 * _STARTS), "Searching")
        ends.append(_descend(rough, start, evaluations=8))
    progress(0.5, "Searching")
    return _descend(objective, min(ends, key=objective), evaluations=12)


def _descend(objective: Objective, start: Array, evaluations: int) -> Array:
    def scaled(label: Array) -> tuple[float, Array]:
        value, gradient = objective.with_gradient(label)
        return _GAIN_UNIT * value, _GAIN_UNIT * gradient

    options = {"maxfun": evaluations, "maxls": 4, "ftol": 1e-6}
    return optimize.minimize(
        scaled, start, jac=True, method="L-BFGS-B", bounds=[LABEL_RANGE] * len(start), options=options
    ).x
