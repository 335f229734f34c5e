"""One simulated patient, scanned once: the short scan's counts are part of the full scan's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amyloidpet.io.atomic import write_json
from amyloidpet.io.sidecar import image_stem
from amyloidpet.io.write_image import write_volume
from amyloidpet.tracers import TRACERS
from amyloidpet.volume import Volume
from amyloidpet_training.simulation.anatomy import TEMPLATE_ANATOMY, load_anatomy
from amyloidpet_training.simulation.domains import DOMAINS
from amyloidpet_training.simulation.placement import PlacedHead, Pose, place_head
from amyloidpet_training.simulation.scanner import Scanner
from amyloidpet_training.simulation.tomography import Acquisition
from amyloidpet_training.simulation.uptake import Disease, Focus, activity_of, attenuation_of

FULL_MINUTES = 20.0
BQ_PER_ML_PER_MBQ = 14.0  # in cerebellar grey; gives the images a familiar scale


@dataclass(frozen=True)
class Recipe:
    domain: str = "FBB"
    minutes: float = 2.0
    disease: Disease = Disease()
    scanner: Scanner = Scanner()
    pose: Pose = Pose()
    anatomy: Path = TEMPLATE_ANATOMY


@dataclass(frozen=True)
class Subject:
    short: Volume
    full: Volume
    noise_free: Volume  # the same reconstruction of the expected counts
    head: PlacedHead
    foci: list[Focus]


def simulate_subject(recipe: Recipe, rng: np.random.Generator) -> Subject:
    domain = DOMAINS[recipe.domain]
    head = place_head(load_anatomy(recipe.anatomy), recipe.scanner, recipe.pose, rng)
    activity, foci = activity_of(head, domain, recipe.disease, rng)
    acquisition = Acquisition(activity, attenuation_of(head), recipe.scanner, rng)

    per_minute = recipe.scanner.trues_per_mbq_minute * domain.dose_mbq
    short = rng.poisson(acquisition.expected * (per_minute * recipe.minutes)).astype(np.float32)
    rest = rng.poisson(acquisition.expected * (per_minute * (FULL_MINUTES - recipe.minutes))).astype(np.float32)
    rates = [short / (per_minute * recipe.minutes), (short + rest) / (per_minute * FULL_MINUTES), acquisition.expected]
    scale = BQ_PER_ML_PER_MBQ * domain.dose_mbq
    short_scan, full_scan, noise_free = (scan.with_data(scan.data * scale) for scan in acquisition.reconstruct(rates))
    return Subject(short_scan, full_scan, noise_free, head, foci)


def write_simulated(volume: Volume, path: Path, domain: str, minutes: float) -> None:
    """With a BIDS sidecar that puts the scan at the start of its tracer's window."""
    write_volume(volume, path, description="simulated")
    sidecar = {
        "Modality": "PT",
        "TracerName": TRACERS[domain].name,
        "Units": "Bq/mL",
        "AttenuationCorrection": "simulated",
        "ImageDecayCorrected": True,
        "InjectionStart": -60 * TRACERS[domain].window_minutes[0],
        "FrameTimesStart": [0],
        "FrameDuration": [60 * minutes],
    }
    write_json(path.with_name(f"{image_stem(path)}.json"), sidecar)
