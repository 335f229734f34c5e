"""Σ‖G(z; c) − x‖² over fixed slices of the calibration pairs, with G frozen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from amyloidpet.correction.corrector import slice_stacks
from amyloidpet.correction.device import shared_tensor
from amyloidpet.correction.view import NetworkView
from amyloidpet.network.generator import Generator, middle_slice
from amyloidpet.volume import Array, Volume

SLICES_PER_PAIR = 4


@dataclass(frozen=True)
class Term:
    short: Tensor  # (slice, context, height, width)
    full: Tensor


def term_of(short: Volume, full: Volume, generator: Generator, slices: int = SLICES_PER_PAIR) -> Term:
    """Slices spread evenly through the brain's volume."""
    view = NetworkView(short, head_crop=generator.architecture.head_crop)
    filled = np.cumsum(view.bright.sum(axis=(1, 2)))
    chosen = np.searchsorted(filled, filled[-1] * (np.arange(slices) + 0.5) / slices).tolist()
    stacks = slice_stacks(shared_tensor(view.slices), generator.architecture.context_slices)
    device = generator.last.weight.device
    return Term(stacks[chosen].to(device), shared_tensor(view.slices_of(full))[chosen, None].to(device))


class Objective:
    """Divided by its value with no correction, so that 1 means no gain."""

    def __init__(self, generator: Generator, terms: Sequence[Term]) -> None:
        self.generator, self.terms = generator, terms
        self.size = generator.architecture.label_size
        self._uncorrected = sum(float((middle_slice(term.short) - term.full).square().sum()) for term in terms)

    def __call__(self, label: Array) -> float:
        return float(self.by_pair(label).sum())

    @torch.no_grad()
    def by_pair(self, label: Array) -> Array:
        return np.array([float(self._error(term, self._tensor(label))) for term in self.terms])

    def with_gradient(self, label: Array) -> tuple[float, Array]:
        code = self._tensor(label).requires_grad_()
        total = 0.0
        for term in self.terms:
            error = self._error(term, code)
            error.backward()
            total += float(error.detach())
        return total, np.array([] if code.grad is None else code.grad[0].tolist())

    def thinned(self) -> "Objective":
        """One slice of each pair: a cheap likeness for exploring."""
        places = [slice(at := number % len(term.full), at + 1) for number, term in enumerate(self.terms)]
        return Objective(
            self.generator, [Term(t.short[at], t.full[at]) for t, at in zip(self.terms, places, strict=True)]
        )

    def _error(self, term: Term, code: Tensor) -> Tensor:
        return (self.generator(term.short, code) - term.full).square().sum() / self._uncorrected

    def _tensor(self, label: Array) -> Tensor:
        return torch.tensor([label.tolist()], dtype=torch.float32, device=self.generator.last.weight.device)
