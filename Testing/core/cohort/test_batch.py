import os
import shutil
import subprocess
import sys
import time

import pytest

from amyloidpet.cohort.discover import discover
from amyloidpet.cohort.shard import Shard, find_shard
from amyloidpet.options import Options
from support import dicom
from support.heads import rows_of, write_frames
from support.launch import TORCHRUN


@pytest.fixture
def cohort(subject, negative, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    write_frames(folder / "=1+1.nii", [subject.short.data], subject.short.affine)
    write_frames(folder / "flipped.nii", [subject.short.data[:, :, ::-1]], subject.short.affine)
    (folder / "broken.nii.gz").write_text("no image")
    pet = dicom.classic([negative.short.data], negative.short.affine)
    dicom.save(pet, folder / "visit/pet")
    dicom.save(
        dicom.classic([negative.short.data[:, :, :3]], Modality="CT", StudyInstanceUID=pet[0].StudyInstanceUID),
        folder / "visit/ct",
    )
    return folder


def arguments(cohort, output, *more):
    return ["batch", cohort, "--tracer", "FBB", "-o", output, *more]


def stamps(output):
    return {path.parent.name: path.stat().st_mtime_ns for path in output.glob("*/result.json")}


def test_every_scan_gets_a_row_and_only_changes_are_redone(cli, cohort, result, negative):
    out = cohort / "out"
    assert cli(*arguments(cohort, out, "--dry-run"))[1].count("to do") == 4
    assert not out.exists()
    assert cli(*arguments(cohort, out))[0] == 1
    rows = rows_of(out / "results.csv")
    assert [(row["scan"], row["status"]) for row in rows] == [
        ("'=1+1", "done"),
        ("broken", "refused"),
        ("flipped", "failed"),
        ("visit/pet", "done"),
    ]
    assert float(rows[0]["corrected_centiloid"]) == pytest.approx(result.findings.corrected.centiloid, abs=1e-3)
    assert rows[2]["corrected_centiloid"] == ""
    if shutil.which("pdftotext"):
        sheet = subprocess.run(["pdftotext", out / "contact_sheet.pdf", "-"], capture_output=True, text=True).stdout
        assert sheet.index("broken") < sheet.index("flipped") < sheet.index("=1+1")

    before = stamps(out)
    os.utime(cohort / "=1+1.nii")
    write_frames(cohort / "flipped.nii", [negative.short.data], negative.short.affine)
    cli(*arguments(cohort, out))
    assert [name for name, stamp in stamps(out).items() if stamp != before[name]] == ["flipped"]
    assert (out / "superseded/1_flipped/result.json").exists()
    assert cli(*arguments(cohort, out, "--dry-run"))[1].count("already done") == 4
    assert cli(*arguments(cohort, out, "--dry-run", "--reference", "pons"))[1].count("to do") == 4


def test_a_killed_run_and_two_ranks_give_the_same_table(cli, cohort, tmp_path):
    cli(*arguments(cohort, tmp_path / "one"))
    with subprocess.Popen([sys.executable, "-m", "amyloidpet", *arguments(cohort, tmp_path / "killed")]) as child:
        while not (tmp_path / "killed/.partial/flipped").exists():
            assert child.poll() is None
            time.sleep(0.01)
        child.kill()
    finished = stamps(tmp_path / "killed")
    assert list(finished) == ["=1+1"]
    cli(*arguments(cohort, tmp_path / "killed"))
    assert finished.items() <= stamps(tmp_path / "killed").items()
    subprocess.run([*TORCHRUN, "-m", "amyloidpet", *arguments(cohort, tmp_path / "two")], capture_output=True)
    for other in ("killed", "two"):
        assert rows_of(tmp_path / other / "results.csv") == rows_of(tmp_path / "one/results.csv")


def test_manifest_names_never_collide_or_leave_the_folder(tmp_path):
    (tmp_path / "list.csv").write_text(
        "Cohort A\nID;Path;Tracer\n../up;a\\1.nii;fbp\nS1;2.nii;\ns1;3.nii;\nresults.csv;4.nii;\nS9;;\n"
    )
    jobs = discover(tmp_path / "list.csv", Options(tracer="FBB"))
    assert (jobs[0].source, jobs[0].options.tracer, jobs[1].options.tracer) == (tmp_path / "a/1.nii", "fbp", "FBB")
    assert len({job.folder.lower() for job in jobs} - {"results.csv"}) == 5
    assert all((tmp_path / job.folder).resolve().parent == tmp_path for job in jobs)
    assert "line 7" in jobs[4].fault


def test_bids_takes_only_pet(tmp_path):
    for name in (
        "dataset_description.json",
        "sub-1/pet/sub-1_pet.nii.gz",
        "sub-1/anat/sub-1_T1w.nii.gz",
        "sub-2/ses-a/pet/sub-2_ses-a_pet.nii",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [job.name for job in discover(tmp_path, Options())] == ["sub-1_pet", "sub-2_ses-a_pet"]


def test_a_strangers_table_is_not_replaced(cli, cohort, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert cli(*arguments(cohort, tmp_path))[0] == 2
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_slurm_array(monkeypatch):
    for key, value in {"ID": 5, "MIN": 1, "MAX": 7, "STEP": 2, "COUNT": 4}.items():
        monkeypatch.setenv(f"SLURM_ARRAY_TASK_{key}", str(value))
    assert find_shard() == Shard(2, 4)
    assert find_shard("1/3") == Shard(0, 3)
