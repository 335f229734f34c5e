"""The generator's shape. Kept free of torch, so that a model file can be described without loading it."""

from dataclasses import dataclass
from typing import Literal

PLANE_AXES = {"axial": 0, "coronal": 2}
"""The axis of an (up, right, forward) array that a plane's slices are stacked along."""


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]  # channels at each Haar level, finest first
    kernel: int
    context_slices: int  # the slice and its neighbours, as input channels
    residual: bool  # the network gives the change to the slice rather than the slice
    statistics: Literal["slice", "stored"]  # what AdaIN standardises with
    head_crop: bool
    label_size: int = 3
    planes: tuple[str, ...] = ("axial",)  # it is trained on slices of each, and their results are averaged


PRESETS = {
    "paper": Architecture(
        widths=(32, 64, 128, 256), kernel=4, context_slices=1, residual=False, statistics="slice", head_crop=False
    ),
    "default": Architecture(
        widths=(32, 48, 64, 96), kernel=3, context_slices=9, residual=True, statistics="stored", head_crop=True
    ),
}
