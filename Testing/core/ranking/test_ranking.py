import json
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from amyloidpet.errors import InputError
from amyloidpet.io.tables import write_table
from amyloidpet.ranking.ndcg import ndcg, smooth_ndcg
from amyloidpet.ranking.table import patients_of, read_cases
from amyloidpet.ranking.validation import folds_by_subject
from support.heads import rows_of


def cohort(count):
    rng = np.random.default_rng(count)
    return rng.normal(size=count), np.append(rng.integers(0, 4, count - 1), 1)


@given(st.integers(2, 600), st.floats(0.05, 3))
def test_gradient_agrees_with_autograd(count, alpha):
    scores, grades = cohort(count)
    s, gains = torch.tensor(scores, requires_grad=True), torch.tensor(2.0**grades - 1)
    ahead = s[None, :] - s[:, None]
    rank = 1 + (0.5 * (1 + ahead / (ahead**2 + alpha**2).sqrt()) * (1 - torch.eye(count))).sum(1)
    expected = (gains / torch.log2(1 + rank)).sum() / (
        gains.sort(descending=True)[0] / torch.log2(torch.arange(count).double() + 2)
    ).sum()
    expected.backward()
    value, gradient = smooth_ndcg(scores, grades, alpha)
    assert value == pytest.approx(expected.item())
    np.testing.assert_allclose(gradient, s.grad, atol=1e-10)


@given(st.integers(2, 60))
def test_becomes_ndcg_as_alpha_vanishes(count):
    scores, grades = cohort(count)
    expected = ndcg_score([2.0**grades - 1], [scores])
    assert ndcg(scores, grades) == pytest.approx(expected)
    assert smooth_ndcg(scores, grades, 1e-8)[0] == pytest.approx(expected, abs=1e-6)


def test_memory_does_not_grow_with_the_pairs():
    scores, grades = cohort(3600)
    tracemalloc.start()
    smooth_ndcg(scores, grades, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_demo_then_predict(cli, tmp_path):
    status, printed, _ = cli("rank", "demo", "-o", tmp_path)
    assert (status, "simulated" in printed) == (0, True)
    ranker = json.loads((tmp_path / "ranker.json").read_text())
    assert ranker["validation"]["kendall_tau"] > 0.45
    usual = dict(zip(ranker["features"], ranker["means"], strict=True))
    ill = {name: value * (0.6 if "precuneus" in name or "posterior" in name else 1) for name, value in usual.items()}
    wrong_units = {name: value * 60 for name, value in usual.items()}
    write_table(
        tmp_path / "new.csv", [{"subject": name} | row for name, row in (("a", usual), ("=b", ill), ("c", wrong_units))]
    )
    assert cli("rank", "predict", tmp_path / "ranker.json", tmp_path / "new.csv", "-o", tmp_path / "out.csv")[0] == 1
    middling, severe, refused = rows_of(tmp_path / "out.csv")
    assert 30 < float(middling["percentile"]) < 70 < 90 < float(severe["percentile"])
    assert (severe["scan"], severe["grade"], refused["score"]) == ("'=b", "CDR 2", "")


def test_tables_join_mmse_is_reversed_and_subjects_stay_in_one_fold(cli, tmp_path):
    visits = [(f"sub-{n // 2}_ses-{n % 2}", 30 - n // 2) for n in range(50)]
    write_table(
        tmp_path / "pet.csv", ({"scan": f"{name}_pet", "suvr_x": 3 - mmse / 15, "minutes": 2} for name, mmse in visits)
    )
    write_table(tmp_path / "asl.csv", ({"scan": f"{name}_asl", "cbf_x": 2.0 * mmse} for name, mmse in visits[::-1]))
    write_table(tmp_path / "clinic.csv", ({"Scan": name, "MMSE": mmse} for name, mmse in visits[1:]))
    tables = sorted(tmp_path.glob("*.csv"))
    patients, left_out = patients_of(read_cases(tables))
    assert (patients.feature_names, left_out, len(set(patients.subjects))) == (["cbf_x", "suvr_x"], 1, 25)
    assert len(set(zip(patients.subjects, folds_by_subject(patients, 5), strict=True))) == 25
    assert cli("rank", "fit", *tables, "-o", tmp_path / "out")[0] == 0
    ranker = json.loads((tmp_path / "out/ranker.json").read_text())
    assert ranker["weights"][0] < 0 < ranker["weights"][1]
    assert ranker["grades"] == ["MMSE 30", "MMSE 26-29", "MMSE 21-25", "MMSE 11-20", "MMSE 0-10"]


def test_a_missing_value_code_is_not_a_severity(tmp_path):
    write_table(tmp_path / "t.csv", [{"subject": "a", "cdr": 0, "x": 1}, {"subject": "b", "cdr": -4, "x": 2}])
    with pytest.raises(InputError, match=r"line 3.*not a possible CDR"):
        patients_of(read_cases([tmp_path / "t.csv"]))
