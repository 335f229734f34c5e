"""The endless stream of training samples. Sample n depends only on the seed and n, whoever asks and whenever."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from amyloidpet.correction.device import shared_tensor
from amyloidpet.head import overlap
from amyloidpet.network.architecture import PLANE_AXES, Architecture
from amyloidpet.network.model_file import Label
from amyloidpet.volume import Array
from amyloidpet_training.data.store import StoredPair
from amyloidpet_training.trainer.settings import Settings

FULL_AS_INPUT_SHARE = 0.15  # with a noise-free target, this teaches restraint on scans that are already good
_SPOT_TRIES = 4
_GREY_LEVELS = (0.45, 1.05)  # of the brain's level


class Batch(NamedTuple):
    short: Tensor  # (sample, context slices, height, width)
    full: Tensor
    label: Tensor
    weight: Tensor  # the sample's domain weight, w_i

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device, non_blocking=True) for tensor in self))


def domain_weights(counts: dict[str, int]) -> dict[str, float]:
    """w_i = (1/n_i) / Σ_j (1/n_j)."""
    total = sum(1 / count for count in counts.values())
    return {domain: 1 / count / total for domain, count in counts.items()}


class Samples(Dataset[Batch]):
    def __init__(
        self, pairs: Sequence[StoredPair], labels: dict[str, Label], settings: Settings, architecture: Architecture
    ) -> None:
        self._pairs, self._labels, self._settings = pairs, labels, settings
        self._context, self._axes = architecture.context_slices, [PLANE_AXES[plane] for plane in architecture.planes]
        counts = Counter(pair.domain for pair in pairs)
        self._weights = domain_weights(counts if settings.domain_weights else dict.fromkeys(counts, 1))
        widest = np.max([np.delete(pair.shape[1:], axis) for pair in pairs for axis in self._axes], axis=0)
        self._patch = np.array([settings.patch] * 2) if settings.patch else widest
        self.slices = sum(pair.shape[1] for pair in pairs)

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self._settings.seed, number])
        pair = self._pairs[int(rng.integers(len(self._pairs)))]
        wants_noise_free = self._settings.target == "noise-free"
        source = pair.shorts if wants_noise_free and rng.random() < FULL_AS_INPUT_SHARE else rng.integers(pair.shorts)
        mapped = np.moveaxis(pair.mapped(), 1 + rng.choice(self._axes), 1)
        shape = mapped.shape[1:]
        spare = np.array(shape[1:]) - self._patch
        corner = [rng.integers(room + 1) if room > 0 else room // 2 for room in spare]
        # The middle of the stack, where the brain is, comes up more often than scalp and neck.
        level = int(rng.beta(1.6, 1.4) * shape[0]) if self._settings.patch else rng.integers(shape[0])
        starts, sizes = (level - self._context // 2, *corner), (self._context, *self._patch)
        inside, within = overlap(tuple(slice(a, a + n) for a, n in zip(starts, sizes, strict=True)), shape)
        images = np.zeros((2, *sizes), np.float32)
        images[0][within], images[1][within] = (
            mapped[source][inside],
            mapped[pair.shorts + wants_noise_free][inside],
        )
        if self._settings.augment:
            images = _augmented(images, rng, wants_noise_free)
        short, full = shared_tensor(images)
        return Batch(short, full, torch.tensor(self._labels[pair.domain]), torch.tensor(self._weights[pair.domain]))


def _augmented(images: Array, rng: np.random.Generator, is_noise_free: bool) -> Array:
    if is_noise_free:  # the difference is pure noise, so it can be made weaker or stronger
        images[0] = np.maximum(images[1] + (images[0] - images[1]) * np.float32(np.exp(rng.uniform(-0.35, 0.35))), 0)
    images = images + _hot_spots(images[1], rng)
    images = np.flip(images, tuple(axis for axis in (1, 2, 3) if rng.random() < 0.5))
    if images.shape[2] == images.shape[3] and rng.random() < 0.5:
        images = images.swapaxes(2, 3)
    return np.multiply(images, np.float32(np.exp(rng.uniform(-0.25, 0.25))), order="C")


def _hot_spots(target: Array, rng: np.random.Generator) -> Array:
    """A few small foci in grey matter. A network that seldom meets one learns to take it for noise."""
    spots = np.zeros_like(target)
    for _ in range(_SPOT_TRIES):
        centre = [len(target) // 2, *rng.integers(target.shape[1:])]
        if _GREY_LEVELS[0] < target[tuple(centre)] < _GREY_LEVELS[1]:
            centre[0] += rng.uniform(-2, 2)
            widths = rng.uniform(1.3, 2.4) * rng.uniform(0.7, 1.3, 3)
            through, down, across = (
                np.exp(-0.5 * np.minimum(((np.arange(size) - at) / width) ** 2, 40), dtype=np.float32)
                for size, at, width in zip(target.shape, centre, widths, strict=True)
            )
            spots += (np.float32(rng.uniform(0.15, 0.7)) * through)[:, None, None] * np.outer(down, across)
    return spots
