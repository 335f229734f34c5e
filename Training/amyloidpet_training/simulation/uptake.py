"""Where the tracer goes in a simulated patient."""

from dataclasses import dataclass

import numpy as np

from amyloidpet.volume import Array, Volume, transform_points
from amyloidpet_training.simulation.anatomy import Tissue
from amyloidpet_training.simulation.domains import Domain
from amyloidpet_training.simulation.placement import PlacedHead, smooth_noise

PATTERN_SHARES = {"negative": 0.25, "borderline": 0.15, "focal": 0.25, "one-sided": 0.1, "positive": 0.25}
_LOAD_RANGES = {
    "negative": (0.0, 0.03),
    "borderline": (0.08, 0.25),
    "focal": (0.0, 0.15),
    "one-sided": (0.3, 0.9),
    "positive": (0.3, 1.0),
}
CORTEX = (Tissue.CORTEX, Tissue.OUTER_CORTEX)


@dataclass(frozen=True)
class Disease:
    pattern: str = "negative"
    load: float = 0.0  # 0 to 1 of the tracer's heaviest
    atrophy: float = 0.0  # 0 to 1, on top of the label map's own
    focus_mm: tuple[float, float] = (8.0, 28.0)  # range of a focus's diameter


@dataclass(frozen=True)
class Focus:
    centre_mm: Array
    diameter_mm: float


def random_disease(rng: np.random.Generator, pattern: str | None = None) -> Disease:
    pattern = pattern or str(rng.choice(list(PATTERN_SHARES), p=list(PATTERN_SHARES.values())))
    return Disease(pattern, load=rng.uniform(*_LOAD_RANGES[pattern]), atrophy=max(rng.uniform(-0.7, 1), 0))


def activity_of(
    head: PlacedHead, domain: Domain, disease: Disease, rng: np.random.Generator
) -> tuple[Volume, list[Focus]]:
    """Uptake in the scanner's voxels, with cerebellar grey near 1, and the cortical foci put into it."""
    grid = head.tissues
    activity = _tissue_levels(domain, disease, rng)[grid.data]

    binding = np.zeros(len(Tissue), np.float32)
    binding[[*CORTEX, Tissue.STRIATUM]] = 1, 1 - 0.9 * disease.atrophy, rng.uniform(0.4, 1.1)
    binding[[Tissue.THALAMUS, Tissue.MEDIAL_TEMPORAL]] = rng.uniform(0.1, 0.4, 2)
    amyloid = disease.load * (1 + rng.uniform(0.1, 0.35) * smooth_noise(rng, grid, rng.uniform(18, 45))).clip(0)
    if disease.pattern == "one-sided":
        right_mm = (np.arange(grid.data.shape[0]) * grid.affine[0, 0] + grid.affine[0, 3]).astype(np.float32)
        amyloid *= (0.55 + 0.45 * np.tanh(int(rng.choice([-1, 1])) * right_mm / 4))[:, None, None]
    foci = _random_spots(grid, CORTEX, rng.integers(4, 16) * (disease.pattern == "focal"), disease.focus_mm, rng)
    for focus in foci:
        box, ball = _ball(grid, focus)
        amyloid[box] = np.maximum(amyloid[box], ball * rng.uniform(0.4, 1.0))
    activity += domain.full_load * binding[grid.data] * amyloid

    in_brain = (grid.data > Tissue.AIR) & (grid.data < Tissue.SOFT)
    unevenness = rng.uniform(0.02, 0.06) * smooth_noise(rng, grid, 35)
    unevenness += rng.uniform(0.0, 0.07) * smooth_noise(rng, grid, rng.uniform(6, 14))
    activity *= np.exp(unevenness * np.where(in_brain, np.float32(1), np.float32(rng.uniform(2, 5))))
    glands = _random_spots(grid, (Tissue.SOFT, Tissue.MUCOSA), rng.integers(0, 7), (14, 38), rng)
    for spot in glands + _random_spots(grid, (Tissue.MARROW, Tissue.SKIN), rng.integers(0, 6), (8, 35), rng):
        box, ball = _ball(grid, spot)
        activity[box] += ball * (grid.data[box] >= Tissue.SOFT) * rng.uniform(0.5, 3.5) * domain.outside_brain
    return head.to_voxels(activity), foci


