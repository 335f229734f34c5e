"""A ranker's weights as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from amyloidpet.ranking.ranker import Ranker

_MOST_SHOWN = 40


def plot_weights(ranker: Ranker, path: Path) -> None:
    weights = np.array(ranker.weights)
    shown = np.argsort(-np.abs(weights))[:_MOST_SHOWN]
    shown = shown[np.argsort(weights[shown])]
    figure = Figure(figsize=(7.5, 1.4 + 0.22 * len(shown)), layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(shown)), weights[shown], color=np.where(weights[shown] > 0, "#c8501e", "#1e6eb4"))
    axes.set_yticks(range(len(shown)), [ranker.features[index] for index in shown], parse_math=False)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlabel("weight per standard deviation (below 0: less is worse)")
    figure.suptitle(f"Fitted on {ranker.trained_on}", parse_math=False)
    figure.savefig(path, dpi=110)
