"""Started by torchrun: trains briefly with each objective, and saves what each rank ends with."""

import sys
from dataclasses import replace
from pathlib import Path

from safetensors.torch import save_file

from amyloidpet.network.architecture import PRESETS
from amyloidpet_training.data.manifest import assign_splits, read_manifest
from amyloidpet_training.trainer.ranks import joined_ranks
from amyloidpet_training.trainer.run import Job, train
from amyloidpet_training.trainer.settings import PRESET_SETTINGS

manifest, folder = map(Path, sys.argv[1:])
with joined_ranks("cpu") as ranks:
    # The discriminators' batch norm is per rank on a CPU, so the run to compare leaves the adversarial loss out.
    for name, weight in (("full", 1.0), ("deterministic", 0.0)):
        settings = replace(
            PRESET_SETTINGS["default"], steps=4, batch=4, patch=24, optimiser="adam", adversarial_weight=weight
        )
        job = Job(folder / f"{name}-of-{ranks.count}", architecture=replace(PRESETS["default"], widths=(8, 8, 8)))
        system = train(assign_splits(read_manifest(manifest)), settings, job, ranks).system
        save_file(system.networks.state_dict(), folder / f"{name}-{ranks.rank}-of-{ranks.count}.safetensors")
