"""The generator applied to a whole scan."""

from dataclasses import dataclass

import numpy as np
import torch

from amyloidpet.correction.device import choose_device, reduced_precision, shared_tensor, to_array
from amyloidpet.correction.view import NetworkView
from amyloidpet.errors import RunError
from amyloidpet.network.generator import blend_and_strength
from amyloidpet.network.model_file import Label, Model
from amyloidpet.network.planes import through_planes
from amyloidpet.progress import Progress, silent
from amyloidpet.volume import Array, Volume

# A CPU is fastest while a batch's features stay in its cache; a GPU wants all it can hold.
CPU_BATCH_PIXELS = 30_000
GPU_BATCH_PIXELS = 2_000_000


@dataclass(frozen=True)
class Correction:
    volume: Volume
    device: str
    warnings: tuple[str, ...]


class Corrector:
    """Holds a model's weights, so that later scans start at once."""

    def __init__(self, model: Model, device: str = "auto") -> None:
        self.model = model
        self.device = choose_device(device)
        self._generator = model.generator()

    def correct(self, volume: Volume, label: Label, progress: Progress = silent) -> Correction:
        view = NetworkView(volume, head_crop=self.model.architecture.head_crop)
        warnings = self._unfamiliar(view)
        device = self.device
        pixels = CPU_BATCH_PIXELS if device.type == "cpu" else GPU_BATCH_PIXELS
        batch = first_batch = max(pixels // view.slices[0].size, 1)
        while True:
            try:
                slices = self._run(view.slices, label, device, batch, progress)
                break
            except RuntimeError as error:
                if device.type == "cpu" or "out of memory" not in str(error).lower():
                    raise
            torch.cuda.empty_cache()
            device, batch = (device, batch // 4 or 1) if batch > 1 else (torch.device("cpu"), 1)
        if device != self.device:
            warnings.append("The GPU ran out of memory, so the scan was corrected on the CPU.")
        elif batch < first_batch:
            warnings.append("The GPU ran out of memory, so the scan was corrected in smaller batches.")
        if not np.isfinite(slices).all():
            raise RunError(
                "the network gave values that are not finite; check the model and label, or use --device cpu"
            )
        if self.model.architecture.residual:
            # Conserved at strength 1, so that the result is linear in the strength, as calibration takes it to be.
            strength = float(blend_and_strength(torch.tensor([label], dtype=torch.float32))[1])
            conserved = view.conserving(view.slices + (slices - view.slices) / strength)
            slices = view.slices + strength * (conserved - view.slices)
        return Correction(view.restore(slices), str(device), tuple(warnings))

    @torch.inference_mode()
    def _run(self, slices: Array, label: Label, device: torch.device, batch: int, progress: Progress) -> Array:
        generator = self._generator.to(device)
        code = torch.tensor([label], dtype=torch.float32, device=device)
        with reduced_precision(device):
            return to_array(through_planes(generator, shared_tensor(slices).to(device), code, batch, progress))

    def _unfamiliar(self, view: NetworkView) -> list[str]:
        warnings = []
        least, most = self.model.training["roughness_range"]
        if not least <= view.roughness <= most:
            warnings.append(
                f"The scan is {'noisier' if view.roughness > most else 'smoother'} than those the model was trained on"
                f" (roughness {view.roughness:.1%}, against {least:.1%} to {most:.1%})."
            )
        if not view.is_head_sized:
            warnings.append("The object is narrower than a head; the header's voxel size may be wrong.")
        return warnings
