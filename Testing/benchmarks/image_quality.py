"""Two minutes against twenty: `python -m benchmarks.image_quality [MODEL ...]`. Add --bm4d for that peer (slow)."""

import itertools
import sys

import numpy as np

from amyloidpet_training.evaluation.metrics import best_gaussian, nrmse, ssim
from benchmarks.subjects import brain_of, corrected, unseen_subjects
from benchmarks.tools import table

SUBJECTS, WITH_BM4D = 24, 4


def compare(title, subjects, methods):
    figures = {}
    for recipe, subject in subjects:
        brain = brain_of(subject)
        images = {"raw": subject.short, "best Gaussian": best_gaussian(subject.short, subject.full, brain)[0]}
        images |= {name: method(recipe, subject) for name, method in methods.items()}
        for name, image in images.items():
            figures.setdefault(name, []).append((nrmse(image, subject.full, brain), ssim(image, subject.full, brain)))
    gaussian = np.array(figures["best Gaussian"])[:, 0]
    ratios = {name: np.array(values)[:, 0] / gaussian for name, values in figures.items()}
    rows = [
        (name, *np.mean(values, axis=0), ratios[name].mean(), ratios[name].max()) for name, values in figures.items()
    ]
    table(title, ("method", "NRMSE", "SSIM", "NRMSE / Gaussian's", "at worst"), rows)


def tuned_bm4d(recipe, subject):
    from benchmarks.peers import bm4d_on_head

    brain, noise = brain_of(subject), subject.short.data - subject.noise_free.data
    images = (bm4d_on_head(subject.short, noise, brain, strength) for strength in (0.8, 1.0, 1.25))
    return min(images, key=lambda image: nrmse(image, subject.full, brain))


if __name__ == "__main__":
    models = [argument for argument in sys.argv[1:] if argument != "--bm4d"] or [None]
    ours = {
        model or "ours": lambda recipe, subject, model=model: corrected(subject.short, recipe, model)
        for model in models
    }
    if "--bm4d" in sys.argv:
        # On finer grids BM4D takes many minutes a scan.
        coarse = (pair for pair in unseen_subjects(SUBJECTS, 1001) if pair[1].short.spacing_mm.min() >= 2)
        title = f"The first {WITH_BM4D} subjects with voxels of 2 mm or more"
        compare(title, itertools.islice(coarse, WITH_BM4D), ours | {"tuned BM4D": tuned_bm4d})
    else:
        floor = {"noise-free reconstruction": lambda recipe, subject: subject.noise_free}
        compare(f"{SUBJECTS} subjects, inside the brain", unseen_subjects(SUBJECTS, 1001), ours | floor)
