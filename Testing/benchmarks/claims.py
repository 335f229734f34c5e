"""The paper's claims, retried small: one scanner, 2-minute scans, its 734:365:173 imbalance, and a narrow network."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from amyloidpet.correction.corrector import Corrector
from amyloidpet.io.write_image import write_volume
from amyloidpet.network.architecture import PRESETS
from amyloidpet.network.model_file import read_model
from amyloidpet_training.calibration.objective import Objective, term_of
from amyloidpet_training.calibration.search import gradient_search
from amyloidpet_training.data.manifest import Entry
from amyloidpet_training.evaluation.metrics import head_mask, nrmse
from amyloidpet_training.simulation.placement import random_pose
from amyloidpet_training.simulation.scanner import Scanner
from amyloidpet_training.simulation.subject import Recipe, simulate_subject
from amyloidpet_training.simulation.uptake import random_disease
from amyloidpet_training.trainer.ranks import Ranks
from amyloidpet_training.trainer.run import MODEL, Job, supports_mixed_precision, train
from amyloidpet_training.trainer.settings import PRESET_SETTINGS
from benchmarks.tools import anatomies, table

COUNTS = {"FBB": 42, "FMM": 21, "FPN": 10}
SCANNER = Scanner(voxel_mm=2.6, slice_mm=2.6, radial_bin_mm=2.6, iterations=3, axial_field_mm=160)
NARROW = replace(PRESETS["default"], widths=(16, 16, 32, 32), context_slices=5)
SETTINGS = replace(PRESET_SETTINGS["default"], objective="wls", steps=1200, patch=40, noise_weights=False)
CPU = torch.device("cpu")
SEEDS = (0, 1)


def sharpness(image, mask):
    """Root mean square of the in-plane gradient."""
    return float(np.sqrt(sum(np.square(slope[mask]).mean() for slope in np.gradient(image.data, axis=(0, 1)))))


def main(folder, only_unseen):
    rng, heads = np.random.default_rng(3), anatomies()

    def simulated(domain, count, maps, scanner=SCANNER):
        for number in range(count):
            recipe = Recipe(domain, 2, random_disease(rng), scanner, random_pose(rng), maps[number % len(maps)])
            subject = simulate_subject(recipe, rng)
            yield subject.short, subject.full

    entries = []
    for domain, count in COUNTS.items():
        for split, pairs in (
            ("train", simulated(domain, count, heads[:12])),
            ("internal", simulated(domain, 1, heads[12:14])),
        ):
            for pair in pairs:
                paths = [folder / f"{len(entries)}_{kind}.nii" for kind in ("short", "full")]
                for volume, path in zip(pair, paths, strict=True):
                    write_volume(volume, path)
                entries.append(Entry(str(len(entries)), domain, 0, split, short=paths[0], full=paths[1]))
    tests = {domain: list(simulated(domain, 6, heads[14:])) for domain in COUNTS}

    def trained(domains=tuple(COUNTS), architecture=NARROW, **changes):
        job = Job(
            Path(tempfile.mkdtemp(dir=folder)),
            architecture=architecture,
            cache=folder / "cache",
            checkpoint_every=10**6,
            mixed_precision=supports_mixed_precision(CPU),
        )
        train(
            [entry for entry in entries if entry.domain in domains], replace(SETTINGS, **changes), job, Ranks(0, 1, CPU)
        )
        return Corrector(read_model(job.folder / MODEL), "cpu")

    def scores(correct, pairs):
        """Error against the full scan, and sharpness as a share of the full scan's."""
        images = [(correct(short), full, head_mask(full)) for short, full in pairs]
        return np.mean(
            [
                (nrmse(image, full, mask), sharpness(image, mask) / sharpness(full, mask))
                for image, full, mask in images
            ],
            axis=0,
        )

    def by_domain(correctors):
        found = np.array(
            [
                scores(lambda v, c=c, d=d: c.correct(v, c.model.labels[d]).volume, tests[d])
                for d, c in zip(COUNTS, correctors, strict=True)
            ]
        )
        return (*found[:, 0], found[:, 1].mean())

    raw = np.array([scores(lambda volume: volume, pairs) for pairs in tests.values()])
    rows, labelled = [("no correction", "", *raw[:, 0], raw[:, 1].mean())], []
    for seed in SEEDS:
        labelled.append(trained(seed=seed))
        if only_unseen:
            continue
        for name, correctors in {
            "one labelled network, L_wls": [labelled[-1]] * 3,
            "unlabelled": [trained(seed=seed, labelled=False)] * 3,
            "one network a domain": [trained((domain,), seed=seed) for domain in COUNTS],
            "no domain weights": [trained(seed=seed, domain_weights=False)] * 3,
            "with adversarial and cycle losses": [trained(seed=seed, objective="cyclegan")] * 3,
            "per-slice AdaIN statistics": [trained(seed=seed, architecture=replace(NARROW, statistics="slice"))] * 3,
        }.items():
            rows.append((name, seed, *by_domain(correctors)))
    table(
        "NRMSE in the head",
        ("model", "seed", *COUNTS, "sharpness"),
        sorted(rows, key=lambda row: [r[0] for r in rows].index(row[0])),
    )

    rows = []
    for title, scanner in (("FBP", SCANNER), ("FBP, half the sensitivity", replace(SCANNER, trues_per_mbq_minute=5e3))):
        fitting, testing = (
            list(simulated("FBP", 6, heads[:12], scanner)),
            list(simulated("FBP", 6, heads[14:], scanner)),
        )
        for seed, corrector in zip(SEEDS, labelled, strict=True):
            generator = corrector.model.generator()
            fitted = tuple(
                gradient_search(Objective(generator, [term_of(*pair, generator) for pair in fitting])).tolist()
            )
            errors = [
                scores(lambda v, c=corrector, x=label: c.correct(v, x).volume, testing)[0]
                for label in (*corrector.model.labels.values(), fitted)
            ]
            rows.append((title, seed, min(errors[:3]), errors[3]))
    table("NRMSE on an unseen domain", ("domain", "seed", "best one-hot label", "fitted label"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), only_unseen="--only-unseen" in sys.argv)
