"""`amyloidpet train`."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from amyloidpet.cli import common
from amyloidpet.network.architecture import PLANE_AXES
from amyloidpet.network.model_file import read_model
from amyloidpet_training.data.manifest import assign_splits, read_manifest
from amyloidpet_training.trainer.settings import PRESET_SETTINGS

_COUNT, _WEIGHT = click.IntRange(1), click.FloatRange(0)
_learning = common.together(
    click.option("--objective", type=click.Choice(["cyclegan", "wls"]), help="[default: cyclegan, or --init's]"),
    click.option("--target", type=click.Choice(["full", "noise-free"]), help="noise-free needs simulated scans."),
    click.option("--epochs", type=common.POSITIVE, help="Passes over the training slices."),
    click.option("--steps", type=_COUNT, help="In place of --epochs."),
    click.option("--batch", type=_COUNT, help="Over all ranks together."),
    click.option("--patch", type=click.IntRange(0, 1024), help="Side of the training squares; 0 for whole slices."),
    click.option("--optimiser", type=click.Choice(["adam", "muon"])),
    click.option("--rate", type=common.POSITIVE, help="Learning rate."),
    click.option("--adversarial-weight", type=_WEIGHT),
    click.option("--cycle-weight", type=_WEIGHT),
    click.option("--wls-weight", type=_WEIGHT),
    click.option("--domain-weights/--no-domain-weights", default=None),
    click.option("--labelled/--unlabelled", default=None, help="Unlabelled gives every domain the same c."),
    click.option("--minutes", type=common.POSITIVE, help="Length of the short scans cut from multi-frame ones."),
    click.option("--seed", type=click.IntRange(0)),
)


@click.command()
@click.argument("manifest", type=common.FILE)
@common.output("Folder for the run.")
@click.option(
    "--preset",
    type=click.Choice(list(PRESET_SETTINGS)),
    default="default",
    help="The network, and the defaults of the options below.",
)
@_learning
@click.option("--init", help="Fine-tune: `shipped`, or a model file.")
@click.option(
    "--plane",
    "planes",
    type=click.Choice(list(PLANE_AXES)),
    multiple=True,
    help="Slices to train and correct on; repeat it to average both.  [default: the preset's, or --init's]",
)
@click.option("--resume", is_flag=True, help="Go on from the folder's last checkpoint, if it has one.")
@click.option("--temporal-from", type=click.DateTime(["%Y-%m-%d"]), help="Hold out subjects scanned from this day on.")
@click.option("--external-domain", multiple=True, help="Hold out this domain's subjects.")
@click.option("--checkpoint-every", type=_COUNT, default=500, help="Steps between validations and checkpoints.")
@click.option("--precision", type=click.Choice(["auto", "single", "mixed"]), default="auto", help="Mixed is bfloat16.")
@click.option("--loader-workers", type=click.IntRange(0), help="[default: 4 with a GPU, else 0]")
@click.option("--cache", type=common.PATH, help="Folder for the prepared scans.  [default: inside the run's]")
@click.option("--trained-on", default="", help="What results will say the model was trained on.")
@common.device
def train(
    manifest: Path,
    output: Path,
    preset: str,
    init: str | None,
    planes: tuple[str, ...],
    resume: bool,
    temporal_from: datetime | None,
    external_domain: tuple[str, ...],
    checkpoint_every: int,
    precision: str,
    loader_workers: int | None,
    cache: Path | None,
    trained_on: str,
    device: str,
    **learning: Any,
) -> None:
    """Train a model, on one device or under torchrun."""
    first_day = temporal_from.date() if temporal_from else None
    entries = assign_splits(read_manifest(manifest), temporal_from=first_day, external_domains=external_domain)
    start_from = read_model(None if init in ("shipped", "default") else Path(init)) if init else None
    if start_from and not learning["objective"]:  # another objective would first undo what the model has learnt
        learning["objective"] = start_from.training.get("settings", {}).get("objective")
    settings = replace(PRESET_SETTINGS[preset], **{key: value for key, value in learning.items() if value is not None})

    from amyloidpet_training.trainer import run  # after the quick refusals, as it imports torch
    from amyloidpet_training.trainer.ranks import joined_ranks

    with joined_ranks(device) as ranks, common.progress_bar(shown=ranks.is_writer) as progress:
        job = run.Job(
            output,
            resume=resume,
            start_from=start_from,
            planes=tuple(sorted(set(planes))),
            cache=cache,
            checkpoint_every=checkpoint_every,
            mixed_precision=precision == "mixed"
            or (precision == "auto" and run.supports_mixed_precision(ranks.device)),
            loader_workers=4 * (ranks.device.type == "cuda") if loader_workers is None else loader_workers,
            trained_on=trained_on,
            manifest=manifest,
        )
        outcome = run.train(entries, settings, job, ranks, progress)
    if ranks.is_writer:
        click.echo(
            f"{outcome.slices_per_second:.1f} slices a second; loading took {outcome.loader_share:.1%} of the time."
        )
        click.echo(f"{run.MODEL} leaves {outcome.best_error:.3f} of the short scans' error on internal validation.")
        if outcome.starting_error is not None:
            click.echo(f"The model that it started from leaves {outcome.starting_error:.3f}.")
