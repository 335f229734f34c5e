"""Cross-validation by subject."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from amyloidpet.errors import InputError
from amyloidpet.ranking.ndcg import ndcg
from amyloidpet.ranking.ranker import fit_ranker, grade_thresholds
from amyloidpet.volume import Array

Scorer = Callable[[Array], Array]
Learner = Callable[[Array, Array], Scorer]
"""Takes features and grades, and gives the function that scores other patients."""


@dataclass(frozen=True, eq=False)
class Patients:
    features: Array  # (scan, feature)
    grades: Array  # 0 is the mildest
    subjects: list[str]
    feature_names: list[str]
    grade_names: list[str]


def folds_by_subject(patients: Patients, count: int) -> Array:
    """Subjects are dealt out in order of severity, so every fold has its share of each grade."""
    names, subject_of = np.unique(patients.subjects, return_inverse=True)
    if len(names) < 2 * count:
        raise InputError(f"{len(names)} subjects are too few for {count} folds; add subjects, or lower --folds")
    severity = np.bincount(subject_of, patients.grades) / np.bincount(subject_of)
    order = np.lexsort((np.random.default_rng(0).random(len(names)), severity))
    return (np.argsort(order) % count)[subject_of]


def cross_validate(patients: Patients, folds: int, learner: Learner | None = None) -> dict[str, float]:
    """Means over the folds. `chance_ndcg` is what a random order gets, since NDCG is never near zero."""

    def c_ndcg(features: Array, grades: Array) -> Scorer:
        return fit_ranker(features, grades, patients.feature_names, patients.grade_names).scores

    fold_of, rng = folds_by_subject(patients, folds), np.random.default_rng(0)
    figures = []
    for held in (fold_of == fold for fold in range(folds)):
        grades, known = patients.grades[held], patients.grades[~held]
        if len(set(grades)) > 1 and len(set(known)) > 1:
            everyone = (learner or c_ndcg)(patients.features[~held], known)(patients.features)
            scores = everyone[held]
            called = np.unique(known)[np.searchsorted(grade_thresholds(everyone[~held], known), scores)]
            chance = np.mean([ndcg(rng.random(len(grades)), grades) for _ in range(50)])
            tau = np.nan_to_num(stats.kendalltau(scores, grades).statistic)
            figures.append(np.array([ndcg(scores, grades), chance, tau, np.mean(called == grades)]))
    if not figures:
        raise InputError("too few subjects differ in severity to validate a ranker; add some")
    return dict(
        zip(("ndcg", "chance_ndcg", "kendall_tau", "grade_accuracy"), np.mean(figures, axis=0).tolist(), strict=True)
    )
