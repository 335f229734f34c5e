"""The score that picks the best checkpoint, on fixed slices of the internal validation subjects."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.utils.data import default_collate

from amyloidpet.network.architecture import Architecture
from amyloidpet.network.generator import Generator, middle_slice
from amyloidpet.network.model_file import Label
from amyloidpet_training.data.samples import Samples
from amyloidpet_training.data.store import StoredPair
from amyloidpet_training.trainer.losses import noise_weight
from amyloidpet_training.trainer.settings import Settings

_SAMPLES_PER_PAIR = 12
_MOST_SAMPLES = 512
_PICTURED = 4


class Validation:
    def __init__(
        self, pairs: Sequence[StoredPair], labels: dict[str, Label], settings: Settings, architecture: Architecture
    ) -> None:
        self._samples = Samples(pairs, labels, replace(settings, augment=False, seed=0), architecture)
        self._count = min(_SAMPLES_PER_PAIR * len(pairs), _MOST_SAMPLES)

    @torch.no_grad()
    def score(self, generator: Generator, device: torch.device) -> tuple[float, Tensor]:
        """The error left, as a fraction of the short scans' own; and rows of short, corrected and full slices."""
        before = after = 0.0
        for start in range(0, self._count, _PICTURED):
            batch = default_collate([self._samples[number] for number in range(start, start + _PICTURED)]).to(device)
            short, full = middle_slice(batch.short), middle_slice(batch.full)
            corrected = generator(batch.short, batch.label)
            weight = noise_weight(short, full).view(-1, 1, 1, 1)
            before += float((weight * (short - full)).square().sum())
            after += float((weight * (corrected - full)).square().sum())
        picture = torch.cat([images[:, 0].transpose(1, 2).flip(1) for images in (short, corrected, full)], dim=2)
        return (after / max(before, 1e-12)) ** 0.5, (picture.flatten(0, 1) / 1.8).clamp(0, 1).cpu()
