"""Ours against MONAI's U-Net, each trained for the same time: `python -m benchmarks.unet MANIFEST CACHE STEPS`."""

import itertools
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from torch.utils.data import DataLoader

import amyloidpet
from amyloidpet.network.architecture import PRESETS
from amyloidpet.network.generator import middle_slice
from amyloidpet.network.model_file import one_hot_labels
from amyloidpet_training.data.manifest import read_manifest
from amyloidpet_training.data.samples import Samples
from amyloidpet_training.data.store import prepare
from amyloidpet_training.simulation.domains import TRAINING_DOMAINS
from amyloidpet_training.trainer import losses
from amyloidpet_training.trainer.ranks import Ranks
from amyloidpet_training.trainer.run import MODEL, Job, supports_mixed_precision, train
from amyloidpet_training.trainer.settings import PRESET_SETTINGS
from benchmarks.image_quality import SUBJECTS, compare
from benchmarks.peers import UNet
from benchmarks.subjects import unseen_subjects


def loss_of(estimate, batch):
    short, full = middle_slice(batch.short), middle_slice(batch.full)
    return losses.weighted_least_squares(estimate, full, batch.weight * losses.noise_weight(short, full))


if __name__ == "__main__":
    entries, cache, cpu = read_manifest(Path(sys.argv[1])), Path(sys.argv[2]), torch.device("cpu")
    settings = replace(PRESET_SETTINGS["default"], objective="wls", target="noise-free", steps=int(sys.argv[3]))
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder), cache=cache, checkpoint_every=10**6, mixed_precision=supports_mixed_precision(cpu))
        seconds = settings.steps * settings.batch / train(entries, settings, job, Ranks(0, 1, cpu)).slices_per_second
        pairs = [pair for pair in prepare(entries, cache, head_crop=True) if pair.split == "train"]
        unet = UNet(PRESETS["default"])
        samples = Samples(pairs, one_hot_labels(TRAINING_DOMAINS), settings, unet.architecture)
        unet.train(
            DataLoader(samples, settings.batch, sampler=itertools.count()), loss_of, seconds, job.mixed_precision
        )

        def ours(recipe, subject):
            label = recipe.domain if recipe.domain in TRAINING_DOMAINS else "FBB"
            return amyloidpet.correct(
                subject.short, tracer=recipe.domain, label=label, model=job.folder / MODEL
            ).corrected

        methods = {"ours": ours, "MONAI U-Net": lambda recipe, subject: unet.correct(subject.short)}
        compare(f"Each trained for {seconds:.0f} s", unseen_subjects(SUBJECTS, 1001), methods)
