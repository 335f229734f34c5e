"""Quick versions of benchmarks/no_harm.py."""

from dataclasses import replace

import numpy as np
import pytest

import amyloidpet
from amyloidpet_training.evaluation.metrics import best_gaussian, nrmse
from amyloidpet_training.simulation.anatomy import Tissue
from amyloidpet_training.simulation.subject import simulate_subject
from amyloidpet_training.simulation.uptake import CORTEX, Disease
from support.heads import QUICK


def corrected(volume):
    return amyloidpet.correct(volume, tracer="FBB").corrected


def test_suvr_hardly_moves(result):
    before, after = result.findings.original, result.findings.corrected
    assert after.composite_suvr == pytest.approx(before.composite_suvr, rel=0.005)
    assert after.regions == pytest.approx(before.regions, rel=0.02)


def test_grey_white_contrast_is_the_full_scans(negative):
    grey, white = negative.head.fraction(*CORTEX).data > 0.7, negative.head.fraction(Tissue.WHITE).data > 0.7
    ours, full = (v.data[white].mean() / v.data[grey].mean() for v in (corrected(negative.short), negative.full))
    assert ours == pytest.approx(full, rel=0.05)


def test_a_full_scan_comes_out_no_further_from_the_truth(subject):
    assert nrmse(corrected(subject.full), subject.noise_free) < nrmse(subject.full, subject.noise_free)


def test_foci_keep_more_contrast_than_under_the_best_gaussian():
    focal = simulate_subject(replace(QUICK, disease=Disease("focal", focus_mm=(10, 15))), np.random.default_rng(7))
    cortex = focal.head.fraction(*CORTEX).data > 0.5
    points = focal.full.points_mm()[cortex]
    beyond = np.min([np.linalg.norm(points - f.centre_mm, axis=1) - f.diameter_mm / 2 for f in focal.foci], axis=0)
    ours, gaussian = (
        image.data[cortex][beyond < 0].mean() - image.data[cortex][(beyond > 5) & (beyond < 12)].mean()
        for image in (corrected(focal.short), best_gaussian(focal.short, focal.full)[0])
    )
    assert ours > gaussian > 0
