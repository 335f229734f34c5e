"""`amyloidpet simulate`."""

import os
from pathlib import Path

import click

from amyloidpet.cli import common
from amyloidpet.errors import InputError
from amyloidpet.frames import parse_numbers
from amyloidpet_training.simulation.anatomy import find_anatomies
from amyloidpet_training.simulation.cohort import MANIFEST, SHORT_MINUTES, Cohort, write_cohort
from amyloidpet_training.simulation.domains import DOMAINS, TRAINING_DOMAINS


@click.command()
@common.output("A new or empty folder.")
@click.option("-n", "--subjects", type=click.IntRange(1, 100_000), default=12)
@click.option(
    "--anatomy",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of whole-head FreeSurfer label maps.  [default: the built-in template]",
)
@click.option("--maps", help="Which of the folder's maps to use, in name order, like 1-14.")
@click.option("--domains", default=",".join(TRAINING_DOMAINS), help=f"Taken in turn, from {', '.join(DOMAINS)}.")
@click.option("--minutes", type=click.FloatRange(*SHORT_MINUTES), help="Length of the short scan.  [default: varied]")
@click.option("--voxel-mm", type=click.FloatRange(1, 4), help="In-plane voxel size.  [default: varied]")
@click.option("--validation-share", type=click.FloatRange(0, 1), default=0.1)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option(
    "--workers", type=click.IntRange(1), default=min(os.cpu_count() or 1, 8), show_default="the cores, up to 8"
)
def simulate(
    output: Path,
    subjects: int,
    anatomy: Path | None,
    maps: str | None,
    domains: str,
    minutes: float | None,
    voxel_mm: float | None,
    validation_share: float,
    seed: int,
    workers: int,
) -> None:
    """Simulate short and 20-minute scans, with their manifest."""
    names = [name.strip().upper() for name in domains.split(",")]
    if unknown := [name for name in names if name not in DOMAINS]:
        raise InputError(f"unknown domain '{unknown[0]}'; use {', '.join(DOMAINS)}")
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError("the output folder is not empty; choose a new one")
    anatomies = find_anatomies(anatomy)
    if maps:
        anatomies = [anatomies[index] for index in parse_numbers(maps, len(anatomies), "maps")]
    cohort = Cohort(subjects, anatomies, names, minutes, voxel_mm, validation_share, seed)
    with common.progress_bar() as progress:
        write_cohort(cohort, output, workers=min(workers, subjects), progress=progress)
    click.echo(f"{subjects} simulated subjects; see {MANIFEST}.")
