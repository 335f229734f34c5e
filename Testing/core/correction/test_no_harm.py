"""Quick versions of benchmarks/no_harm.py."""

from dataclasses import replace

import numpy as np
import pytest

import amyloidpet
from amyloidpet.correction.view import NetworkView
from amyloidpet_training.evaluation.metrics import best_gaussian, nrmse
from amyloidpet_training.simulation.anatomy import Tissue
from amyloidpet_training.simulation.subject import simulate_subject
from amyloidpet_training.simulation.uptake import CORTEX, Disease
from support.heads import QUICK
from support.truth import false_foci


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


def test_foci_keep_their_contrast_and_more_of_it_than_under_the_best_gaussian():
    focal = simulate_subject(replace(QUICK, disease=Disease("focal", focus_mm=(10, 15))), np.random.default_rng(7))
    cortex = focal.head.fraction(*CORTEX).data > 0.5
    points = focal.full.points_mm()[cortex]
    beyond = np.min([np.linalg.norm(points - f.centre_mm, axis=1) - f.diameter_mm / 2 for f in focal.foci], axis=0)
    ours, gaussian, full = (
        image.data[cortex][beyond < 0].mean() - image.data[cortex][(beyond > 5) & (beyond < 12)].mean()
        for image in (corrected(focal.short), best_gaussian(focal.short, focal.full)[0], focal.full)
    )
    assert ours > gaussian > 0
    assert ours > 0.85 * full


def test_a_negative_scan_gains_no_foci(negative):
    before, after = (len(false_foci(volume, negative)) for volume in (negative.short, corrected(negative.short)))
    assert after <= before


def test_conserving_returns_a_focus_that_was_only_dimmed_and_not_the_noise(negative):
    view = NetworkView(negative.noise_free, head_crop=True)
    centre, focus = np.argwhere(view.bright).mean(axis=0).astype(int), np.zeros_like(view.slices)
    focus[tuple(slice(at - 1, at + 2) for at in centre)] = 2
    noise = np.random.default_rng(0).normal(0, 0.1, focus.shape).astype(np.float32)
    dimmed, truth = view.slices + 0.6 * focus, view.slices + focus
    view.slices = truth + noise
    error = view.conserving(dimmed) - truth
    assert error[focus > 0].mean() == pytest.approx(0, abs=0.1)
    assert error[view.bright].std() < 0.3 * noise.std()
