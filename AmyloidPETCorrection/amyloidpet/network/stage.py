"""One stage of the generator: twice a convolution, AdaIN and a leaky ReLU.

    AdaIN(h; c) = spread(c) · (h − μ) / σ + mean(c)

With `slice` statistics μ and σ are each slice's own, as in the paper. With `stored` statistics they are measured
once, on training data. The output then cannot depend on how much air is in view or jump from slice to slice,
and for one label the whole of AdaIN folds into the convolution.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amyloidpet.network.architecture import Architecture

LEAK = 0.2
MAPPING_WIDTH = 64
VARIANCE_FLOOR = 1e-5


class AdaINConvolution(nn.Module):
    stored_mean: Tensor
    stored_variance: Tensor

    def __init__(self, inputs: int, outputs: int, architecture: Architecture, *, pads_ahead: bool) -> None:
        super().__init__()
        self.kernel = architecture.kernel
        self.uses_slice_statistics = architecture.statistics == "slice"
        self.is_measuring = False
        # An even kernel shifts by half a pixel; the stage's two convolutions shift in opposite directions.
        less, more = (self.kernel - 1) // 2, self.kernel // 2
        self.padding = (less, more) if pads_ahead else (more, less)
        # A matrix, since that is what Muon optimises; unflattened, it is already in channels-last order.
        self.weight = nn.Parameter(torch.zeros(outputs, self.kernel**2 * inputs))
        if not self.uses_slice_statistics:
            self.register_buffer("stored_mean", torch.zeros(outputs))
            self.register_buffer("stored_variance", torch.ones(outputs))

    def forward(self, features: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
        if self.uses_slice_statistics:
            features = self._convolve(features, self.weight)
            centre = features.mean((2, 3), dtype=torch.float32)
            variance = (features - centre[..., None, None]).square().mean((2, 3))
        else:
            if self.is_measuring:
                self.stored_variance, self.stored_mean = torch.var_mean(
                    self._convolve(features, self.weight), (0, 2, 3)
                )
            centre, variance = self.stored_mean, self.stored_variance
        gain = spread * torch.rsqrt(variance + VARIANCE_FLOOR)
        offset = mean - gain * centre
        if not self.uses_slice_statistics:
            if len(gain) == 1:
                return self._convolve(features, self.weight * gain[0, :, None], offset[0])
            features = self._convolve(features, self.weight)
        gain, offset = (term[..., None, None].to(features.dtype) for term in (gain, offset))
        return torch.addcmul(offset, features, gain)

    def _convolve(self, features: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        kernels = weight.view(len(weight), self.kernel, self.kernel, -1).permute(0, 3, 1, 2)
        if self.kernel % 2:
            return functional.conv2d(features, kernels, bias, padding=self.kernel // 2)
        return functional.conv2d(functional.pad(features, self.padding * 2), kernels, bias)


class Stage(nn.Module):
    def __init__(self, inputs: int, middle: int, outputs: int, architecture: Architecture) -> None:
        super().__init__()
        self.first = AdaINConvolution(inputs, middle, architecture, pads_ahead=True)
        self.second = AdaINConvolution(middle, outputs, architecture, pads_ahead=False)
        self.sizes = [middle, middle, outputs, outputs]
        self.mapping = nn.Sequential(
            nn.Linear(architecture.label_size, MAPPING_WIDTH),
            nn.LeakyReLU(LEAK),
            nn.Linear(MAPPING_WIDTH, MAPPING_WIDTH),
            nn.LeakyReLU(LEAK),
            nn.Linear(MAPPING_WIDTH, sum(self.sizes)),
        )

    def forward(self, features: Tensor, label: Tensor) -> Tensor:
        # The mapping gives the spread's departure from 1, so that small initial weights still pass a signal.
        first_mean, first_spread, second_mean, second_spread = self.mapping(label).float().split(self.sizes, dim=1)
        features = functional.leaky_relu_(self.first(features, first_mean, 1 + first_spread), LEAK)
        return functional.leaky_relu_(self.second(features, second_mean, 1 + second_spread), LEAK)
