"""NDCG, and the smooth C-NDCG that the ranker climbs.

    C-NDCG = (1/N_M) Σ_x (2^r(x) − 1) / log2(1 + π(x)),     π(x) = 1 + Σ_{y≠x} ½ (1 + s_yx / √(s_yx² + α²))

with s_yx = s_y − s_x and N_M the ideal DCG. The paper prints π without the ½(1 + ·), which is no rank.
"""

import numpy as np
from scipy import stats

from amyloidpet.volume import Array

_BLOCK_CELLS = 2**16  # pairs held at once: memory stays flat, and the block stays in the cache


def ndcg(scores: Array, grades: Array) -> float:
    """Tied scores share their mean rank, which is also C-NDCG's limit."""
    return float((_gains(grades) / np.log2(1 + stats.rankdata(-scores))).sum())


def smooth_ndcg(scores: Array, grades: Array, alpha: float) -> tuple[float, Array]:
    """C-NDCG, and its gradient with respect to the scores."""
    gains = _gains(grades).astype(scores.dtype)
    value, gradient = 0.0, np.zeros(len(scores))
    counted = np.flatnonzero(gains)
    for rows in np.array_split(counted, max(len(counted) * len(scores) // _BLOCK_CELLS, 1)):
        ahead = scores - scores[rows, None]
        inverse = 1 / np.sqrt(ahead * ahead + alpha**2)
        rank = (1 + len(scores) + np.einsum("xy,xy->x", ahead, inverse)) / 2
        discount = np.log2(1 + rank)
        value += float((gains[rows] / discount).sum())
        by_rank = -gains[rows] / (discount**2 * (1 + rank) * float(np.log(2))) * alpha**2 / 2
        inverse *= inverse * inverse
        gradient += by_rank @ inverse
        gradient[rows] -= by_rank * inverse.sum(axis=1)
    return value, gradient


def _gains(grades: Array) -> Array:
    """2^r − 1, over the ideal DCG."""
    gains = 2.0**grades - 1
    return gains / (np.sort(gains)[::-1] / np.log2(2 + np.arange(len(gains)))).sum()
