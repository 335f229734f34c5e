"""Other denoisers, set up as fairly as we know how."""

import itertools
import time

import bm4d
import numpy as np
import torch
from monai.inferers import sliding_window_inference
from monai.networks.nets import BasicUNet, SwinUNETR
from scipy import fft

from amyloidpet.correction.view import NetworkView
from amyloidpet.head import activity_box, overlap
from amyloidpet.network.generator import middle_slice
from amyloidpet.network.planes import through_planes

np.trapz = np.trapezoid  # bm4d still calls it by the name that numpy has dropped


def swin_unetr():
    """SlicerPETDenoise's network and windows. Its weights do not bear on its speed, so they are left random."""
    network = SwinUNETR(in_channels=1, out_channels=1, feature_size=24, use_v2=True).eval()

    @torch.inference_mode()
    def denoise(data):
        return sliding_window_inference(torch.tensor(data)[None, None], (64, 64, 64), 1, network, overlap=0.25)

    return denoise


def bm4d_on_head(volume, noise, mask, strength):
    """Given the spectrum of this very scan's noise, which no user could know."""
    box, _ = overlap(activity_box(volume), volume.data.shape)
    inside = (noise * mask)[box]
    correlation = fft.ifftn(np.abs(fft.fftn(inside)) ** 2).real / mask[box].sum()
    lags = np.ix_(*(fft.fftfreq(size, 1 / size) for size in inside.shape))
    spectrum = fft.fftn(correlation * np.exp(-sum(lag**2 for lag in lags) / 50)).real.clip(0)
    scale = volume.data[mask].mean()
    data = volume.data.copy()
    data[box] = scale * bm4d.bm4d(volume.data[box] / scale, (strength / scale) ** 2 * spectrum * inside.size)
    return volume.with_data(data)


class UNet:
    """MONAI's BasicUNet, with the same planes, neighbouring slices, residual output, samples and loss as ours."""

    def __init__(self, architecture):
        self.architecture = architecture
        network = BasicUNet(2, architecture.context_slices, 1, (32, 32, 48, 64, 96, 32), norm=None)
        self.network = network.to(memory_format=torch.channels_last)

    def __call__(self, slices, label=None):
        return middle_slice(slices) + self.network(slices.contiguous(memory_format=torch.channels_last)).float()

    def train(self, batches, loss_of, seconds, mixed_precision):
        optimiser, start = torch.optim.Adam(self.network.parameters(), fused=True), time.perf_counter()
        for batch in itertools.takewhile(lambda _: time.perf_counter() - start < seconds, batches):
            done = (time.perf_counter() - start) / seconds
            optimiser.param_groups[0]["lr"] = 1.5e-3 * max(min(done / 0.02, 1, 1.4 * (1 - done)), 0)
            optimiser.zero_grad()
            with torch.autocast("cpu", enabled=mixed_precision):
                loss = loss_of(self(batch.short), batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 0.5)
            optimiser.step()

    @torch.inference_mode()
    def correct(self, volume):
        view = NetworkView(volume, head_crop=True)
        return view.restore(through_planes(self, torch.tensor(view.slices), None, batch=4).numpy())
