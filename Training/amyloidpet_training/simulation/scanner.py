"""A scanner and its reconstruction protocol."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scanner:
    """The defaults are an ordinary clinical protocol."""

    voxel_mm: float = 2.0
    slice_mm: float = 2.0
    resolution_mm: float = 4.5
    axial_field_mm: float = 200.0
    trues_per_mbq_minute: float = 1.0e4
    background_fraction: float = 0.4  # scatter and randoms, of all counts
    time_of_flight_mm: float = 0.0  # 0 for none
    modelled_resolution_mm: float = 0.0  # 0 for no resolution modelling
    radial_bin_mm: float = 2.0
    iterations: int = 4
    subsets: int = 12
    filter_mm: float = 3.0
    axial_filter_mm: float = 3.0


def random_scanner(rng: np.random.Generator, voxel_mm: float | None = None) -> Scanner:
    """Anything from an old stand-alone scanner to a digital time-of-flight one."""
    if voxel_mm is None:
        voxel_mm = rng.uniform(1.0, 1.7) if rng.random() < 0.12 else rng.uniform(1.7, 3.4)
    resolution = rng.triangular(2.0, 3.2, 6.5)
    has_flight_time = rng.random() < 0.55
    filter_mm = 0.0 if rng.random() < 0.12 else rng.triangular(0.5, 3.0, 6.5)
    return Scanner(
        voxel_mm=voxel_mm,
        slice_mm=voxel_mm if rng.random() < 0.2 else rng.uniform(1.5, 3.4),
        resolution_mm=resolution,
        axial_field_mm=rng.uniform(152, 250),
        trues_per_mbq_minute=float(np.exp(rng.uniform(np.log(3e3), np.log(4e4)))),
        background_fraction=rng.uniform(0.25, 0.55),
        time_of_flight_mm=rng.uniform(32, 90) if has_flight_time else 0.0,
        modelled_resolution_mm=resolution * rng.uniform(0.7, 1.15) if rng.random() < 0.55 else 0.0,
        radial_bin_mm=max(voxel_mm * rng.uniform(0.85, 1.1), rng.uniform(1.5, 2.2)),
        iterations=int(rng.integers(2, 6) if has_flight_time else rng.integers(3, 8)),
        subsets=int(rng.choice([10, 14, 16, 22])),
        filter_mm=filter_mm,
        axial_filter_mm=filter_mm if rng.random() < 0.6 else rng.uniform(0, 5.0),
    )
