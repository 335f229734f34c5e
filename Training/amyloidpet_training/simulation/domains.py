"""What tells the simulated tracers apart. Doses are the paper's (FBP's is its usual one); the contrasts are ours."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Domain:
    dose_mbq: float
    white_matter: tuple[float, float]  # range of uptake, with cerebellar grey as 1
    full_load: float  # what the heaviest amyloid load adds to the cortex
    outside_brain: float  # scales scalp, marrow and glands


DOMAINS = {
    "FBB": Domain(dose_mbq=300, white_matter=(1.8, 2.8), full_load=2.1, outside_brain=0.9),
    "FMM": Domain(dose_mbq=185, white_matter=(2.2, 3.3), full_load=2.7, outside_brain=0.8),
    "FPN": Domain(dose_mbq=370, white_matter=(1.5, 2.4), full_load=1.5, outside_brain=1.1),
    "FBP": Domain(dose_mbq=370, white_matter=(1.8, 2.7), full_load=1.9, outside_brain=1.2),
}
TRAINING_DOMAINS = ("FBB", "FMM", "FPN")
