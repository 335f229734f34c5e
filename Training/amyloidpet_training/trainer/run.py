"""A training run in a folder: data, the loop, checkpoints, curves and the exported model."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, default_collate
from torch.utils.tensorboard import SummaryWriter

from amyloidpet.errors import InputError
from amyloidpet.io.atomic import check_free
from amyloidpet.io.tables import write_table
from amyloidpet.network.architecture import PRESETS, Architecture
from amyloidpet.network.model_file import Model, one_hot_labels, read_model, write_model
from amyloidpet.progress import Progress, silent
from amyloidpet.version import VERSION
from amyloidpet_training.data.manifest import Entry
from amyloidpet_training.data.samples import Samples
from amyloidpet_training.data.store import StoredPair, prepare
from amyloidpet_training.trainer.checkpoint import Position, load_checkpoint, read_position, save_checkpoint
from amyloidpet_training.trainer.cyclegan import WeightedCycleGAN
from amyloidpet_training.trainer.ranks import Ranks
from amyloidpet_training.trainer.settings import Settings
from amyloidpet_training.trainer.start import starting_generator
from amyloidpet_training.trainer.validation import Validation

MODEL, LAST, BEST, SPLITS = "model.safetensors", "last.checkpoint", "best.checkpoint", "splits.csv"
_STATISTICS_SAMPLES = 32
_LOG_EVERY = 20


@dataclass(frozen=True)
class Job:
    """Where and how a run is carried out. Only `start_from`, `architecture` and `planes` bear on what it learns."""

    folder: Path
    resume: bool = False
    start_from: Model | None = None
    architecture: Architecture | None = None  # in place of the preset's
    planes: tuple[str, ...] = ()  # in place of the architecture's
    cache: Path | None = None
    checkpoint_every: int = 500
    mixed_precision: bool = False
    loader_workers: int = 0
    trained_on: str = ""
    manifest: Path | None = None  # which the run's own table of splits must not replace


@dataclass(frozen=True)
class Outcome:
    system: WeightedCycleGAN
    best_error: float | None
    starting_error: float | None  # of the model that was fine-tuned; on the writing rank only
    slices_per_second: float
    loader_share: float  # of the time in training steps


def train(entries: Sequence[Entry], settings: Settings, job: Job, ranks: Ranks, progress: Progress = silent) -> Outcome:
    if settings.batch % ranks.count:
        raise InputError(f"a batch of {settings.batch} cannot be shared by {ranks.count} ranks; change --batch")
    architecture = job.start_from.architecture if job.start_from else job.architecture or PRESETS[settings.preset]
    architecture = replace(architecture, planes=job.planes or architecture.planes)
    if job.resume and (job.folder / MODEL).exists():  # it keeps what it began with, whatever the preset has become
        architecture = read_model(job.folder / MODEL).architecture
    pairs = ranks.from_writer(lambda: _prepare_folder(entries, settings, job, architecture, progress))
    training, held_out = ([pair for pair in pairs if pair.split == split] for split in ("train", "internal"))
    domains = tuple(dict.fromkeys(pair.domain for pair in training))
    architecture = replace(architecture, label_size=len(domains))
    labels = (
        one_hot_labels(domains) if settings.labelled else dict.fromkeys(domains, (1 / len(domains),) * len(domains))
    )
    samples = Samples(training, labels, settings, architecture)
    validation = Validation(held_out, labels, settings, architecture)
    steps = settings.steps or max(round(settings.epochs * samples.slices / settings.batch), 1)

    system = WeightedCycleGAN(
        architecture,
        settings,
        ranks,
        default_collate([samples[number] for number in range(_STATISTICS_SAMPLES if settings.patch else 2)]),
        start_from=starting_generator(job.start_from, domains) if job.start_from else None,
        mixed_precision=job.mixed_precision,
    )
    starting_error = None
    if job.start_from and ranks.is_writer:
        starting_error, _ = validation.score(system.generators.to_full, ranks.device)
    position = _position(job, settings, pairs)
    if position.step:
        load_checkpoint(job.folder / LAST, system)
    share = settings.batch // ranks.count
    firsts = range(position.step * settings.batch + ranks.rank * share, steps * settings.batch, settings.batch)
    batches = (list(range(first, first + share)) for first in firsts)
    loader = DataLoader(
        samples, batch_sampler=batches, num_workers=job.loader_workers, pin_memory=ranks.device.type == "cuda"
    )

    def checkpoint(curves: SummaryWriter) -> None:
        error, picture = validation.score(system.generators.to_full, ranks.device)
        curves.add_scalar("validation/error_left", error, position.step)
        curves.add_image("validation/short_corrected_full", picture, position.step, dataformats="HW")
        curves.flush()
        if not np.isfinite(error):
            return  # the next step stops every rank, and the earlier checkpoints stand
        if position.best_error is None or error < position.best_error:
            position.best_error = error
            save_checkpoint(job.folder / BEST, system, position)
            record = _training_record(job, settings, training, position)
            write_model(job.folder / MODEL, system.generators.to_full, domains, labels, record)
        save_checkpoint(job.folder / LAST, system, position)

    loading = stepping = 0.0
    with ExitStack() as stack:
        curves = None
        if ranks.is_writer:
            curves = stack.enter_context(SummaryWriter(str(job.folder / "tensorboard"), purge_step=position.step + 1))
        asked = time.perf_counter()
        for batch in loader:
            received = time.perf_counter()
            position.step += 1
            losses = system.step(batch.to(ranks.device), position.step / steps)
            loading, stepping = loading + received - asked, stepping + time.perf_counter() - received
            if curves:
                progress(position.step / steps, "Training")
                if position.step % _LOG_EVERY == 1:
                    for name, value in losses.items():
                        curves.add_scalar(f"loss/{name}", value, position.step)
                if position.step % job.checkpoint_every == 0 or position.step == steps:
                    checkpoint(curves)
            asked = time.perf_counter()
    seconds = max(loading + stepping, 1e-9)
    return Outcome(
        system, position.best_error, starting_error, len(firsts) * settings.batch / seconds, loading / seconds
    )


def supports_mixed_precision(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware there."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _prepare_folder(
    entries: Sequence[Entry], settings: Settings, job: Job, architecture: Architecture, progress: Progress
) -> list[StoredPair]:
    if not (job.resume and (job.folder / LAST).exists()) and any((job.folder / n).exists() for n in (MODEL, LAST)):
        stopped_early = job.resume and (job.folder / BEST).exists()  # between a run's first two checkpoint files
        if not stopped_early:
            raise InputError("the output folder holds an earlier run; add --resume to go on with it, or choose another")
    check_free([job.folder / SPLITS], overwrite=True, inputs=filter(None, [job.manifest]))
    used = [entry for entry in entries if entry.split in ("train", "internal")]
    trained = {entry.domain for entry in used if entry.split == "train"}
    if not trained or all(entry.split == "train" for entry in used):
        raise InputError(
            "training needs subjects in both the train and the internal split; add some, or empty the column"
        )
    if strangers := {entry.domain for entry in used} - trained:
        raise InputError(f"the domain {strangers.pop()} has no training subject; add one, or make its split external")
    if settings.target == "noise-free" and not all(entry.noise_free for entry in used):
        raise InputError(
            "--target noise-free needs a noise_free file in every row, as simulate writes; use --target full"
        )
    cache = job.cache or job.folder / "prepared"
    pairs = prepare(used, cache, head_crop=architecture.head_crop, minutes=settings.minutes, progress=progress)
    _position(job, settings, pairs)  # refuses a changed run before its split is written over
    write_table(job.folder / SPLITS, (entry.as_row() for entry in entries))
    return pairs


def _position(job: Job, settings: Settings, pairs: Sequence[StoredPair]) -> Position:
    data = hashlib.sha256(
        repr([(p.domain, p.split, p.shape, np.round(p.roughness, 4).tolist()) for p in pairs]).encode()
    )
    run = asdict(settings) | {"data": data.hexdigest(), "init": job.start_from.sha256 if job.start_from else None}
    if not (job.folder / LAST).exists():
        return Position(json.loads(json.dumps(run)))
    position = read_position(job.folder / LAST)
    if changed := [name for name, value in run.items() if position.run.get(name) != value]:
        raise InputError(f"the run was started with another {', '.join(changed)}; resume it with the same command")
    return position


def _training_record(job: Job, settings: Settings, pairs: Sequence[StoredPair], position: Position) -> dict[str, Any]:
    counts = Counter(pair.domain for pair in pairs)
    kind = "simulated scans" if all(pair.has_noise_free for pair in pairs) else "scans"
    trained_on = job.trained_on or f"{len(pairs)} {kind} ({', '.join(counts)})"
    if job.start_from and job.start_from.trained_on != trained_on:
        trained_on += f", starting from a model trained on {job.start_from.trained_on}"
    inputs = slice(None) if settings.target == "noise-free" else slice(-1)
    roughness = [value for pair in pairs for value in pair.roughness[inputs]]
    return {
        "trained_on": trained_on,
        "software": VERSION,
        "settings": asdict(settings),
        "scans": counts,
        "step": position.step,
        "validation_error_left": position.best_error,
        "roughness_range": [min(roughness), max(roughness)],
        "started_from": job.start_from.training if job.start_from else None,
    }
