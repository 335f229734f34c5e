"""Test subjects: label maps and a random stream that no training or validation has used."""

from dataclasses import replace

import numpy as np

import amyloidpet
from amyloidpet.head import padded_crop
from amyloidpet_training.simulation.anatomy import Tissue
from amyloidpet_training.simulation.cohort import Cohort
from amyloidpet_training.simulation.scanner import Scanner
from amyloidpet_training.simulation.subject import simulate_subject
from benchmarks.tools import anatomies


def unseen_subjects(count, seed, change=lambda number, recipe: recipe):
    """Two minutes of each of four tracers in turn, every subject on a scanner of its own."""
    cohort = Cohort(count, anatomies()[-2:], ("FBB", "FMM", "FPN", "FBP"), minutes=2, validation_share=0, seed=seed)
    for number in range(count):
        recipe, rng = cohort.draw(number)
        recipe = change(number, recipe)
        yield recipe, simulate_subject(recipe, rng)


def head(voxel_mm, slice_mm, shape):
    scanner = Scanner(voxel_mm=voxel_mm, slice_mm=slice_mm, iterations=2, axial_field_mm=190)
    ((_, subject),) = unseen_subjects(1, 1005, lambda _, recipe: replace(recipe, scanner=scanner))
    starts = (np.array(subject.short.data.shape) - shape) // 2
    box = tuple(slice(start, start + size) for start, size in zip(starts, shape, strict=True))
    return subject, padded_crop(subject.short, box)


def with_disease(recipe, **changes):
    return replace(recipe, disease=replace(recipe.disease, **changes))


def brain_of(subject):
    return subject.head.fraction(*range(Tissue.FLUID, Tissue.SOFT)).data > 0.5


def corrected(volume, recipe, model=None):
    return amyloidpet.correct(volume, tracer=recipe.domain, model=model).corrected