def attenuation_of(head: PlacedHead) -> Volume:
    """Linear attenuation at 511 keV, per millimetre."""
    per_mm = np.full(len(Tissue), 0.0096, np.float32)
    per_mm[[Tissue.AIR, Tissue.BONE, Tissue.MARROW]] = 0, 0.015, 0.012
    return head.to_voxels(per_mm[head.tissues.data])


def _tissue_levels(domain: Domain, disease: Disease, rng: np.random.Generator) -> Array:
    white, cortex, fluid = rng.uniform(*domain.white_matter), rng.uniform(0.9, 1.2), rng.uniform(0.02, 0.25)
    outside = domain.outside_brain * rng.uniform(0.6, 1.4)
    levels = {
        Tissue.AIR: 0.0,
        Tissue.FLUID: fluid,
        Tissue.VENTRICLE: fluid * rng.uniform(0.4, 1),
        Tissue.WHITE: white,
        Tissue.NEAR_VENTRICLE: white + (fluid - white) * disease.atrophy,
        Tissue.CORTEX: cortex,
        Tissue.OUTER_CORTEX: cortex + (fluid - cortex) * 0.9 * disease.atrophy,
        Tissue.STRIATUM: rng.uniform(1.05, 1.5),
        Tissue.THALAMUS: 1 + (white - 1) * rng.uniform(0.3, 0.7),
        Tissue.MEDIAL_TEMPORAL: rng.uniform(1.0, 1.3),
        Tissue.CEREBELLAR_GREY: 1.0,
        Tissue.CEREBELLAR_WHITE: white * rng.uniform(0.95, 1.1),
        Tissue.BRAINSTEM: white * rng.uniform(0.85, 1.05),
        Tissue.LESION: white * rng.uniform(0.6, 0.9),
        Tissue.SOFT: outside * rng.uniform(0.35, 0.9),
        Tissue.SKIN: outside * rng.uniform(0.3, 1.4),
        Tissue.MUCOSA: outside * rng.uniform(0.5, 1.6),
        Tissue.BONE: outside * rng.uniform(0.1, 0.6),
        Tissue.MARROW: outside * rng.uniform(0.3, 2.0),
        Tissue.BLOOD: rng.uniform(0.4, 1.2),
        Tissue.EYE: rng.uniform(0.05, 0.4),
    }
    return np.array([levels[tissue] for tissue in Tissue], np.float32)


def _random_spots(
    grid: Volume,
    tissues: tuple[Tissue, ...],
    count: int | np.integer,
    diameter_mm: tuple[float, float],
    rng: np.random.Generator,
) -> list[Focus]:
    places = 2 * np.argwhere(np.isin(grid.data[::2, ::2, ::2], tissues))
    chosen = rng.choice(places, min(int(count), len(places)), replace=False)
    return [Focus(transform_points(grid.affine, place), rng.uniform(*diameter_mm)) for place in chosen]


def _ball(grid: Volume, spot: Focus) -> tuple[tuple[slice, ...], Array]:
    """A soft-edged sphere, and the box that holds it."""
    centre = transform_points(np.linalg.inv(grid.affine), spot.centre_mm)
    reach = (spot.diameter_mm / 2 + 2) / grid.spacing_mm
    box = tuple(slice(max(int(at - by), 0), int(at + by) + 2) for at, by in zip(centre, reach, strict=True))
    distance = np.linalg.norm(grid.cropped(box).points_mm() - spot.centre_mm, axis=-1)
    return box, np.clip((spot.diameter_mm / 2 - distance) / 2 + 0.5, 0, 1).astype(np.float32)
