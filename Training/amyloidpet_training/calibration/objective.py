"""Σ‖G(z; c) − x‖² over fixed slices of the calibration pairs, with G frozen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from amyloidpet.correction.device import shared_tensor, to_array
from amyloidpet.correction.view import NetworkView
from amyloidpet.network.generator import Generator, blend_and_strength, middle_slice
from amyloidpet.network.planes import slice_stacks, through_planes
from amyloidpet.volume import Array, Volume

SLICES_PER_PAIR = 4
_BATCH = 4


@dataclass(frozen=True)
class Term:
    short: Tensor  # (slice, context, height, width)
    full: Tensor
    put_back: Tensor  # what the other planes and the conserving of activity add to the axial output, at strength 1

    def only(self, place: int) -> "Term":
        return Term(*(images[place, None] for images in (self.short, self.full, self.put_back)))


@torch.no_grad()
def term_of(short: Volume, full: Volume, generator: Generator, slices: int = SLICES_PER_PAIR) -> Term:
    """Slices spread evenly through the brain's volume."""
    view = NetworkView(short, head_crop=generator.architecture.head_crop)
    filled = np.cumsum(view.bright.sum(axis=(1, 2)))
    chosen = np.searchsorted(filled, filled[-1] * (np.arange(slices) + 0.5) / slices).tolist()
    device = generator.last.weight.device
    image = shared_tensor(view.slices).to(device)
    stacks = slice_stacks(image, generator.architecture.context_slices)[chosen]
    put_back = torch.zeros_like(middle_slice(stacks))

    def picked(whole: Array) -> Tensor:
        return shared_tensor(np.ascontiguousarray(whole[chosen, None])).to(device)

    if generator.architecture.residual:  # it hardly depends on the label's proportions, so it is worked out once
        even = torch.full((1, generator.architecture.label_size), 1 / generator.architecture.label_size, device=device)
        corrected = view.conserving(to_array(through_planes(generator, image, even, _BATCH)))
        put_back = picked(corrected) - generator(stacks, even)
    return Term(stacks, picked(view.slices_of(full)), put_back)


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
