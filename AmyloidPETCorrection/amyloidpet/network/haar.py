"""One level of the 2-D Haar transform, on (batch, channel, even height, even width).

The generator never alters the three high-pass bands, so they travel together, already synthesised, as one
full-size tensor. That is exact, and costs one pooling where the filter bank costs eight convolutions.
"""

from torch import Tensor
from torch.nn import functional


def decompose(image: Tensor) -> tuple[Tensor, Tensor]:
    """The low-pass band as block means (half the orthonormal coefficient), and the high-pass bands' sum."""
    low = functional.avg_pool2d(image, 2)
    return low, _add_to_blocks(image, -low)


def reconstruct(low: Tensor, high: Tensor) -> Tensor:
    return _add_to_blocks(high, low)


def _add_to_blocks(fine: Tensor, coarse: Tensor) -> Tensor:
    return fine + functional.interpolate(coarse, scale_factor=2.0)
