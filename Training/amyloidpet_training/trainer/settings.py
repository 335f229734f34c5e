"""What a training run is, apart from its data."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    preset: str
    objective: Literal["cyclegan", "wls"] = "cyclegan"
    target: Literal["full", "noise-free"] = "full"
    epochs: float = 200  # passes over the training slices
    steps: int | None = None  # takes the place of `epochs`
    batch: int = 32  # over all ranks together
    patch: int = 0  # side of the square cut from a slice; 0 takes whole slices
    optimiser: Literal["adam", "muon"] = "adam"
    rate: float = 2e-4
    rate_decay: bool = False
    adversarial_weight: float = 1.0
    cycle_weight: float = 10.0
    wls_weight: float = 10.0
    domain_weights: bool = True
    noise_weights: bool = False  # weigh each sample by the inverse of its own noise
    labelled: bool = True
    augment: bool = False
    minutes: float | None = None  # length of the short scans made from multi-frame ones
    seed: int = 0


PRESET_SETTINGS = {
    "paper": Settings("paper"),
    "default": Settings(
        "default",
        epochs=20,
        batch=16,
        patch=56,
        optimiser="muon",
        rate=4e-4,
        rate_decay=True,
        noise_weights=True,
        augment=True,
    ),
}
