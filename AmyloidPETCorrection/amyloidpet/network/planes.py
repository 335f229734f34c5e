"""The generator over a whole (up, right, forward) image: slice by slice, in each of its planes."""

import torch
from torch import Tensor
from torch.nn import functional

from amyloidpet.network.architecture import PLANE_AXES
from amyloidpet.network.generator import Generator
from amyloidpet.progress import Progress, silent


def through_planes(
    generator: Generator, image: Tensor, label: Tensor, batch: int, progress: Progress = silent
) -> Tensor:
    """The mean over the planes, whose errors partly cancel. Slices of air at either end stay empty."""
    planes = generator.architecture.planes
    total = torch.zeros_like(image)
    for done, plane in enumerate(planes):
        slices, output = (tensor.movedim(PLANE_AXES[plane], 0) for tensor in (image, total))
        stacks = slice_stacks(slices, generator.architecture.context_slices)
        occupied = slices.flatten(1).any(dim=1).nonzero()
        first, end = int(occupied[0]), int(occupied[-1]) + 1
        for start in range(first, end, batch):
            progress((done + start / len(slices)) / len(planes), "Correcting")
            part = slice(start, min(start + batch, end))
            output[part] += generator(stacks[part], label)[:, 0]
    progress(1, "Correcting")
    return total.div_(len(planes))


def slice_stacks(slices: Tensor, context: int) -> Tensor:
    """Each slice between its neighbours, as a (slice, context, height, width) view. Beyond the ends is air."""
    padded = functional.pad(slices, (0, 0, 0, 0, context // 2, context // 2))
    return padded.unfold(0, context, 1).permute(0, 3, 1, 2)
