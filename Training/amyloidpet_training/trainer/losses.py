"""The weighted CycleGAN's three losses. Every norm is a mean over pixels; z is the short scan and x the full one."""

import torch
from torch import Tensor

REFERENCE_NOISE = 0.3
_NOISE_FLOOR = 0.02


def discriminator_loss(on_real: Tensor, on_fake: Tensor) -> Tensor:
    """(D(real) − 1)² + D(fake)²"""
    return (on_real - 1).square().mean() + on_fake.square().mean()


def adversarial_loss(on_fake: Tensor) -> Tensor:
    """(D(fake) − 1)²"""
    return (on_fake - 1).square().mean()


def cycle_loss(cycled: Tensor, start: Tensor) -> Tensor:
    """‖F(G(z)) − z‖², or ‖G(F(x)) − x‖²"""
    return (cycled - start).square().mean()


def weighted_least_squares(estimate: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """‖w (G(z) − x)‖², or ‖w (F(x) − z)‖². The weight is inside the norm, so it acts squared."""
    return (weight.view(-1, 1, 1, 1) * (estimate - target)).square().mean()


def noise_weight(short: Tensor, full: Tensor) -> Tensor:
    """Makes a tenth off a quiet scan's error count as much as a tenth off a noisy one's."""
    return REFERENCE_NOISE * torch.rsqrt((short - full).square().mean((1, 2, 3)) + _NOISE_FLOOR**2)
