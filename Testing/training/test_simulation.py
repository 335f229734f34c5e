from dataclasses import replace

import numpy as np
import pytest

import amyloidpet
from amyloidpet_training.simulation.anatomy import Tissue, find_anatomies, load_anatomy
from amyloidpet_training.simulation.cohort import Cohort
from amyloidpet_training.simulation.subject import simulate_subject
from amyloidpet_training.simulation.uptake import PATTERN_SHARES
from support.heads import QUICK, rows_of


def test_the_short_scans_counts_are_part_of_the_full_scans(subject):
    brain = subject.head.fraction(Tissue.WHITE, Tissue.CORTEX).data > 0.5
    short, full = ((scan.data - subject.noise_free.data)[brain] for scan in (subject.short, subject.full))
    assert short.var() / full.var() == pytest.approx(10, rel=0.15)
    assert np.corrcoef(short, full)[0, 1] == pytest.approx(0.1**0.5, abs=0.04)


@pytest.mark.parametrize("change", [{}, {"time_of_flight_mm": 60, "modelled_resolution_mm": 4.0}])
def test_osem_recovers_the_activity(change):
    subject = simulate_subject(replace(QUICK, scanner=replace(QUICK.scanner, **change)), np.random.default_rng(0))
    deep_in_cerebellum = subject.head.fraction(Tissue.CEREBELLAR_GREY).smoothed(8).data > 0.95
    assert subject.full.data[deep_in_cerebellum].mean() == pytest.approx(14 * 300, rel=0.12)


def test_a_cohort_covers_the_range_and_keeps_validation_heads_apart():
    cohort = Cohort(300, anatomies=list("abcdefghij"))
    recipes = [cohort.draw(number)[0] for number in range(300)]
    assert {recipe.domain for recipe in recipes} == {"FBB", "FMM", "FPN"}
    assert {recipe.disease.pattern for recipe in recipes} == set(PATTERN_SHARES)
    assert (min(r.scanner.voxel_mm for r in recipes), max(r.scanner.voxel_mm for r in recipes)) == pytest.approx(
        (1, 3.4), abs=0.1
    )
    assert (min(r.minutes for r in recipes), max(r.minutes for r in recipes)) == pytest.approx((1, 10), abs=0.2)
    assert not {r.anatomy for r in recipes[:270]} & {r.anatomy for r in recipes[270:]}


def test_the_command_is_repeatable(cli, tmp_path):
    for workers in (1, 2):
        assert (
            cli(
                "simulate",
                "-n",
                2,
                "--voxel-mm",
                4,
                "--domains",
                "fbp",
                "--workers",
                workers,
                "-o",
                tmp_path / str(workers),
            )[0]
            == 0
        )
    name = rows_of(tmp_path / "1/manifest.csv")[1]["short"]
    assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    assert amyloidpet.read_scan(tmp_path / "1" / name).metadata.tracer == "florbetapir"
    assert cli("simulate", "-o", tmp_path / "1")[0] == 2


def test_real_label_maps(data):
    tissues = load_anatomy(find_anatomies(data / "anatomy")[0])
    assert 300 < np.isin(tissues.data, (Tissue.CORTEX, Tissue.OUTER_CORTEX)).sum() / 1000 < 600
