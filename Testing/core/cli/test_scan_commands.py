import hashlib
import json
import resource
import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest

from amyloidpet.findings import Findings
from support.heads import rows_of, write_frames

RUN_FILES = {"corrected.nii.gz", "suvr.nii.gz", "regions.nii.gz", "regions.csv", "report.pdf", "result.json"}


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_run_writes_what_the_api_gives(cli, scan_file, result, tmp_path):
    status, printed, errors = cli("run", scan_file, "-o", tmp_path)
    assert (status, errors) == (0, "")
    assert "Research use only" in printed
    assert names_in(tmp_path) == RUN_FILES
    record = json.loads((tmp_path / "result.json").read_text())
    assert Findings.from_json(record) == result.findings
    assert record["provenance"]["input_sha256"] == hashlib.sha256(scan_file.read_bytes()).hexdigest()
    source = nib.load(scan_file)
    for name in ("corrected", "suvr", "regions"):
        image = nib.load(tmp_path / f"{name}.nii.gz")
        np.testing.assert_array_equal(image.affine, source.affine)
        np.testing.assert_array_equal(image.dataobj, getattr(result, name).data)
    assert float(rows_of(tmp_path / "regions.csv")[0]["corrected_suvr"]) == pytest.approx(
        record["corrected"]["composite_suvr"], rel=1e-5
    )
    assert b"/Count 1 " in (tmp_path / "report.pdf").read_bytes()


def test_earlier_outputs_and_inputs_are_kept(cli, scan_file, tmp_path):
    assert cli("run", scan_file, "-o", tmp_path)[0] == 0
    assert cli("quantify", scan_file, "-o", tmp_path)[0] == 2
    assert cli("quantify", tmp_path / "corrected.nii.gz", "--tracer", "FBB", "-o", tmp_path, "--overwrite")[0] == 2
    assert cli("correct", scan_file, "-o", scan_file, "--overwrite")[0] == 2
    assert names_in(tmp_path) == RUN_FILES
    assert cli("quantify", scan_file, "-o", tmp_path, "--overwrite")[0] == 0
    assert names_in(tmp_path) == RUN_FILES - {"corrected.nii.gz"}


@pytest.mark.parametrize("name", ["once.nii.gz", "once.nrrd"])
def test_a_scan_is_not_corrected_twice(cli, scan_file, tmp_path, name):
    assert cli("correct", scan_file, "-o", tmp_path / name)[0] == 0
    status, _, errors = cli("correct", tmp_path / name, "--tracer", "FBB", "-o", tmp_path / "twice.nii")
    assert (status, "already corrected" in errors) == (2, True)
    assert cli("quantify", tmp_path / name, "--tracer", "FBB", "-o", tmp_path / "out")[0] == 0


BAD_IMAGES = {
    "empty": np.zeros((20, 20, 20)),
    "is empty": np.full((20, 20, 20), np.nan),
    "2-D": np.ones((20, 20, 1)),
    "CT": np.pad(np.full((10, 10, 10), 40.0), 5, constant_values=-1000),
}


@pytest.mark.parametrize("command", ["run", "quantify", "correct"])
@pytest.mark.parametrize(
    "cause", [*BAD_IMAGES, "damaged", "does not exist", "unknown tracer", "contradicts", "No such option"]
)
def test_refusals_are_one_line_and_write_nothing(cli, scan_file, tmp_path, command, cause):
    path, options = tmp_path / "scan.nii", ["--tracer", "FBB"]
    if cause in BAD_IMAGES:
        write_frames(path, [BAD_IMAGES[cause]], np.diag([2, 2, 2, 1]))
    elif cause == "damaged":
        path.write_text("not an image")
    elif cause != "does not exist":
        path, options = (
            scan_file,
            {"unknown tracer": ["--tracer", "XYZ"], "contradicts": ["--tracer", "FMM"]}.get(cause, ["--oops"]),
        )
    status, printed, errors = cli(command, path, *options, "-o", tmp_path / "new/out.nii")
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert not (tmp_path / "new").exists()


def test_failed_quality_control_exits_1_with_a_report_and_no_number(cli, subject, tmp_path):
    path = write_frames(tmp_path / "scan.nii", [subject.short.data[:, :, ::-1]], subject.short.affine)
    assert cli("run", path, "--tracer", "FBB", "-o", tmp_path / "out")[0] == 1
    record = json.loads((tmp_path / "out/result.json").read_text())
    assert record["qc"]["reasons"]
    assert record["corrected"]["centiloid"] is record["original"]["composite_suvr"] is None
    assert names_in(tmp_path / "out") == RUN_FILES - {"suvr.nii.gz"}
    assert {row["corrected_suvr"] for row in rows_of(tmp_path / "out/regions.csv")} == {""}


def test_a_tracer_without_a_label_needs_one_and_keeps_its_equation(cli, subject, tmp_path):
    path = write_frames(tmp_path / "scan.nii", [subject.short.data], subject.short.affine)
    assert cli("run", path, "--tracer", "pib", "-o", tmp_path / "out")[0] == 2
    status, _, errors = cli("run", path, "--tracer", "pib", "--label", "0.2,0.7,0.1", "-o", tmp_path / "out")
    assert (status, "Warning" in errors) == (0, True)
    found = json.loads((tmp_path / "out/result.json").read_text())["corrected"]
    assert found["centiloid"] == pytest.approx(100 * (found["centiloid_suvr"] - 1.009) / 1.067)


def test_a_write_that_runs_out_of_room_leaves_nothing(scan_file, tmp_path):
    command = [sys.executable, "-B", "-m", "amyloidpet", "quantify", scan_file, "-o", tmp_path / "out"]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2),
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert not names_in(tmp_path)


def test_info_and_demo(cli, tmp_path):
    assert cli("demo", "-o", tmp_path)[0] == 0
    assert json.loads((tmp_path / "result.json").read_text())["corrected"]["centiloid_band"] == "positive"
    facts = json.loads(cli("info", tmp_path / "short_scan.nii.gz", "--json")[1])
    assert (facts["tracer"], facts["minutes_after_injection"], facts["axes"]) == ("FBB", [90, 92], "RAS")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_odd_images_end_in_a_message_and_never_in_a_number(cli, tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([2, 3, 7, 40], 3)
    voxels = (
        rng.normal(rng.choice([0.3, 3]), 1, shape)
        * (rng.random(shape) < rng.choice([0.2, 1]))
        * 10.0 ** rng.integers(-20, 20)
    )
    voxels[rng.random(shape) < 0.05] = rng.choice([0, np.nan, np.inf])
    path = write_frames(tmp_path / "odd.nii", [voxels], np.diag([*rng.choice([0.3, 2, 11], 3), 1]))
    status, _, errors = cli("run", path, "--tracer", "FBB", "-o", tmp_path / "out")
    assert status in (1, 2)
    assert errors.splitlines()[-1].startswith("amyloidpet: ")
