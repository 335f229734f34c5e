import json
import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy import optimize

from amyloidpet.io.read import read_image
from amyloidpet.io.write_image import write_volume
from amyloidpet.perfusion import partial_volume
from amyloidpet.perfusion.tissue import averaged_onto
from amyloidpet.volume import Volume
from amyloidpet_training.simulation.asl import AslHead
from support.asl import SIDECAR, write_study
from support.heads import write_frames


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("asl")).parent


@pytest.mark.parametrize(
    ("sidecar", "expected"),
    [
        (SIDECAR, [51.780]),
        (SIDECAR | {"PostLabelingDelay": [0, 1800, 1800], "LabelingDuration": 1800}, [51.780]),
        # 32.4 · e^(1.5/1.35) / (2 · 0.85 · 1.35 · (1 − e^(−1.8/1.35)))
        (SIDECAR | {"PostLabelingDelay": 1.5, "MagneticFieldStrength": 1.5}, [58.237]),
        # 32.4 · e^(1.8/1.65) / (2 · 0.98 · 0.8)
        ({"ArterialSpinLabelingType": "PASL", "PostLabelingDelay": 1.8, "BolusCutOffDelayTime": [0.8, 1.6]}, [61.514]),
        # M0 is 1 − e^(−2/1.3) of its equilibrium
        (SIDECAR | {"RepetitionTimePreparation": [2, 4, 4]}, [40.662]),
        # each slice is e^(0.165/1.65) later than the last
        (SIDECAR | {"MRAcquisitionType": "2D", "SliceTiming": [0, 0.165, 0.33]}, [51.780, 57.226, 63.244]),
    ],
)
def test_consensus_formulas(cli, tmp_path, sidecar, expected):
    """M0 is 1000 and the difference 6, so 6000 · λ · ΔM / M0 is 32.4."""
    frames = [np.full((8, 8, 3), value) for value in (1000, 500, 494)]
    series = write_frames(tmp_path / "a_asl.nii", frames, np.diag([4, 4, 6, 1]), **sidecar)
    (tmp_path / "a_aslcontext.tsv").write_text("volume_type\nm0scan\ncontrol\nlabel\n")
    status, _, errors = cli("asl", series, "-o", tmp_path / "out")
    assert (status, "not corrected for partial volume" in errors) == (0, True)
    np.testing.assert_allclose(
        nib.load(tmp_path / "out/cbf.nii.gz").get_fdata()[4, 4], np.resize(expected, 3), rtol=2e-4
    )


def test_solver_agrees_with_a_general_optimiser():
    rng = np.random.default_rng(0)
    fractions = rng.dirichlet((1, 1, 0.5), 300).T[:2].astype(np.float32)
    signal, variance = rng.uniform(-80, 300, 300).astype(np.float32), 30.0
    prior = partial_volume.Prior(np.array([[60.0], [20]]), np.array([[30.0], [12]]))
    flows = partial_volume.solve_voxels(fractions, signal, variance, prior)
    limits = partial_volume.HIGHEST_FLOW[:, 0]
    assert min((flows == 0).sum(), (flows == limits[:, None]).sum()) > 20
    for p, y, ours in zip(fractions.T, signal, flows.T, strict=True):
        design = np.vstack([p / variance**0.5, np.diag(1 / prior.spread[:, 0])])
        wanted = [y / variance**0.5, *(prior.mean / prior.spread)[:, 0]]
        np.testing.assert_allclose(ours, optimize.lsq_linear(design, wanted, (0, limits), method="bvls").x, atol=0.02)


