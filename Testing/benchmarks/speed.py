"""Ours against its peers, on an idle machine: `python -m benchmarks.speed [PART ...]`."""

import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import amyloidpet
from amyloidpet.correction.corrector import Corrector
from amyloidpet.network.architecture import PRESETS
from amyloidpet.network.generator import Generator
from amyloidpet.network.model_file import read_model, write_model
from amyloidpet_training.calibration.objective import Objective, term_of
from amyloidpet_training.calibration.search import gradient_search, grid_values
from amyloidpet_training.simulation.scanner import Scanner
from amyloidpet_training.simulation.subject import write_simulated
from benchmarks.subjects import brain_of, head, unseen_subjects
from benchmarks.tools import cold, seconds, table
from support import dicom
from support.heads import padded

FBB = (1.0, 0.0, 0.0)


def correction(folder):
    from benchmarks.peers import bm4d_on_head, swin_unetr

    (subject, usual), (_, large) = head(2, 2, (96, 112, 96)), head(1.02, 2.03, (400, 400, 110))
    shipped, paper = read_model(), Generator(PRESETS["paper"])
    paper.initialise(torch.rand(1, 1, 16, 16), torch.tensor([FBB]))
    write_model(folder / "paper.safetensors", paper, shipped.domains, shipped.labels, shipped.training)
    corrector, swin = Corrector(shipped), swin_unetr()
    ours, ours_large = (seconds(lambda v=volume: corrector.correct(v, FBB), 5) for volume in (usual, large))
    swin(usual.data[:64, :64, :64])
    theirs = seconds(lambda: swin(usual.data), 1, warm=False)
    bm4d = seconds(
        lambda: bm4d_on_head(subject.short, subject.short.data - subject.noise_free.data, brain_of(subject), 1),
        1,
        warm=False,
    )
    slow = seconds(lambda: Corrector(read_model(folder / "paper.safetensors")).correct(large, FBB), 1, warm=False)
    write_simulated(usual, folder / "usual.nii.gz", "FBB", 2)
    run = np.median([cold("run", folder / "usual.nii.gz", "-o", folder / f"run{n}")[0] for n in range(3)])
    rows = [
        ("96×112×96", "SwinUNETR", ours, theirs),
        ("96×112×96", "BM4D", ours, bm4d),
        ("400×400×110", "paper preset", ours_large, slow),
        ("whole cold run", "SwinUNETR", run, theirs),
    ]
    table(
        f"Correction on {corrector.device}",
        ("ours", "against", "ours, s", "theirs, s", "ratio"),
        [(*row, row[3] / row[2]) for row in rows],
    )


def reading(folder):
    _, volume = head(2, 2, (128, 128, 100))
    series = dicom.save(dicom.classic([volume.data] * 20, volume.affine, seconds=60), folder / "series")
    ours = seconds(lambda: amyloidpet.read_scan(series))
    theirs = seconds(
        lambda: subprocess.run(
            [shutil.which("dcm2niix"), "-z", "n", "-w", "1", "-o", folder, series], capture_output=True, check=True
        )
    )
    table("2,000 DICOM files", ("ours, s", "dcm2niix, s", "ratio"), [(ours, theirs, ours / theirs)])


def calibration(folder):
    generator, scanner = read_model().generator(), Scanner(voxel_mm=3, slice_mm=3, radial_bin_mm=3, iterations=3)
    subjects = unseen_subjects(6, 1007, lambda _, recipe: replace(recipe, domain="FBP", scanner=scanner))
    objective = Objective(generator, [term_of(subject.short, subject.full, generator) for _, subject in subjects])
    rows = []
    for name, search in (
        ("gradient", lambda: objective(gradient_search(objective))),
        ("13³ grid", lambda: grid_values(objective).sum(axis=-1).min()),
    ):
        start = time.perf_counter()
        value = search()
        rows.append((name, time.perf_counter() - start, f"{value:.6f}"))
    table(
        "Calibration on 6 pairs",
        ("search", "s", "objective", "time against gradient"),
        [(*row, row[1] / rows[0][1]) for row in rows],
    )


def training(folder):
    rows = []
    subject, _ = head(1.02, 2.03, (400, 400, 110))
    widths = [
        ((n - size) // 2, (n - size + 1) // 2)
        for n, size in zip((400, 400, 110), subject.short.data.shape, strict=True)
    ]
    for name in ("short", "full"):
        write_simulated(padded(getattr(subject, name), widths), folder / f"0{name}.nii", "FBB", 2)
        shutil.copy(folder / f"0{name}.nii", folder / f"1{name}.nii")
    (folder / "m.csv").write_text(
        "subject,domain,short,full\n" + "".join(f"{n},FBB,{n}short.nii,{n}full.nii\n" for n in (0, 1))
    )
    for options in ("--steps 100 --objective wls", "--steps 50", "--preset paper --steps 4 --batch 2"):
        command = [
            sys.executable,
            "-m",
            "amyloidpet",
            "train",
            folder / "m.csv",
            "-o",
            folder / options,
            *options.split(),
        ]
        rows.append((options, subprocess.check_output(command, text=True).splitlines()[0]))
    table("Training on 400×400×110 scans", ("options", "result"), rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (correction, reading, calibration, training)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
