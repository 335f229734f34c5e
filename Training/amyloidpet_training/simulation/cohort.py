"""A folder of simulated subjects, with the manifest that `train`, `calibrate` and `evaluate` read."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from amyloidpet.io.atomic import staged_folder
from amyloidpet.io.tables import write_table
from amyloidpet.progress import Progress, silent
from amyloidpet_training.simulation.anatomy import TEMPLATE_ANATOMY
from amyloidpet_training.simulation.domains import TRAINING_DOMAINS
from amyloidpet_training.simulation.placement import random_pose
from amyloidpet_training.simulation.scanner import random_scanner
from amyloidpet_training.simulation.subject import FULL_MINUTES, Recipe, simulate_subject, write_simulated
from amyloidpet_training.simulation.uptake import random_disease

MANIFEST = "manifest.csv"
SHORT_MINUTES = (1.0, 10.0)


@dataclass(frozen=True)
class Cohort:
    subjects: int
    anatomies: Sequence[Path] = (TEMPLATE_ANATOMY,)
    domains: Sequence[str] = TRAINING_DOMAINS
    minutes: float | None = None  # None varies it
    voxel_mm: float | None = None
    validation_share: float = 0.1
    seed: int = 0

    def split_of(self, number: int) -> str:
        return "internal" if number >= self.subjects - round(self.validation_share * self.subjects) else "train"

    def draw(self, number: int) -> tuple[Recipe, np.random.Generator]:
        """A subject's recipe and its random stream. Validation subjects have label maps of their own."""
        rng = np.random.default_rng([self.seed, number])
        anatomies = self.anatomies
        if 0 < self.validation_share < 1 and len(anatomies) > 1:
            kept = int(np.clip(np.ceil(self.validation_share * len(anatomies)), 1, len(anatomies) - 1))
            anatomies = anatomies[:-kept] if self.split_of(number) == "train" else anatomies[-kept:]
        drawn_minutes = float(np.exp(rng.uniform(*np.log(SHORT_MINUTES))).round(1))
        recipe = Recipe(
            domain=self.domains[number % len(self.domains)],
            minutes=self.minutes or drawn_minutes,
            disease=random_disease(rng),
            scanner=random_scanner(rng, self.voxel_mm),
            pose=random_pose(rng),
            anatomy=anatomies[int(rng.integers(len(anatomies)))],
        )
        return recipe, rng


def write_cohort(cohort: Cohort, folder: Path, *, workers: int = 1, progress: Progress = silent) -> None:
    """The result does not depend on `workers`."""
    rows = []
    with (
        staged_folder(folder, last=MANIFEST) as staging,
        ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool,
    ):
        for row in pool.map(partial(_write_subject, cohort, staging), range(cohort.subjects)):
            rows.append(row)
            progress(len(rows) / cohort.subjects, "Simulating")
        write_table(staging / MANIFEST, rows)


def _write_subject(cohort: Cohort, folder: Path, number: int) -> dict[str, object]:
    recipe, rng = cohort.draw(number)
    with threadpool_limits(1):
        subject = simulate_subject(recipe, rng)
    name = f"sim-{cohort.seed}-{number + 1:04d}"
    row: dict[str, object] = {"subject": name, "domain": recipe.domain, "split": cohort.split_of(number)}
    for kind, minutes in (("short", recipe.minutes), ("full", FULL_MINUTES), ("noise_free", FULL_MINUTES)):
        row[kind] = f"{name}_{kind}.nii.gz"
        write_simulated(getattr(subject, kind), folder / f"{name}_{kind}.nii.gz", recipe.domain, minutes)
    disease = {name: getattr(recipe.disease, name) for name in ("pattern", "load", "atrophy")}
    return row | {"minutes": recipe.minutes, "anatomy": recipe.anatomy.name} | disease | asdict(recipe.scanner)
