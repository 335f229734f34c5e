"""`amyloidpet calibrate`."""

from pathlib import Path
from typing import Literal

import click

from amyloidpet.cli import common
from amyloidpet.correction.labels import MOST_SMOOTHING_MM, write_calibration
from amyloidpet.errors import InputError
from amyloidpet.io.atomic import check_free
from amyloidpet.io.fingerprint import files_of
from amyloidpet.network.model_file import read_model, write_model
from amyloidpet_training.data.manifest import read_manifest
from amyloidpet_training.data.pairs import each_entry, load_pair


@click.command()
@click.argument("manifest", type=common.FILE)
@common.output("The calibration, a .json file. Its plot goes beside it as .png.")
@click.option("--domain", help="Which of the manifest's domains, if it has several.")
@click.option("--name", help="[default: the domain]")
@click.option("--search", type=click.Choice(["gradient", "grid"]), default="gradient", help="grid is the paper's.")
@click.option(
    "--smooth-mm",
    type=click.FloatRange(0, MOST_SMOOTHING_MM),
    default=0.0,
    help="FWHM of a Gaussian before the network.",
)
@click.option("--minutes", type=common.POSITIVE, help="Length of the short scan cut from a multi-frame one.")
@click.option(
    "--model-output", type=common.PATH, help="Also write a copy of the model that carries the label under its name."
)
@common.together(common.model, common.device, common.overwrite)
def calibrate(
    manifest: Path,
    output: Path,
    domain: str | None,
    name: str | None,
    search: Literal["gradient", "grid"],
    smooth_mm: float,
    minutes: float | None,
    model_output: Path | None,
    model: Path | None,
    device: str,
    overwrite: bool,
) -> None:
    """Fit the label of a new tracer or scanner from 6 to 8 pairs."""
    if output.suffix.lower() != ".json":
        raise InputError(f"cannot write {output.name}; end the name in .json")
    if model_output and smooth_mm:
        raise InputError("a model's own labels carry no smoothing; leave out --model-output or --smooth-mm")
    everything, loaded = read_manifest(manifest), read_model(model)
    entries = [entry for entry in everything if not domain or entry.domain.casefold() == domain.casefold()]
    if len({entry.domain for entry in entries}) != 1:
        raise InputError(
            f"a calibration is for one domain; give --domain, one of {', '.join({e.domain: 0 for e in everything})}"
        )
    inputs = [manifest, loaded.path, *(file for entry in everything for path in entry.paths for file in files_of(path))]
    check_free(filter(None, [output, output.with_suffix(".png"), model_output]), overwrite=overwrite, inputs=inputs)

    from amyloidpet_training.calibration.fit import MOST_PAIRS, fit_label, fit_lines  # imports torch
    from amyloidpet_training.calibration.plot import plot_objective

    if len(entries) > MOST_PAIRS:
        raise InputError(
            f"{len(entries)} pairs are over the limit of {MOST_PAIRS}; 6 to 8 are enough, or use train --init"
        )
    with common.progress_bar() as progress:
        fit = fit_label(
            loaded,
            each_entry(entries, lambda entry: load_pair(entry, minutes), progress),
            name=name or entries[0].domain,
            subjects=[entry.subject for entry in entries],
            search=search,
            smooth_mm=smooth_mm,
            device=device,
            progress=progress,
        )
    plot_objective(fit, output.with_suffix(".png"))
    write_calibration(fit.calibration, output)
    if model_output:
        labels = loaded.labels | {fit.calibration.name: fit.calibration.label}
        fitted = loaded.training.get("fitted_labels", {}) | {fit.calibration.name: fit.calibration.fit}
        write_model(
            model_output, loaded.generator(), loaded.domains, labels, loaded.training | {"fitted_labels": fitted}
        )
    click.echo("\n".join(fit_lines(fit.calibration)))