def test_correction_halves_the_error_and_voxelwise_is_sharper():
    rng = np.random.default_rng(1)
    subject = AslHead(rng).subject(rng, atrophy=0.7, lesions=10, noise=30)
    grey, white = subject.tissue.grey.data, subject.tissue.white.data
    voxelwise, regression = (
        m(subject.repeats, grey, white)[0]
        for m in (partial_volume.correct_voxelwise, partial_volume.correct_by_regression)
    )
    errors = [
        np.square(flow - subject.grey_flow)[grey > 0.3].mean() ** 0.5
        for flow in (subject.repeats.mean(axis=0), voxelwise, regression)
    ]
    assert errors[2] < errors[1] < 0.5 * errors[0]
    assert voxelwise[subject.lesions & (grey > 0.3)].mean() < regression[subject.lesions & (grey > 0.3)].mean()


def test_fractions_are_averaged_not_sampled():
    stripes = np.zeros((12, 12, 12), np.float32)
    stripes[::3] = 1
    affine = np.diag([3.0, 3, 3, 1])
    affine[:3, 3] = 1
    np.testing.assert_allclose(
        averaged_onto(Volume(stripes, np.eye(4)), Volume(np.zeros((4, 4, 4)), affine)).data, 1 / 3, rtol=1e-5
    )


@pytest.mark.parametrize(
    "maps",
    [("--grey", "grey.nii.gz", "--white", "white.nii.gz"), ("--segmentation", "aseg.nii.gz", "--method", "voxelwise")],
)
def test_regional_grey_matter_flow(cli, study, tmp_path, monkeypatch, maps):
    monkeypatch.chdir(study)
    assert cli("asl", "sub-01_asl.nii.gz", *maps, "-o", tmp_path)[0] == 0
    regions = json.loads((tmp_path / "result.json").read_text())["regions"]
    assert regions["right frontal"]["grey_cbf"] == pytest.approx(60, rel=0.08)
    assert regions["right frontal"]["uncorrected_cbf"] < 50
    assert regions["left frontal"]["grey_cbf"] < 0.72 * regions["right frontal"]["grey_cbf"]
    assert nib.load(tmp_path / "grey_cbf.nii.gz").shape == nib.load("sub-01_asl.nii.gz").shape[:3]


@pytest.mark.parametrize(
    "cause",
    [
        "timing is missing",
        "multi-delay",
        "are swapped",
        "misaligned with",
        "misaligned: they",
        "maps are swapped",
        "M0 is missing",
    ],
)
def test_each_fault_is_named(cli, study, tmp_path, monkeypatch, cause):
    monkeypatch.chdir(shutil.copytree(study, tmp_path / "in"))
    folder, names, more = tmp_path / "in", ["grey.nii.gz", "white.nii.gz"], []
    if cause in ("timing is missing", "multi-delay"):
        delays = [0, *[1.0] * 8, *[2.0] * 8] if cause == "multi-delay" else None
        (folder / "sub-01_asl.json").write_text(json.dumps(SIDECAR | {"PostLabelingDelay": delays}))
    elif cause.startswith("misaligned"):
        for name in names:
            volume = read_image(folder / name).frame(0)
            volume.affine[1, 3] += 7 if cause.endswith("with") else 90
            write_volume(volume, folder / name)
    elif cause == "M0 is missing":
        (folder / "sub-01_aslcontext.tsv").write_text("noRF\n" + "label\ncontrol\n" * 8)
    elif cause == "maps are swapped":
        names.reverse()
    else:
        more = ["--order", "control-label"]
    status, _, errors = cli(
        "asl", "sub-01_asl.nii.gz", "--grey", names[0], "--white", names[1], *more, "-o", tmp_path / "out"
    )
    assert (status, cause in errors) == (2, True), errors
    assert not (tmp_path / "out").exists()


def test_real_scan_is_plausible(cli, data, tmp_path):
    series = data / "asl/ds000240_sub-01/sub-01_asl.nii.gz"
    assert cli("asl", series, "--delay", 1.5, "--duration", 1.6, "--efficiency", 0.72, "-o", tmp_path)[0] == 0
    flow = nib.load(tmp_path / "cbf.nii.gz").get_fdata()
    low, high = np.percentile(flow[flow != 0], (20, 80))
    assert 10 < low < 35 < 45 < high < 85
