"""`amyloidpet asl`."""

from pathlib import Path
from typing import Any

import click

from amyloidpet.cli import common
from amyloidpet.io.atomic import check_free
from amyloidpet.io.read import read_image
from amyloidpet.io.sidecar import image_stem
from amyloidpet.perfusion.options import LABELLINGS, METHODS, ORDERS, AslOptions
from amyloidpet.perfusion.pipeline import OUTPUT_NAMES, describe_series, measure_perfusion, save_perfusion, tissue_of


@click.command()
@click.argument("series", type=common.FILE)
@common.output("Folder for the results.")
@click.option("--grey", "--gm", type=common.FILE, help="Grey matter fractions: SPM's c1, FSL's pve_1.")
@click.option("--white", "--wm", type=common.FILE, help="White matter fractions: SPM's c2, FSL's pve_2.")
@click.option("--segmentation", type=common.FILE, help="FreeSurfer's aseg, in place of the two.")
@click.option("--m0", type=common.FILE, help="[default: the series' own, or the m0scan beside it]")
@click.option("--m0-value", type=common.POSITIVE, help="One M0 for all tissue.")
@click.option("--m0-repetition", "m0_repetition_s", type=common.POSITIVE, help="M0's repetition time, in seconds.")
@click.option("--context", type=common.FILE, help="[default: the aslcontext.tsv beside the series]")
@click.option("--order", type=click.Choice(ORDERS, case_sensitive=False), help="In place of a context file.")
@click.option("--labelling", type=click.Choice(LABELLINGS, case_sensitive=False))
@click.option("--delay", "delay_s", type=common.POSITIVE, help="Post-labelling delay or inversion time, in seconds.")
@click.option("--duration", "duration_s", type=common.POSITIVE, help="Labelling duration or TI1, in seconds.")
@click.option("--efficiency", type=common.POSITIVE, help="Of labelling, background suppression included.")
@click.option("--blood-t1", "blood_t1_s", type=common.POSITIVE, help="In seconds.")
@click.option("--slice-time", "slice_time_s", type=click.FloatRange(0), help="Seconds from one 2-D slice to the next.")
@click.option("--method", type=click.Choice(METHODS), default=METHODS[0])
@click.option("--name", help="What the tables call this scan.  [default: the file's name]")
@common.overwrite
def asl(
    series: Path,
    output: Path,
    grey: Path | None,
    white: Path | None,
    segmentation: Path | None,
    m0: Path | None,
    name: str | None,
    overwrite: bool,
    **chosen: Any,
) -> None:
    """Blood flow from ASL, corrected for partial volume. Options override the BIDS sidecar."""
    options = AslOptions(**chosen)
    inputs = filter(None, [series, grey, white, segmentation, m0, chosen["context"]])
    check_free((output / file for file in OUTPUT_NAMES), overwrite=overwrite, inputs=inputs)
    with common.progress_bar() as progress:
        progress(0, "Reading")
        scan = describe_series(read_image(series), series, options, m0_path=m0)
        tissue = tissue_of(*(read_image(path).only_frame() if path else None for path in (grey, white, segmentation)))
        perfusion = measure_perfusion(scan, tissue, options, name=name or image_stem(series), progress=progress)
    save_perfusion(perfusion, output, overwrite=overwrite)
    common.warn(perfusion.record["warnings"])
    click.echo(
        f"Mean uncorrected CBF over the head: {perfusion.record['head_mean_cbf']:.1f} mL/100 g/min. Research use only."
    )
