"""G and F, and the discriminators D_X and D_Z, each pair as one module so that DDP can wrap it."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from amyloidpet.network.architecture import Architecture
from amyloidpet.network.generator import Generator, middle_slice
from amyloidpet.network.stage import LEAK


class Generators(nn.Module):
    def __init__(self, architecture: Architecture, *, with_cycle: bool) -> None:
        super().__init__()
        self.to_full = Generator(architecture)
        if architecture.context_slices > 1:
            # G(F(x)) needs F on every slice of a stack, so F takes single slices and is half as wide.
            architecture = replace(architecture, context_slices=1, widths=tuple(w // 2 for w in architecture.widths))
        self.to_short = Generator(architecture) if with_cycle else None

    def forward(self, short: Tensor, full: Tensor, label: Tensor) -> tuple[Tensor, ...]:
        """G(z), and with the cycle also F(x), F(G(z)) and G(F(x))."""
        fake_full = self.to_full(short, label)
        if self.to_short is None:
            return (fake_full,)
        fake_short = self.to_short(middle_slice(full), label)
        with torch.no_grad():
            slices = enumerate(full.split(1, dim=1))
            stack = [fake_short if at == full.shape[1] // 2 else self.to_short(one, label) for at, one in slices]
        return fake_full, fake_short, self.to_short(fake_full, label), self.to_full(torch.cat(stack, dim=1), label)


class Discriminators(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_full, self.of_short = _discriminator(width), _discriminator(width)

    def forward(self, *pairs: tuple[Tensor, Tensor]) -> list[tuple[Tensor, Tensor]]:
        """D_X and D_Z of each (full, short) pair of images."""
        return [(self.of_full(full).float(), self.of_short(short).float()) for full, short in pairs]


def _discriminator(width: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, width), (width, 2 * width), (2 * width, 4 * width)):
        convolution = nn.Conv2d(inputs, outputs, 4, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs, track_running_stats=False), nn.LeakyReLU(LEAK)]
    return nn.Sequential(*layers, nn.Conv2d(4 * width, 1, 1))
