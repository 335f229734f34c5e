import shutil
import subprocess
import sys
import time
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import amyloidpet
from amyloidpet.errors import InputError
from amyloidpet.io.write_image import write_volume
from amyloidpet.network.architecture import PRESETS
from amyloidpet.network.model_file import read_model
from amyloidpet_training.data.manifest import Entry, assign_splits, read_manifest
from amyloidpet_training.data.pairs import load_pair
from amyloidpet_training.data.samples import Samples
from amyloidpet_training.data.store import StoredPair
from amyloidpet_training.trainer import losses
from amyloidpet_training.trainer.checkpoint import read_position
from amyloidpet_training.trainer.settings import PRESET_SETTINGS
from amyloidpet_training.trainer.start import starting_generator
from support.heads import rows_of, write_frames
from support.launch import TORCHRUN

SMALL = ["--batch", "2", "--patch", "24", "--precision", "single"]


def test_two_ranks_stay_identical_and_match_one_process_with_the_whole_batch(tiny_manifest, tmp_path):
    script = [Path(__file__).with_name("two_ranks.py"), tiny_manifest, tmp_path]
    subprocess.run([*TORCHRUN, *script], check=True)
    subprocess.run([sys.executable, *script], check=True)
    for name in ("full", "deterministic"):
        first, second = (load_file(tmp_path / f"{name}-{rank}-of-2.safetensors") for rank in (0, 1))
        torch.testing.assert_close(first, second, rtol=0, atol=0)
    alone = load_file(tmp_path / "deterministic-0-of-1.safetensors")
    assert alone["generators.to_full.last.weight"].abs().max() > 3e-4  # it began at zero
    for name in (name for name in alone if name.startswith("generators")):
        torch.testing.assert_close(first[name], alone[name], rtol=1e-4, atol=2e-5)


def test_a_killed_and_resumed_run_ends_as_one_never_stopped(cli, tiny_manifest, tmp_path):
    def command(name):
        return [
            sys.executable,
            "-m",
            "amyloidpet",
            "train",
            tiny_manifest,
            "-o",
            tmp_path / name,
            *SMALL,
            "--steps",
            "24",
            "--checkpoint-every",
            "6",
            "--resume",
        ]

    subprocess.run(command("whole"), check=True)
    with subprocess.Popen(command("killed")) as child:
        while not (tmp_path / "killed/last.checkpoint").exists():
            assert child.poll() is None
            time.sleep(0.01)
        child.kill()
    assert read_position(tmp_path / "killed/last.checkpoint").step < 24
    assert "another rate" in cli(*command("killed")[3:], "--rate", 0.1)[2]
    assert "--resume" in cli(*command("killed")[3:-1])[2]
    subprocess.run(command("killed"), check=True)
    for name in ("last.checkpoint", "best.checkpoint", "model.safetensors"):
        torch.testing.assert_close(
            load_file(tmp_path / "killed" / name), load_file(tmp_path / "whole" / name), rtol=0, atol=0
        )
    tags = EventAccumulator(str(tmp_path / "whole/tensorboard")).Reload().Tags()
    assert {"loss/adversarial", "loss/cycle", "loss/wls", "validation/error_left"} <= set(tags["scalars"])
    assert tags["images"]


def test_a_resumed_run_keeps_its_architecture_when_the_preset_changes(cli, tiny_manifest, tmp_path, monkeypatch):
    command = ["train", tiny_manifest, "-o", tmp_path, *SMALL, "--steps", 2, "--objective", "wls", "--resume"]
    assert cli(*command)[0] == 0
    monkeypatch.setitem(PRESETS, "default", replace(PRESETS["default"], widths=(8, 8)))
    assert cli(*command)[0] == 0


def test_samples_come_from_both_planes_and_their_foci_are_in_both_images(tmp_path):
    forward = np.broadcast_to(np.linspace(0.6, 0.9, 40), (2, 40, 40, 40))
    forward.astype(np.float16).tofile(tmp_path / "pair")
    pair = StoredPair(tmp_path / "pair", "FBB", "train", forward.shape, 1, ())

    def samples(augment):
        settings = replace(PRESET_SETTINGS["default"], patch=24, augment=augment)
        stream = Samples([pair], {"FBB": (1.0,)}, settings, replace(PRESETS["default"], planes=("axial", "coronal")))
        return [stream[number] for number in range(40)]

    assert 10 < sum(bool(sample.full[4].max() == sample.full[4].min()) for sample in samples(False)) < 30  # coronal
    assert all(torch.equal(sample.short, sample.full) for sample in samples(True))
    assert np.mean([float(sample.full[4].max() / sample.full[4].median()) for sample in samples(True)]) > 1.4


def test_training_learns_and_its_model_runs(cli, tiny_manifest, tmp_path):
    assert cli("train", tiny_manifest, "-o", tmp_path, *SMALL, "--steps", 60, "--objective", "wls")[0] == 0
    model = read_model(tmp_path / "model.safetensors")
    assert model.training["validation_error_left"] < 0.85
    assert model.labels == {"Site A": (1, 0), "FMM": (0, 1)}
    result = amyloidpet.correct(tiny_manifest.with_name("0_short.nii"), tracer="FBB", label="site a", model=model.path)
    assert "7 scans" in result.findings.notice
    assert (
        cli("evaluate", tmp_path / "splits.csv", "--model", model.path, "--no-suvr", "-o", tmp_path / "scores")[0] == 0
    )
    assert [row["split"] for row in rows_of(tmp_path / "scores/scans.csv")] == ["internal"] * 2


