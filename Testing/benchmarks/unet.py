"""The shipped model against MONAI's U-Net: `python -m benchmarks.unet MANIFEST CACHE MINUTES`.

Give it the model card's manifest, and the time that the card's training command takes on this machine.
"""

import itertools
import sys
from dataclasses import replace
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from amyloidpet.network.architecture import PRESETS
from amyloidpet.network.generator import middle_slice
from amyloidpet.network.model_file import one_hot_labels
from amyloidpet_training.data.manifest import read_manifest
from amyloidpet_training.data.samples import Samples
from amyloidpet_training.data.store import prepare
from amyloidpet_training.simulation.domains import TRAINING_DOMAINS
from amyloidpet_training.trainer import losses
from amyloidpet_training.trainer.run import supports_mixed_precision
from amyloidpet_training.trainer.settings import PRESET_SETTINGS
from benchmarks.image_quality import SUBJECTS, compare
from benchmarks.peers import UNet
from benchmarks.subjects import corrected, unseen_subjects


def loss_of(estimate, batch):
    short, full = middle_slice(batch.short), middle_slice(batch.full)
    return losses.weighted_least_squares(estimate, full, batch.weight * losses.noise_weight(short, full))


def trained_unet(manifest, cache, minutes):
    settings, unet = replace(PRESET_SETTINGS["default"], target="noise-free"), UNet(PRESETS["default"])
    pairs = [pair for pair in prepare(read_manifest(manifest), cache, head_crop=True) if pair.split == "train"]
    samples = Samples(pairs, one_hot_labels(TRAINING_DOMAINS), settings, unet.architecture)
    batches = DataLoader(samples, settings.batch, sampler=itertools.count())
    unet.train(batches, loss_of, 60 * minutes, supports_mixed_precision(torch.device("cpu")))
    return unet


if __name__ == "__main__":
    unet = trained_unet(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
    methods = {
        "ours": lambda recipe, subject: corrected(subject.short, recipe),
        "MONAI U-Net": lambda recipe, subject: unet.correct(subject.short),
    }
    compare(f"The U-Net trained for {sys.argv[3]} minutes", unseen_subjects(SUBJECTS, 1001), methods)
