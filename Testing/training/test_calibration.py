import json
import shutil

import numpy as np
import pytest
import torch

import amyloidpet
from amyloidpet.correction.corrector import Corrector
from amyloidpet.network.model_file import read_model
from amyloidpet_training.calibration.objective import Objective, Term, term_of
from amyloidpet_training.calibration.search import best_on_grid, gradient_search, grid_values


@pytest.mark.parametrize(("label", "share_left"), [((0.2, 0.7, 0.1), 0.1), ((0.2, 0.7, 0.3), 0.01)])
def test_both_searches_find_the_label_that_made_the_target(subject, label, share_left):
    generator, truth = read_model().generator(), np.array(label)
    short = term_of(subject.short, subject.full, generator, 1).short[..., 24:48, 28:52]
    objective = Objective(
        generator, [Term(short, generator(short, torch.tensor([truth.tolist()])), torch.zeros(1, 1, 24, 24))]
    )
    np.testing.assert_allclose(best_on_grid(grid_values(objective)), truth, atol=1e-6)
    assert objective(gradient_search(objective)) < share_left * min(map(objective, np.eye(3)))


def test_the_objective_is_the_error_of_the_real_correction(subject):
    model, label = read_model(), (0.7, 0.6, 0.1)
    generator = model.generator()
    corrected = Corrector(model, "cpu").correct(subject.short, label).volume
    objective = Objective(generator, [term_of(subject.short, corrected, generator)])
    assert objective(np.array(label)) < 0.002 < objective(np.array([1.0, 0, 0]))


def test_a_calibration_is_saved_reported_and_applied_with_its_smoothing(cli, tiny_manifest, tmp_path):
    manifest = shutil.copytree(tiny_manifest.parent, tmp_path / "in") / "manifest.csv"
    assert "--domain" in cli("calibrate", manifest, "-o", tmp_path / "a.json")[2]
    status, printed, _ = cli("calibrate", manifest, "--domain", "site a", "--smooth-mm", 8, "-o", tmp_path / "a.json")
    saved = json.loads((tmp_path / "a.json").read_text())
    errors = saved["fit"]["held_out_nrmse"]
    assert (status, saved["name"], saved["model_sha256"]) == (0, "Site A", read_model().sha256)
    assert set(errors) == {"no correction", "FBB", "FMM", "FPN", "fitted label"}
    assert errors["fitted label"] < errors["no correction"]
    assert f"{errors['fitted label']:.4f}" in printed
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")

    short = amyloidpet.read_scan(manifest.with_name("0_short.nii")).frame(0)
    calibrated = amyloidpet.correct(short, tracer="FBP", label=tmp_path / "a.json")
    by_hand = amyloidpet.correct(short.smoothed(8), tracer="FBP", label=saved["label"])
    assert calibrated.corrected.data[4:-4, 4:-4, 5:-5] == pytest.approx(
        by_hand.corrected.data[4:-4, 4:-4, 5:-5], abs=0.5
    )
    assert calibrated.findings.provenance.model.smooth_mm == 8
