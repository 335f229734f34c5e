"""G(z; c): a Haar framelet encoder-decoder on axial slices, steered by the domain label c."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amyloidpet.network import haar
from amyloidpet.network.architecture import Architecture
from amyloidpet.network.stage import AdaINConvolution, Stage

INITIAL_WEIGHT_SPREAD = 0.01


class Generator(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        *widths, deepest = architecture.widths
        entering = [architecture.context_slices, *widths[:-1]]
        leaving = [widths[0], *widths[:-1]]
        self.encoders = nn.ModuleList(
            Stage(inputs, width, width, architecture) for inputs, width in zip(entering, widths, strict=True)
        )
        self.bottom = Stage(widths[-1], deepest, widths[-1], architecture)
        self.decoders = nn.ModuleList(
            Stage(width + inputs, width, outputs, architecture)
            for inputs, width, outputs in zip(entering, widths, leaving, strict=True)
        )
        self.last = nn.Conv2d(widths[0], 1, 1)

    def forward(self, slices: Tensor, label: Tensor) -> Tensor:
        """(batch, context slices, height, width) and (batch or 1, label size) give (batch, 1, height, width)."""
        height, width = slices.shape[2:]
        if self.architecture.residual:
            label, strength = blend_and_strength(label)
        block = 2 ** len(self.encoders)
        low = functional.pad(slices, (0, -width % block, 0, -height % block))
        low = low.contiguous(memory_format=torch.channels_last)
        skipped = []
        for encoder in self.encoders:
            coarser, high = haar.decompose(encoder(low, label))
            skipped.append((low, high))
            low = coarser
        features = self.bottom(low, label)
        for decoder in reversed(self.decoders):
            low, high = skipped.pop()
            features = decoder(torch.cat([haar.reconstruct(features, high), low.to(high.dtype)], dim=1), label)
        image = self.last(features)[..., :height, :width].float()
        return middle_slice(slices) + strength * image if self.architecture.residual else image

    @torch.no_grad()
    def initialise(self, slices: Tensor, label: Tensor) -> None:
        """Draw fresh weights, and measure AdaIN's stored statistics on a batch of training slices."""
        draw_weights(self)
        if self.architecture.residual:
            self.last.weight.zero_()
        layers = [layer for layer in self.modules() if isinstance(layer, AdaINConvolution)]
        for layer in layers:
            layer.is_measuring = True
        self(slices, label)
        for layer in layers:
            layer.is_measuring = False


def blend_and_strength(label: Tensor) -> tuple[Tensor, Tensor]:
    """A residual network's reading of c: its proportions go to AdaIN, and its sum scales the change, by 0.5 to 1.5.

    Training only shows labels that sum to one. Stored statistics would not rein the features in anywhere else, and
    this gives calibration a lever for a scanner that the network smooths too much or too little.
    """
    shares = label.clamp(min=0) + 1e-6
    strength = 1 + 0.5 * torch.tanh(label.sum(dim=1) - 1)
    return shares / shares.sum(dim=1, keepdim=True), strength.view(-1, 1, 1, 1)


def middle_slice(slices: Tensor) -> Tensor:
    return slices.narrow(1, slices.shape[1] // 2, 1)


def draw_weights(network: nn.Module) -> None:
    """The paper's initialisation: weights from N(0, 0.01²) and no biases. Batch norm starts as the identity."""
    for layer in network.modules():
        if isinstance(layer, AdaINConvolution | nn.Conv2d | nn.Linear):
            nn.init.normal_(layer.weight, std=INITIAL_WEIGHT_SPREAD)
            if (bias := getattr(layer, "bias", None)) is not None:
                nn.init.zeros_(bias)