def test_the_paper_preset_trains_and_corrects(cli, tiny_manifest, tmp_path):
    assert cli("train", tiny_manifest, "-o", tmp_path, "--preset", "paper", "--steps", 1, "--batch", 2)[0] == 0
    assert (
        cli(
            "correct",
            tiny_manifest.with_name("0_short.nii"),
            "--tracer",
            "FMM",
            "--model",
            tmp_path / "model.safetensors",
            "-o",
            tmp_path / "out.nii",
        )[0]
        == 0
    )


def test_fine_tuning_starts_from_what_the_model_does(cli, tiny_manifest, tmp_path):
    shipped, slices = read_model(), torch.rand(1, 9, 16, 16)
    relabelled = starting_generator(shipped, ("new site", "Vizamyl"))
    for new, old in (([0.0, 1], [0.0, 1, 0]), ([1.0, 0], [1 / 3] * 3)):
        torch.testing.assert_close(
            relabelled(slices, torch.tensor([new])),
            shipped.generator()(slices, torch.tensor([old])),
            atol=1e-4,
            rtol=1e-4,
        )
    status, output, _ = cli("train", tiny_manifest, "-o", tmp_path, *SMALL, "--steps", 2, "--init", "shipped")
    tuned = read_model(tmp_path / "model.safetensors")
    assert (status, "starting from a model trained on" in tuned.trained_on) == (0, True)
    assert tuned.training["settings"]["objective"] == shipped.training["settings"]["objective"]
    starting_error = float(output.split()[-1].rstrip("."))
    assert starting_error == pytest.approx(tuned.training["validation_error_left"], abs=0.05)


def test_fine_tuning_can_change_the_planes(cli, tiny_manifest, tmp_path):
    options = ["--steps", 1, "--init", "shipped", "--plane", "coronal"]
    assert cli("train", tiny_manifest, "-o", tmp_path, *SMALL, *options)[0] == 0
    assert read_model(tmp_path / "model.safetensors").architecture.planes == ("coronal",)


def test_a_non_finite_loss_leaves_the_last_good_checkpoint(cli, tiny_manifest, tmp_path, monkeypatch):
    real, factors = losses.weighted_least_squares, iter([1, 1, 1, float("nan")])
    monkeypatch.setattr(losses, "weighted_least_squares", lambda *tensors: real(*tensors) * next(factors))
    status, _, errors = cli(
        "train", tiny_manifest, "-o", tmp_path, *SMALL, "--steps", 9, "--objective", "wls", "--checkpoint-every", 2
    )
    assert (status, "finite" in errors) == (1, True)
    assert read_position(tmp_path / "last.checkpoint").step == 2
    assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / "last.checkpoint").values())


def test_every_bad_pair_is_named_before_training(cli, tiny_manifest, tmp_path):
    folder = shutil.copytree(tiny_manifest.parent, tmp_path / "in")
    full = amyloidpet.read_scan(folder / "1_full.nii").frame(0)
    write_volume(full.with_data(np.roll(full.data, 1, axis=0)), folder / "1_full.nii")
    write_volume(full.with_data(full.data[:-2]), folder / "4_full.nii")
    status, _, errors = cli("train", folder / "manifest.csv", "-o", tmp_path / "run")
    assert status == 2
    assert "line 3: the head moved" in errors
    assert "line 6: the short and full scans differ in grid" in errors
    assert not list(tmp_path.glob("run/*.checkpoint"))


def test_pairs_from_a_multi_frame_scan(subject, tmp_path):
    frames = [
        subject.noise_free.data * np.random.default_rng(seed).normal(1, 0.1, subject.full.data.shape)
        for seed in range(4)
    ]
    write_frames(tmp_path / "a.nii", frames, subject.full.affine, FrameDuration=[60, 60, 60, 60])
    (tmp_path / "m.csv").write_text("subject,domain,scan\na,FBB,a.nii\n")
    (entry,) = read_manifest(tmp_path / "m.csv")
    assert len(load_pair(entry).shorts) == 4
    pair = load_pair(entry, minutes=2)
    np.testing.assert_allclose(pair.shorts[1].data, np.mean(frames[2:], axis=0), rtol=2e-3, atol=1e-3)
    np.testing.assert_allclose(pair.full.data, np.mean(frames, axis=0), rtol=2e-3, atol=1e-3)


def test_splits_are_by_subject():
    entries = [Entry(f"s{n // 2}", "B" if n >= 56 else "A", n, day=date(2020 + (n in (1, 9)), 1, 1)) for n in range(60)]
    split = assign_splits(entries, temporal_from=date(2021, 1, 1), external_domains=["b"])
    assert len({(entry.subject, entry.split) for entry in split}) == 30
    counts = {
        name: sum(entry.split == name for entry in split) for name in ("train", "internal", "temporal", "external")
    }
    assert counts == {"train": 46, "internal": 6, "temporal": 4, "external": 4}
    assert assign_splits(entries[::-1], temporal_from=date(2021, 1, 1), external_domains=["b"]) == split[::-1]
    with pytest.raises(InputError, match="two splits"):
        assign_splits([Entry("s", "A", 2, "train"), Entry("s", "A", 3, "internal")])
