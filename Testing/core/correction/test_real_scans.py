"""The shipped model and the whole pipeline on public scans, none of which they were trained on."""

import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest

import amyloidpet
from amyloidpet.volume import Volume

TWO_FRAMES = "dlbs_sub-976_wave3_fbp.nii.gz"


def test_two_frame_scan_is_worth_more_than_under_any_gaussian(data, cli, tmp_path):
    scorer = data.parent / "score_frames.py"
    if not scorer.exists():
        pytest.skip("score_frames.py does not lie beside the data")
    outputs = [tmp_path / f"{frame}.nii.gz" for frame in (1, 2)]
    for frame, output in enumerate(outputs, 1):
        assert cli("correct", data / "pet" / TWO_FRAMES, "--frames", frame, "-o", output)[0] == 0
    scores = subprocess.run(
        [sys.executable, scorer, data / "pet" / TWO_FRAMES, *outputs], capture_output=True, text=True
    )
    assert float(scores.stdout.split("worth")[-1].split("x")[0]) >= 1.9


@pytest.mark.parametrize("name", ["gaain_fbp_318614", *(f"dlbs_sub-976_wave{wave}_fbp" for wave in (1, 2, 3))])
def test_known_values_and_no_harm(data, name):
    findings = amyloidpet.run(data / "pet" / f"{name}.nii.gz", tracer="FBP").findings
    before, after = findings.original, findings.corrected
    assert findings.qc.passed
    assert after.composite_suvr == pytest.approx(before.composite_suvr, rel=0.01)
    assert after.regions == pytest.approx(before.regions, rel=0.02)
    for found in (before, after):
        if name.startswith("gaain"):
            assert found.centiloid_suvr == pytest.approx(1.89, rel=0.02)
        else:
            assert max(found.composite_suvr, found.centiloid_suvr) < 1.2


def test_impossible_geometry_gives_no_number(data, cli, tmp_path):
    path = data / "pet/dlbs_sub-1153_wave1_fbp.nii"
    assert cli("run", path, "-o", tmp_path / "out")[0] == 2
    voxels = nib.load(path).get_fdata()
    assert not amyloidpet.quantify(Volume(voxels, np.diag([-1.0, 1, 1, 1])), tracer="FBP").findings.qc.passed
    assert amyloidpet.quantify(Volume(voxels, np.diag([-2.574, 2.574, 2.425, 1])), tracer="FBP").findings.qc.passed


@pytest.mark.parametrize(
    "name",
    [
        "dicom/ge_d710_cylinder",
        "dicom/nema_iq_recon_1",
        "dicom/ibsi/DRO_0_0",
        "asl/ds000240_sub-01/sub-01_T1w.nii.gz",
        "asl/ds000240_sub-01/sub-01_asl.nii.gz",
    ],
)
def test_phantoms_and_mr_give_no_number_even_without_their_tags(data, name):
    findings = amyloidpet.quantify(amyloidpet.read_scan(data / name).frame(0), tracer="FBP").findings
    assert not findings.qc.passed
    assert findings.original.composite_suvr is findings.original.centiloid is None


def test_sidecar_times_in_milliseconds(data):
    two, one = (
        amyloidpet.read_scan(data / "pet" / name).metadata for name in (TWO_FRAMES, "dlbs_sub-976_wave1_fbp.nii.gz")
    )
    assert (two.frame_starts_s, two.frame_durations_s, two.injection_s) == ((0, 300), (300, 300), -3000)
    assert one.frame_durations_s == (600,)
