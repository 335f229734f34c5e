"""A linear severity score, fitted by gradient ascent on C-NDCG, and its file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize

from amyloidpet.errors import InputError, refusing
from amyloidpet.formats import stamped, unstamped
from amyloidpet.io.atomic import write_json
from amyloidpet.io.sidecar import read_json
from amyloidpet.ranking.ndcg import smooth_ndcg
from amyloidpet.volume import Array

FORMAT_VERSION = 1
ALPHA = 1.0
WEIGHT_DECAY = 1.0  # divided by the number of patients
_ITERATIONS = 40
_UNFAMILIAR_SPREADS = 6


@dataclass(frozen=True)
class Severity:
    score: float
    percentile: float  # of the cohort that scored lower, which is milder
    grade: str


@dataclass(frozen=True)
class Ranker:
    features: list[str]
    means: list[float]
    spreads: list[float]
    weights: list[float]  # for each spread of a feature; higher scores are more severe
    grades: list[str]  # mildest first
    thresholds: list[float]  # the scores between them
    percentiles: list[float]  # the cohort's scores at 0 to 100%
    trained_on: str = ""
    validation: dict[str, Any] = field(default_factory=dict)

    def scores(self, features: Array) -> Array:
        return (features - self.means) / self.spreads @ self.weights

    def judge(self, features: Mapping[str, float | None]) -> Severity:
        if missing := [name for name in self.features if features.get(name) is None]:
            raise InputError(f"the ranker needs {len(missing)} feature(s) that are missing, such as {missing[0]}")
        values = np.array([features[name] for name in self.features])
        score, distances = self.scores(values), np.abs(values - self.means) / self.spreads
        if distances.max() > _UNFAMILIAR_SPREADS:
            raise InputError(f"{self.features[distances.argmax()]} is far outside the ranker's cohort; check its units")
        percentile = float(np.interp(score, self.percentiles, np.arange(101)))
        return Severity(float(score), percentile, self.grades[int(np.searchsorted(self.thresholds, score))])


def fit_ranker(features: Array, grades: Array, feature_names: Sequence[str], grade_names: Sequence[str]) -> Ranker:
    """`grades` index `grade_names`."""
    means, spreads = features.mean(axis=0), features.std(axis=0)
    spreads = np.where(spreads > 0, spreads, np.maximum(np.abs(means), 1))
    standard = (features - means) / spreads
    decay = WEIGHT_DECAY / len(grades)

    def descent(weights: Array) -> tuple[float, Array]:
        value, by_score = smooth_ndcg((standard @ weights).astype(np.float32), grades, ALPHA)
        return decay * (weights @ weights) / 2 - value, decay * weights - by_score @ standard

    weights = optimize.minimize(
        descent, np.zeros(len(means)), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS, "ftol": 1e-6}
    ).x
    scores = standard @ weights
    return Ranker(
        list(feature_names),
        means.tolist(),
        spreads.tolist(),
        weights.tolist(),
        [grade_names[grade] for grade in np.unique(grades)],
        grade_thresholds(scores, grades).tolist(),
        np.percentile(scores, np.arange(101)).tolist(),
    )


def grade_thresholds(scores: Array, grades: Array) -> Array:
    """The scores between grades that give each grade the share of the cohort that it really has."""
    return np.quantile(scores, np.cumsum(np.unique(grades, return_counts=True)[1])[:-1] / len(grades))


def write_ranker(ranker: Ranker, path: Path) -> None:
    write_json(path, stamped(asdict(ranker), FORMAT_VERSION))


def read_ranker(path: Path) -> Ranker:
    with refusing(f"{path.name} is not a ranker", "give a ranker.json written by amyloidpet rank fit"):
        record = unstamped(read_json(path), FORMAT_VERSION, path.name)
        return Ranker(**record)
