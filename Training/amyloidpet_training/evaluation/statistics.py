"""Intervals, agreement and classification figures. What too few cases cannot define is None."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats


def mean_with_interval(values: Sequence[float], subjects: Sequence[str]) -> tuple[float, float | None, float | None]:
    """The mean over subjects and its 95% t interval. A subject's repeat visits count once."""
    groups = np.unique(subjects, return_inverse=True)[1]
    means = np.bincount(groups, values) / np.bincount(groups)
    mean = float(means.mean())
    if len(means) < 2:
        return mean, None, None
    reach = float(stats.t.ppf(0.975, len(means) - 1) * stats.sem(means))
    return mean, mean - reach, mean + reach


@dataclass(frozen=True)
class Agreement:
    """The line through `measured` against `reference`, and Bland and Altman's bias and 95% limits."""

    n: int
    slope: float
    intercept: float
    r_squared: float
    bias: float
    lower_limit: float
    upper_limit: float


def agreement(measured: Sequence[float], reference: Sequence[float]) -> Agreement | None:
    if len(reference) < 3 or np.ptp(reference) == 0:
        return None
    line, differences = stats.linregress(reference, measured), np.subtract(measured, reference)
    bias, reach = differences.mean(), 1.96 * differences.std(ddof=1)
    return Agreement(
        len(reference), *map(float, (line.slope, line.intercept, line.rvalue**2, bias, bias - reach, bias + reach))
    )


def share(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's."""
    if not pairs:
        return None
    first, second = (Counter(calls) for calls in zip(*pairs, strict=True))
    chance = sum(first[call] * second[call] for call in first) / len(pairs) ** 2
    observed = sum(a == b for a, b in pairs) / len(pairs)
    return (observed - chance) / (1 - chance) if chance < 1 else None
