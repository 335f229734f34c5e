import json

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import amyloidpet
from amyloidpet.io.tables import write_table
from amyloidpet.io.write_image import write_volume
from amyloidpet.volume import Volume
from amyloidpet_training.evaluation.metrics import nrmse, ssim
from amyloidpet_training.evaluation.reading_study import score_readers
from amyloidpet_training.evaluation.statistics import agreement, kappa, mean_with_interval
from support.heads import rows_of


def test_metrics_on_cases_worked_by_hand():
    ones = Volume(np.ones((9, 9, 2)), np.eye(4))
    half, everywhere = ones.with_data(ones.data / 2), ones.data > 0
    assert nrmse(half, ones) == 0.5
    assert ssim(half, ones, everywhere) == pytest.approx((1 + 0.0002**2) / (1.25 + 0.0002**2), rel=1e-9)
    # A fine ripple of amplitude a leaves the mean alone, so SSIM is C2 / (a² + C2).
    ripple = ones.with_data(1 + 0.0007 * (-1.0) ** np.indices((9, 9, 2))[0])
    assert ssim(ripple, ones, np.indices((9, 9, 2))[0] == 4) == pytest.approx(0.5, abs=0.01)


def test_statistics():
    assert mean_with_interval([1, 1, 3, 5], list("aabc")) == pytest.approx((3, 3 - 4.9683, 3 + 4.9683), abs=1e-3)
    fit = agreement([1, 3, 5], [0, 1, 2])
    assert (fit.slope, fit.intercept, fit.r_squared, fit.bias, fit.upper_limit) == pytest.approx((2, 1, 1, 2, 3.96))
    a, b = np.random.default_rng(0).integers(0, 3, (2, 50))
    assert kappa(list(zip(a, b, strict=True))) == pytest.approx(cohen_kappa_score(a, b))


def test_evaluate_and_a_blinded_export(cli, subject, negative, tmp_path):
    between = [
        getattr(subject, kind).with_data((getattr(subject, kind).data + getattr(negative, kind).data) / 2)
        for kind in ("short", "full")
    ]
    rows = []
    for number, pair in enumerate([(subject.short, subject.full), (negative.short, negative.full), between]):
        rows.append({"subject": f"s{number}", "domain": "FBB", "short": f"{number}s.nii", "full": f"{number}f.nii"})
        for volume, kind in zip(pair, ("short", "full"), strict=True):
            write_volume(volume, tmp_path / rows[-1][kind])
    write_table(tmp_path / "m.csv", rows)
    assert cli("evaluate", tmp_path / "m.csv", "--reading-study", "-o", tmp_path / "out")[0] == 0
    raw, gaussian, corrected = rows_of(tmp_path / "out/image_quality.csv")
    assert float(corrected["nrmse"]) < float(gaussian["nrmse"]) < float(raw["nrmse"])
    assert float(rows_of(tmp_path / "out/agreement.csv")[-1]["slope"]) == pytest.approx(1, abs=0.08)
    assert (tmp_path / "out/agreement.png").exists()
    cases = sorted((tmp_path / "out/for_readers").glob("case_*"))
    assert len(cases) == 6
    assert len({(path.read_bytes()[:352], path.stat().st_size, path.stat().st_mtime_ns) for path in cases}) == 1
    key = rows_of(tmp_path / "out/reading_key.csv")
    full_case = next(row["case"] for row in key if (row["subject"], row["image"]) == ("s1", "full"))
    assert nrmse(amyloidpet.read_scan(tmp_path / f"out/for_readers/{full_case}.nii").frame(0), negative.full) < 0.01


def test_reader_figures(tmp_path):
    truth, on_corrected, on_full = "PPPPNNNNNN", "PPPNNNNNPP", "PPPPNNNNNP"
    key = [
        {"case": f"case_{2 * n + k}", "scan": n, "image": image, "truth": truth[n]}
        for n in range(10)
        for k, image in enumerate(("corrected", "full"), 1)
    ]
    calls = [call for pair in zip(on_corrected, on_full, strict=True) for call in pair]
    write_table(tmp_path / "key.csv", key)
    write_table(
        tmp_path / "a.csv",
        (
            {"Case": n, "Reader": "" if n > 1 else "A", "Call": {"P": "Positive", "N": "-"}[call]}
            for n, call in enumerate(calls, 1)
        ),
    )
    (figures,) = score_readers(tmp_path / "key.csv", [tmp_path / "a.csv"])
    assert figures.pop("reader") == "A"
    assert figures == pytest.approx(
        {
            "n": 10,
            "accuracy": 0.7,
            "sensitivity": 0.75,
            "specificity": 4 / 6,
            "kappa": 0.4,
            "own_agreement": 0.8,
            "own_kappa": 0.6,
        }
    )
    write_table(tmp_path / "key.csv", (row | {"truth": ""} for row in key))
    assert score_readers(tmp_path / "key.csv", [tmp_path / "a.csv"])[0]["accuracy"] == 0.8


def test_level1_finds_a_bias_and_its_calibration_takes_it_out(cli, subject, tmp_path):
    cortex = subject.head.fraction(5, 6).smoothed(6).data
    (tmp_path / "scans").mkdir()
    rows = []
    for number in range(10):
        scan = subject.full.with_data(subject.full.data * (1 + (number - 5) / 12 * cortex))
        write_volume(scan, tmp_path / f"scans/AD{number + 1}_PiB_5070.nii")
        if number in (0, 9):
            rows.append(amyloidpet.quantify(scan, tracer="PiB").findings.original.centiloid_suvr / 1.1)
    published = np.linspace(*rows, 10)
    write_table(
        tmp_path / "gaain.csv",
        ({"sub_id": f"AD{n + 1:02d}", "suvr_wc": float(suvr)} for n, suvr in enumerate(published)),
    )
    status, printed, _ = cli("level1", tmp_path / "scans", tmp_path / "gaain.csv", "-o", tmp_path / "out")
    assert (status, "not met" in printed) == (1, True)
    stored = tmp_path / "out/centiloid_calibration.json"
    assert json.loads(stored.read_text())["slope"] == pytest.approx(1.1, abs=0.03)
    found = amyloidpet.quantify(
        tmp_path / "scans/AD10_PiB_5070.nii", tracer="PiB", centiloid_calibration=stored
    ).findings.original
    assert found.centiloid == pytest.approx(100 * (published[-1] - 1.009) / 1.067, abs=1.5)
