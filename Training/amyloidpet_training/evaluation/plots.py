"""Regression and Bland–Altman plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from amyloidpet_training.evaluation.statistics import agreement

Series = Mapping[str, tuple[Sequence[float], Sequence[float]]]
"""Measured and reference values, by group."""


def plot_agreement(quantities: Mapping[str, Series], path: Path, *, measured: str, reference: str) -> None:
    figure = Figure(figsize=(10, 4 * len(quantities)), layout="constrained")
    for (name, groups), (line, bland) in zip(
        quantities.items(), figure.subplots(len(quantities), 2, squeeze=False), strict=True
    ):
        for group, (y, x) in groups.items():
            line.scatter(x, y, s=16, label=group.replace("$", r"\$"))
            bland.scatter(np.add(x, y) / 2, np.subtract(y, x), s=16)
        all_y, all_x = ([value for group in groups.values() for value in group[side]] for side in (0, 1))
        line.axline((all_x[0], all_x[0]), slope=1, color="grey", linewidth=0.7)
        line.set(xlabel=f"{name}, {reference}", ylabel=f"{name}, {measured}")
        bland.set(xlabel=f"{name}, mean of the two", ylabel=f"{measured} − {reference}")
        line.legend()
        if fit := agreement(all_y, all_x):
            line.set_title(
                f"slope {fit.slope:.3f}, intercept {fit.intercept:z.3f}, R² {fit.r_squared:.4f}, n = {fit.n}"
            )
            bland.set_title(f"bias {fit.bias:z.3f}, limits {fit.lower_limit:z.3f} to {fit.upper_limit:z.3f}")
            for level, style in ((fit.bias, "-"), (fit.lower_limit, "--"), (fit.upper_limit, "--")):
                bland.axhline(level, color="grey", linestyle=style, linewidth=0.9)
    figure.savefig(path, dpi=110)
