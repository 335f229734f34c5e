"""The scan behind `amyloidpet demo` and Slicer's sample data."""

from pathlib import Path

import numpy as np

from amyloidpet_training.simulation.placement import Pose
from amyloidpet_training.simulation.scanner import Scanner
from amyloidpet_training.simulation.subject import Recipe, simulate_subject, write_simulated
from amyloidpet_training.simulation.uptake import Disease

SAMPLE = Recipe(
    domain="FBB",
    minutes=2,
    disease=Disease("positive", load=0.55, atrophy=0.2),
    scanner=Scanner(voxel_mm=2.4, slice_mm=2.4, axial_field_mm=180, iterations=3),
    pose=Pose(tilt_degrees=(6, 2, -3), size=(0.91, 0.9, 0.88)),
)


def write_sample(path: Path) -> None:
    write_simulated(simulate_subject(SAMPLE, np.random.default_rng(0)).short, path, SAMPLE.domain, SAMPLE.minutes)
