"""The calibration's objective as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from amyloidpet.io.atomic import staged_file
from amyloidpet_training.calibration.fit import Fit
from amyloidpet_training.calibration.search import GRID_AXIS

_OBJECTIVE = "squared error, against no correction"


def plot_objective(fit: Fit, path: Path) -> None:
    """Profiles through the fitted label; after a grid search over three domains, also every layer of the cube."""
    cube = fit.grid if fit.grid is not None and fit.grid.ndim == 3 else None
    figure = Figure(figsize=(5, 3.4) if cube is None else (13, 5), layout="constrained")
    if cube is None:
        axes = figure.subplots()
    else:
        left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(1, 2))[0]
        axes, layers = left.subplots(), right.subplots(3, 5, sharex=True, sharey=True)
        best = np.unravel_index(cube.argmin(), cube.shape)
        for index, panel in enumerate(layers.flat):
            panel.set_visible(index < len(GRID_AXIS))
            if index < len(GRID_AXIS):
                mesh = panel.pcolormesh(
                    GRID_AXIS, GRID_AXIS, cube[..., index].T, vmin=cube.min(), vmax=np.percentile(cube, 90)
                )
                panel.set_title(f"{fit.domains[2]} = {GRID_AXIS[index]:z.1f}", fontsize=8, parse_math=False)
        layers.flat[best[2]].plot(GRID_AXIS[best[0]], GRID_AXIS[best[1]], "r+", markersize=10)
        right.supxlabel(fit.domains[0], parse_math=False)
        right.supylabel(fit.domains[1], parse_math=False)
        right.colorbar(mesh, ax=layers, label=_OBJECTIVE, extend="max")
    for domain, profile, value in zip(fit.domains, fit.profiles, fit.calibration.label, strict=True):
        (line,) = axes.plot(GRID_AXIS, profile, label=domain.replace("$", r"\$"))
        axes.plot(value, fit.calibration.fit["objective"], "o", color=line.get_color())
    axes.set(xlabel="one entry of c, the others as fitted", ylabel=_OBJECTIVE)
    axes.legend()
    with staged_file(path) as staged:
        figure.savefig(staged, dpi=110)
