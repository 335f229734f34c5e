"""Σ‖G(z; c) − x‖² over fixed slices of the calibration pairs, with G frozen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from amyloidpet.correction.corrector import slice_stacks
from amyloidpet.correction.device import shared_tensor, to_array
from amyloidpet.correction.view import NetworkView
from amyloidpet.network.generator import Generator, blend_and_strength, middle_slice
from amyloidpet.volume import Array, Volume

SLICES_PER_PAIR = 4


@dataclass(frozen=True)
class Term:
    short: Tensor  # (slice, context, height, width)
    full: Tensor
    put_back: Tensor  # what the correction adds to the network's output at strength 1, to conserve activity

    def only(self, place: int) -> "Term":
        return Term(*(images[place, None] for images in (self.short, self.full, self.put_back)))


@torch.no_grad()
def term_of(short: Volume, full: Volume, generator: Generator, slices: int = SLICES_PER_PAIR) -> Term:
    """Slices spread evenly through the brain's volume."""
    view = NetworkView(short, head_crop=generator.architecture.head_crop)
    filled = np.cumsum(view.bright.sum(axis=(1, 2)))
    chosen = np.searchsorted(filled, filled[-1] * (np.arange(slices) + 0.5) / slices).tolist()
    stacks = slice_stacks(shared_tensor(view.slices), generator.architecture.context_slices)
    device = generator.last.weight.device
    put_back = np.zeros_like(view.slices)
    if generator.architecture.residual:  # it hardly depends on the label's proportions, so it is worked out once
        even = torch.full((1, generator.architecture.label_size), 1 / generator.architecture.label_size, device=device)
        output = to_array(torch.cat([generator(part.to(device), even)[:, 0] for part in stacks.split(4)]))
        put_back = view.conserving(output) - output
    others = (shared_tensor(np.ascontiguousarray(a[chosen, None])) for a in (view.slices_of(full), put_back))
    return Term(*(images.to(device) for images in (stacks[chosen], *others)))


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
        return Objective(self.generator, [term.only(n % len(term.full)) for n, term in enumerate(self.terms)])

    def _error(self, term: Term, code: Tensor) -> Tensor:
        corrected = self.generator(term.short, code) + blend_and_strength(code)[1] * term.put_back
        return (corrected - term.full).square().sum() / self._uncorrected

    def _tensor(self, label: Array) -> Tensor:
        return torch.tensor([label.tolist()], dtype=torch.float32, device=self.generator.last.weight.device)
