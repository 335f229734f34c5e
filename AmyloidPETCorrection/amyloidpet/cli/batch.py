"""`amyloidpet batch`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from amyloidpet.cli import common
from amyloidpet.cohort.discover import Job, discover
from amyloidpet.cohort.ledger import TABLE, Ledger
from amyloidpet.cohort.run import is_pending, run_cohort
from amyloidpet.cohort.shard import find_shard
from amyloidpet.errors import InputError
from amyloidpet.network.model_file import read_model
from amyloidpet.options import Options
from amyloidpet.pipeline import corrector_for
from amyloidpet.tracers import choose_tracer


@click.command()
@click.argument("source", metavar="FOLDER_OR_MANIFEST", type=common.PATH)
@common.together(common.output("Folder for the results."), common.reading, common.correcting, common.measuring)
@click.option("--no-correction", is_flag=True, help="Only quantify.")
@click.option("--dry-run", is_flag=True, help="List the scans and what would be done, and write nothing.")
@click.option("--shard", help="Do only this share, like 2/8.  [default: from torchrun or the Slurm array]")
def batch(
    source: Path, output: Path, dicom: bool, no_correction: bool, dry_run: bool, shard: str | None, **chosen: Any
) -> int:
    """Run a cohort. Give the same command again to resume."""
    options, share = Options(**chosen), find_shard(shard)
    if options.tracer:
        choose_tracer(options.tracer, "")
    if output.resolve() == source.resolve():
        raise InputError("the output folder is the input folder; choose another, which may lie inside it")
    if not (no_correction or dry_run):
        options = replace(options, device=_own_device(options.device))
        corrector_for(read_model(chosen["model"]), options.device)  # a bad model or device would fail every scan
    jobs = discover(source, options)
    ledger = Ledger(output, correct=not no_correction, dicom=dicom)
    if dry_run:
        ledger.check_folder(jobs)
        for job in jobs:
            click.echo(f"{job.name}\t{job.options.tracer or 'tracer from metadata'}\t{_plan(job, ledger)}")
        return 0
    with common.progress_bar(shown=share.index == 0) as progress:
        counts = run_cohort(jobs, ledger, share, progress)
    if counts is None and share.count > 1:
        # Exiting with 1 here would make torchrun stop the ranks that are still at work.
        click.echo(f"Share {share.index + 1} of {share.count} is done; the last to finish writes {TABLE}.")
        return 0
    if counts is None:
        click.echo("amyloidpet: a scan changed while the batch ran; give the same command again", err=True)
        return 1
    click.echo(f"{len(jobs)} scans: {', '.join(f'{count} {status}' for status, count in counts.items())}. See {TABLE}.")
    return int(counts["done"] < len(jobs))


def _plan(job: Job, ledger: Ledger) -> str:
    if job.fault or not job.source.exists():
        return f"will be refused: {job.fault or 'the scan does not exist'}"
    return "to do" if is_pending(ledger, job) else "already done"


def _own_device(asked: str) -> str:
    """Under torchrun each rank takes its own GPU."""
    if asked not in ("auto", "cuda") or "LOCAL_RANK" not in os.environ:
        return asked
    from amyloidpet.correction.device import accelerators

    gpus = [name for name in accelerators() if name.startswith("cuda")]
    return gpus[int(os.environ["LOCAL_RANK"]) % len(gpus)] if gpus else asked
