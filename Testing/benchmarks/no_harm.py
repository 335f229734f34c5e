"""What the correction does to the figures that a diagnosis rests on: `python -m benchmarks.no_harm [MODEL]`."""

import sys

import numpy as np

import amyloidpet
from amyloidpet.quantification.quantify import CentiloidScale, Quantifier
from amyloidpet.tracers import TRACERS
from amyloidpet_training.evaluation.metrics import best_gaussian, nrmse
from amyloidpet_training.simulation.anatomy import Tissue
from amyloidpet_training.simulation.uptake import CORTEX
from benchmarks.subjects import brain_of, corrected, unseen_subjects, with_disease
from benchmarks.tools import data_folder, table
from support.truth import false_foci

MODEL = sys.argv[1] if len(sys.argv) > 1 else None


def differences(found, expected):
    """Per cent: the composite, and the worst region."""
    regions = [found.regions[name] / value - 1 for name, value in expected.regions.items() if value]
    return 100 * abs(found.composite_suvr / expected.composite_suvr - 1), 100 * np.abs(regions).max()


def whole_range():
    shifts, contrasts, full_counts, blotches, centiloids = {}, [], [], [], []
    loads = np.maximum(np.linspace(-0.35, 1.4, 24), 0)
    for recipe, subject in unseen_subjects(24, 1002, lambda n, r: with_disease(r, pattern="positive", load=loads[n])):
        image, brain = corrected(subject.short, recipe, MODEL), brain_of(subject)
        quantifier, scale = Quantifier(subject.short, "whole-cerebellum"), CentiloidScale(TRACERS[recipe.domain])
        short, after, full = (quantifier.measure(volume, scale) for volume in (subject.short, image, subject.full))
        if not quantifier.failures:
            centiloids += [full.centiloid] * (full.centiloid is not None)
            for name, pair in {
                "corrected against full": (after, full),
                "raw against full": (short, full),
                "corrected against raw": (after, short),
            }.items():
                shifts.setdefault(name, []).append(differences(*pair))
        grey, white = subject.head.fraction(*CORTEX).data > 0.7, subject.head.fraction(Tissue.WHITE).data > 0.7
        ratios = [
            volume.data[white].mean() / volume.data[grey].mean() for volume in (image, subject.short, subject.full)
        ]
        contrasts.append(100 * np.abs(np.array(ratios[:2]) / ratios[2] - 1))
        full_counts.append(
            nrmse(corrected(subject.full, recipe, MODEL), subject.noise_free, brain)
            / nrmse(subject.full, subject.noise_free, brain)
        )
        if recipe.disease.load == 0:
            raw, ours, full = (false_foci(volume, subject) for volume in (subject.short, image, subject.full))
            gained = [focus for focus in ours if not any((focus & other).any() for other in raw)]
            blotches.append([len(raw), len(ours), len(gained), len(full)])
    for path in sorted((data_folder() / "pet").glob("*.nii.gz")):
        findings = amyloidpet.run(path, tracer="FBP", frames="1", model=MODEL).findings
        shifts.setdefault("real scans, corrected against raw", []).append(
            differences(findings.corrected, findings.original)
        )
    rows = [(name, len(values), np.mean(values, axis=0)[0], *np.max(values, axis=0)) for name, values in shifts.items()]
    table(
        f"SUVR differences in %, {min(centiloids):.0f} to {max(centiloids):.0f} Centiloid",
        ("", "n", "composite, mean", "composite, worst", "worst region"),
        rows,
    )
    rows = [
        *zip(
            ("white to grey, corrected, % off", "raw, % off"), np.mean(contrasts, 0), np.max(contrasts, 0), strict=True
        ),
        ("a full scan's error from the truth, after / before", np.mean(full_counts), max(full_counts)),
    ]
    table("Contrast, and scans that need no correction", ("", "mean", "worst"), rows)
    table(
        f"False foci in {len(blotches)} negative scans",
        ("raw", "corrected", "of which new", "full"),
        [np.sum(blotches, axis=0)],
    )


def foci():
    """Contrast is the cortex inside the focus, less the cortex in a shell around it."""
    kept = {}
    for recipe, subject in unseen_subjects(
        16, 1003, lambda n, r: with_disease(r, pattern="focal", load=0.0, focus_mm=(10, 15))
    ):
        cortex, points = subject.head.fraction(*CORTEX).data > 0.5, subject.full.points_mm()
        gaussian = best_gaussian(subject.short, subject.full, brain_of(subject))[0]
        images = {
            "full": subject.full,
            "raw": subject.short,
            "best Gaussian": gaussian,
            "corrected": corrected(subject.short, recipe, MODEL),
        }
        for focus in subject.foci:
            beyond = np.linalg.norm(points[cortex] - focus.centre_mm, axis=1) - focus.diameter_mm / 2
            for name, image in images.items():
                kept.setdefault(name, []).append(
                    image.data[cortex][beyond < 0].mean() - image.data[cortex][(beyond > 5) & (beyond < 12)].mean()
                )
    table(
        f"{len(kept['full'])} foci of 10 to 15 mm",
        ("image", "share of the full scan's contrast"),
        [(name, sum(values) / sum(kept["full"])) for name, values in kept.items()],
    )


if __name__ == "__main__":
    whole_range()
    foci()
