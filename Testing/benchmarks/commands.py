"""Time and peak memory of every command and interface, at usual size and ten times that.

`python -m benchmarks.commands [PART ...]`, on an idle machine.
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import amyloidpet
from amyloidpet.io.read import read_image
from amyloidpet.io.tables import write_table
from amyloidpet_training.simulation.asl import cohort_rows
from amyloidpet_training.simulation.scanner import Scanner
from amyloidpet_training.simulation.subject import write_simulated
from benchmarks.subjects import head, unseen_subjects
from benchmarks.tools import cold, measured, seconds, table
from support.asl import SIDECAR, write_study
from support.heads import write_frames


def one_scan(folder, factor):
    _, volume = head(2, 2, (96, 112, 96)) if factor == 1 else head(1.02, 2.03, (400, 400, 110))
    scan, size = folder / "scan.nii.gz", "×".join(map(str, volume.data.shape))
    write_simulated(volume, scan, "FBB", 2)
    yield "info", size, *cold("info", scan)
    for command in ("correct", "quantify", "run", "run --dicom"):
        yield command, size, *cold(*command.split(), scan, "-o", folder / f"{command}.nii.gz")
    yield "headless run", size, *measured("-m", "benchmarks.interfaces", "headless", scan)[:2]
    for interface in ("python", "console", "panel"):
        _, peak_mb, output = measured("-m", "benchmarks.interfaces", interface, scan)
        yield f"{interface}, warm", size, float(output[-1]), peak_mb


def cohort(folder, factor):
    scanner, rows = Scanner(voxel_mm=2.6, slice_mm=2.6, iterations=2), []
    (folder / "scans").mkdir()
    for number, (_, subject) in enumerate(unseen_subjects(5, 1006, lambda _, r: replace(r, scanner=scanner))):
        write_simulated(subject.short, folder / f"{number}.nii.gz", "FBB", 2)
        suvr = amyloidpet.quantify(subject.full, tracer="FBB").findings.original.centiloid_suvr
        for copy in range(2 * factor):
            rows.append({"subject": f"s{number}x{copy}", "suvr_wc": suvr})
            for ending in ("nii.gz", "json"):
                os.link(folder / f"{number}.{ending}", folder / f"scans/s{number}x{copy}.{ending}")
    write_table(folder / "published.csv", rows)
    size = f"{len(rows)} scans"

    def each_alone():
        for number in range(5):
            amyloidpet.save(amyloidpet.run(folder / f"{number}.nii.gz"), folder / "alone", overwrite=True)

    if factor == 1:
        print(f"One of the batch's scans alone, warm, takes {seconds(each_alone, 1) / 5:.2f} s.")
    yield "batch", size, *cold("batch", folder / "scans", "-o", folder / "batch")
    level1 = ("level1", folder / "scans", folder / "published.csv", "--tracer", "FBB", "-o", folder / "level1")
    yield "level1", size, *measured("-m", "amyloidpet", *level1, allowed="01")[:2]


def training(folder, factor):
    size, manifest = f"{2 * factor} subjects", folder / "sim/manifest.csv"
    options = ["--domains", "FBB", "--voxel-mm", 2.6, "--validation-share", 0.5]
    yield "simulate", size, *cold("simulate", "-n", 2 * factor, *options, "-o", folder / "sim")
    yield "train, 20 steps", size, *cold("train", manifest, "--steps", 20, "-o", folder / "run")
    yield "calibrate", size, *cold("calibrate", manifest, "-o", folder / "label.json")
    yield "evaluate", size, *cold("evaluate", manifest, "--split", "train", "--split", "internal", "-o", folder / "e")


def perfusion(folder, factor):
    series = read_image(write_study(folder))
    pairs = [*series.frames[1:]] * 3 * factor
    path = write_frames(folder / "long_asl.nii.gz", [series.frames[0], *pairs], series.affine, **SIDECAR)
    (folder / "long_aslcontext.tsv").write_text("volume_type\nm0scan\n" + "label\ncontrol\n" * (len(pairs) // 2))
    size = f"{len(pairs)} volumes"
    yield "asl", size, *cold("asl", path, "--segmentation", folder / "aseg.nii.gz", "-o", folder / "asl")
    patients = enumerate(cohort_rows(60) * 6 * factor)
    write_table(folder / "patients.csv", (row | {"subject": f"p{number}"} for number, row in patients))
    size = f"{360 * factor} patients"
    yield "rank fit", size, *cold("rank", "fit", folder / "patients.csv", "-o", folder / "ranker")
    predict = ("rank", "predict", folder / "ranker/ranker.json", folder / "patients.csv", "-o", folder / "grades.csv")
    yield "rank predict", size, *cold(*predict)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (one_scan, cohort, training, perfusion)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
            both = zip(list(parts[name](Path(usual), 1)), list(parts[name](Path(large), 10)), strict=True)
            table(name, ("", "usual", "s", "MB", "large", "s", "MB"), [(*a, *b[1:]) for a, b in both])
