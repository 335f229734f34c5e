"""Normalisation against a known true transform: `python -m benchmarks.quantification [PYTHON_WITH_ANTSPY]`."""

import itertools
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.spatial.transform import Rotation

import amyloidpet
from amyloidpet.io.read import read_image
from amyloidpet.io.write_image import write_volume
from amyloidpet.quantification.atlas import MNI_AFFINE, atlas_map
from amyloidpet.quantification.normalise import normalise
from amyloidpet.tracers import TRACERS
from amyloidpet.volume import Volume
from amyloidpet_training.evaluation.statistics import agreement
from amyloidpet_training.simulation.cohort import Cohort
from amyloidpet_training.simulation.subject import simulate_subject
from benchmarks.subjects import with_disease
from benchmarks.tools import seconds, table
from support.heads import padded
from support.truth import true_scan_points, true_suvrs

SUBJECTS, WITH_ANTS = 42, 6


def subjects(count):
    """The template head, reshaped and posed; its true mapping to MNI space is known."""
    cohort = Cohort(count, domains=("FBB", "FMM", "FBP"), minutes=5, voxel_mm=2.2, validation_share=0, seed=1004)
    for number, load in enumerate(np.linspace(-0.2, 0.8, count)):
        recipe, rng = cohort.draw(number)
        recipe = with_disease(recipe, pattern="positive", load=load)
        yield recipe, simulate_subject(replace(recipe, pose=replace(recipe.pose, mirrored=False)), rng)


def posed(scan, rng):
    """Resampled into a roomier grid, turned by 10 to 20° about any axis and 5 to 15% larger or smaller."""
    axis, roomy = rng.normal(size=3), padded(scan, ((16, 16),) * 3)
    turn = Rotation.from_rotvec(rng.uniform(10, 20) * axis / np.linalg.norm(axis), degrees=True).as_matrix()
    size = 1 + rng.choice([-1, 1]) * rng.uniform(0.05, 0.15)
    return roomy.with_data(scan.sample(roomy.points_mm() @ turn / size, order=3, outside=0).clip(0))


def group_averages():
    """Seven subjects each, brought into MNI space by their true mappings, with all but the brain masked away."""
    grid, rows = Volume(atlas_map("distance_mm") <= 2, MNI_AFFINE), []
    cohort, points = subjects(21), grid.points_mm()[grid.data]
    for _ in range(3):
        image = np.zeros(grid.data.shape, np.float32)
        for _, subject in itertools.islice(cohort, 7):
            values = subject.short.sample(true_scan_points(subject, points), outside=0)
            image[grid.data] += values / values.mean()
        truth = image[atlas_map("cortex")].mean() / image[atlas_map("whole_cerebellum")].mean()
        found = amyloidpet.quantify(grid.with_data(image), tracer="FBB").findings.original.centiloid_suvr
        rows.append((truth, 100 * (found / truth - 1)))
    table("Scalp-masked group averages", ("true Centiloid SUVR", "error, %"), rows)


def against_truth():
    rng, rows = np.random.default_rng(0), []
    for recipe, subject in subjects(SUBJECTS):
        found, moved = (
            amyloidpet.quantify(scan, tracer=recipe.domain).findings.original
            for scan in (subject.short, posed(subject.short, rng))
        )
        composite, suvr = true_suvrs(subject, subject.short)
        slope, intercept = TRACERS[recipe.domain].centiloid_line
        rows.append(
            (
                found.centiloid,
                slope * suvr + intercept,
                found.centiloid_suvr,
                suvr,
                found.composite_suvr,
                composite,
                moved.centiloid_suvr,
                recipe.disease.atrophy,
            )
        )
    ours, truth, suvr, true_suvr, composite, true_composite, moved, atrophy = np.array(rows, float).T
    print(f"Withheld: {np.isnan(ours).sum()} as scanned, {np.isnan(moved).sum()} after a further pose, of {SUBJECTS}")
    fit = agreement(ours[np.isfinite(ours)], truth[np.isfinite(ours)])
    table(
        f"Centiloid, {truth.min():.0f} to {truth.max():.0f}",
        ("n", "slope", "intercept", "R²"),
        [(fit.n, fit.slope, fit.intercept, fit.r_squared)],
    )
    rows = []
    for name, ratio in (
        ("Centiloid SUVR against truth", suvr / true_suvr),
        ("composite against truth", composite / true_composite),
        ("Centiloid SUVR after a further pose", moved / suvr),
    ):
        error, known = 100 * (ratio - 1), np.isfinite(ratio)
        trends = (stats.linregress(x[known], error[known]).slope for x in (truth / 100, atrophy))
        rows.append((name, np.nanmean(error), np.nanstd(error), np.nanmax(np.abs(error)), *trends))
    table("SUVR error in %", ("", "mean", "SD", "worst", "per 100 Centiloid", "per full atrophy"), rows)


def against_ants(python):
    """ANTs' template is the mean of these very subjects, noise-free and truly aligned."""
    cohort, grid = list(subjects(WITH_ANTS)), Volume(atlas_map("grey"), MNI_AFFINE)
    points = grid.points_mm().reshape(-1, 3)
    aligned = [subject.noise_free.sample(true_scan_points(subject, points), outside=0) for _, subject in cohort]
    template = grid.with_data(sum(image / image.mean() for image in aligned).reshape(grid.data.shape))
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        fixed, moving, warped = (Path(scratch, f"{name}.nii") for name in ("fixed", "moving", "warped"))
        write_volume(template, fixed)
        for recipe, subject in cohort:
            write_volume(subject.short, moving)
            ants_seconds = json.loads(
                subprocess.check_output([python, Path(__file__).with_name("ants_syn.py"), fixed, moving, warped])
            )
            image, truth = read_image(warped).frames[0], true_suvrs(subject, subject.short)[1]
            theirs = image[atlas_map("cortex")].mean() / image[atlas_map("whole_cerebellum")].mean()
            ours = amyloidpet.quantify(subject.short, tracer=recipe.domain).findings.original.centiloid_suvr
            figures.append(
                [
                    (seconds(lambda s=subject: normalise(s.short), 1), 100 * abs(ours / truth - 1)),
                    (ants_seconds, 100 * abs(theirs / truth - 1)),
                ]
            )
    table(
        f"{WITH_ANTS} subjects",
        ("method", "s", "mean SUVR error %"),
        [(name, *row) for name, row in zip(("ours", "ANTsPy SyN"), np.mean(figures, axis=0), strict=True)],
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        against_ants(sys.argv[1])
    else:
        against_truth()
        group_averages()
