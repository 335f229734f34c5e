"""The commands for one PET scan."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from amyloidpet.cli import common
from amyloidpet.findings import Findings
from amyloidpet.io.atomic import check_free, staged_file, staged_folder
from amyloidpet.io.read import read_scan
from amyloidpet.io.write_image import CORRECTED_MARK, check_image_name, write_volume
from amyloidpet.options import Options
from amyloidpet.pipeline import process
from amyloidpet.progress import portion
from amyloidpet.report.save import OUTPUT_NAMES, RESULT_FILE, check_output_folder, save, write_files
from amyloidpet.report.tables import frames_line, summary_lines

SAMPLE_NAME = "short_scan.nii.gz"
scan_argument = click.argument("scan", type=common.PATH)


@click.command()
@common.together(scan_argument, common.output("The corrected image: .nii, .nii.gz or .nrrd."))
@common.together(common.reading, common.correcting, common.overwrite)
def correct(scan: Path, output: Path, overwrite: bool, **options: Any) -> int:
    """Correct a short scan."""
    check_image_name(output)
    check_free([output], overwrite=overwrite, inputs=[scan])
    with common.progress_bar() as progress:
        result = process(scan, Options(**options), quantify=False, progress=progress)
    with staged_file(output) as staged:
        write_volume(result.final, staged, description=CORRECTED_MARK)
    return _announce(result.findings)


@click.command()
@common.together(scan_argument, common.output("Folder for the results."))
@common.together(common.reading, common.measuring, common.device, common.overwrite)
def quantify(**arguments: Any) -> int:
    """Measure SUVR and Centiloid, with no correction."""
    return _into_folder(correct=False, **arguments)


@click.command()
@common.together(scan_argument, common.output("Folder for the results."))
@common.together(common.reading, common.correcting, common.measuring, common.overwrite)
def run(**arguments: Any) -> int:
    """Correct a scan, and measure it before and after."""
    return _into_folder(correct=True, **arguments)


@click.command()
@common.together(common.output("Folder for the results."), common.device, common.overwrite)
def demo(output: Path, device: str, overwrite: bool) -> int:
    """Take a simulated 2-minute scan through the whole pipeline."""
    check_output_folder(output, overwrite=overwrite, inputs=[])
    check_free([output / SAMPLE_NAME], overwrite=overwrite)
    with common.progress_bar() as progress, staged_folder(output, last=RESULT_FILE, stale=OUTPUT_NAMES) as staging:
        progress(0, "Simulating")
        resolve_name("amyloidpet_training.simulation.sample:write_sample")(staging / SAMPLE_NAME)
        result = process(staging / SAMPLE_NAME, Options(device=device), progress=portion(progress, 0.4, 0.95))
        write_files(result, staging)
    click.echo("A simulated, amyloid-positive scan; see report.pdf in the output folder.")
    return _announce(result.findings)


def _into_folder(scan: Path, output: Path, overwrite: bool, dicom: bool, correct: bool, **chosen: Any) -> int:
    options = Options(**chosen)
    check_output_folder(output, overwrite=overwrite, inputs=[scan])
    with common.progress_bar() as progress:
        progress(0, "Reading")
        source = read_scan(scan, series=options.series)
        result = process(
            source, options, correct=correct, name=scan.absolute().name, progress=portion(progress, 0, 0.9)
        )
        progress(0.9, "Writing")
        save(result, output, overwrite=overwrite, dicom_like=source if dicom else None)
    return _announce(result.findings)


def _announce(findings: Findings) -> int:
    common.warn(findings.qc.warnings)
    click.echo("\n".join([frames_line(findings), *summary_lines(findings), findings.notice]))
    if not findings.qc.passed:
        click.echo(f"amyloidpet: quality control failed. {' '.join(findings.qc.reasons)}", err=True)
    return int(not findings.qc.passed)
