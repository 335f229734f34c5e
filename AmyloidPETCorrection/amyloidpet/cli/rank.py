"""`amyloidpet rank fit | predict | demo`."""

from dataclasses import asdict, replace
from pathlib import Path
from pkgutil import resolve_name

import click

from amyloidpet.cli import common
from amyloidpet.errors import InputError
from amyloidpet.io.atomic import check_free, staged_folder
from amyloidpet.io.tables import write_table
from amyloidpet.ranking.ranker import fit_ranker, read_ranker, write_ranker
from amyloidpet.ranking.table import MMSE_CUTS, patients_of, read_cases
from amyloidpet.ranking.validation import Patients, cross_validate

RANKER, WEIGHTS, DEMO_TABLE = "ranker.json", "weights.png", "simulated_cohort.csv"
_FOLDS = 5
tables_argument = click.argument("tables", type=common.FILE, nargs=-1, required=True)


@click.group()
def rank() -> None:
    """Rank dementia severity from regional CBF, SUVR or both."""


@rank.command()
@common.together(tables_argument, common.output("Folder for the ranker and its plot."))
@click.option("--severity", help="The column.  [default: severity, cdr or mmse]")
@click.option("--features", multiple=True, help="Columns, like 'cbf_*'.  [default: cbf_* and suvr_*, or all numeric]")
@click.option(
    "--mmse-cut", type=click.IntRange(1, 30), multiple=True, default=MMSE_CUTS, help="A grade's lowest score."
)
@click.option("--folds", type=click.IntRange(2, 20), default=_FOLDS)
@common.overwrite
def fit(
    tables: tuple[Path, ...],
    output: Path,
    severity: str | None,
    features: tuple[str, ...],
    mmse_cut: tuple[int, ...],
    folds: int,
    overwrite: bool,
) -> None:
    """Fit and cross-validate a ranker. Several tables are joined by scan or subject."""
    check_free([output / RANKER, output / WEIGHTS], overwrite=overwrite, inputs=tables)
    patients, left_out = patients_of(read_cases(tables), severity, features, sorted(set(mmse_cut)))
    common.warn([f"{left_out} scan(s) lack the severity or a feature and were left out."] * bool(left_out))
    with staged_folder(output, last=RANKER) as staging:
        _fit_into(staging, patients, folds, f"{len(patients.grades)} scans of {len(set(patients.subjects))} subjects")


@rank.command()
@click.argument("ranker_file", metavar="RANKER", type=common.FILE)
@common.together(tables_argument, common.output("The CSV to write."), common.overwrite)
def predict(ranker_file: Path, tables: tuple[Path, ...], output: Path, overwrite: bool) -> int:
    """Give each patient a score, a place in the ranker's cohort and a grade."""
    check_free([output], overwrite=overwrite, inputs=[ranker_file, *tables])
    ranker = read_ranker(ranker_file)
    rows, faults = [], []
    for case in read_cases(tables):
        row: dict[str, object] = {"scan": case.name, "score": None, "percentile": None, "grade": None, "message": ""}
        try:
            row |= asdict(ranker.judge({name: case.number(name) for name in ranker.features}))
        except InputError as error:
            faults.append(error)
            row["message"] = str(error)
        rows.append(row | {"notice": f"Research use only. Fitted on {ranker.trained_on}."})
    if len(faults) == len(rows):
        raise faults[0]
    write_table(output, rows)
    click.echo(f"{len(rows) - len(faults)} of {len(rows)} ranked. {rows[0]['notice']}")
    return int(bool(faults))


@rank.command()
@common.together(common.output("Folder for the cohort, the ranker and its plot."), common.overwrite)
def demo(output: Path, overwrite: bool) -> None:
    """Fit a ranker to a simulated cohort. It says nothing about real patients."""
    check_free([output / name for name in (RANKER, WEIGHTS, DEMO_TABLE)], overwrite=overwrite)
    with staged_folder(output, last=RANKER) as staging:
        write_table(staging / DEMO_TABLE, resolve_name("amyloidpet_training.simulation.asl:cohort_rows")(120))
        patients, _ = patients_of(read_cases([staging / DEMO_TABLE]))
        _fit_into(staging, patients, _FOLDS, "a simulated cohort; not for real patients")


def _fit_into(folder: Path, patients: Patients, folds: int, trained_on: str) -> None:
    from amyloidpet.ranking.plot import plot_weights  # matplotlib is slow to import, and predict needs none

    figures = cross_validate(patients, folds)
    ranker = fit_ranker(patients.features, patients.grades, patients.feature_names, patients.grade_names)
    ranker = replace(ranker, trained_on=trained_on, validation=figures | {"folds": folds})
    write_ranker(ranker, folder / RANKER)
    plot_weights(ranker, folder / WEIGHTS)
    click.echo(f"Fitted {len(ranker.features)} features on {trained_on}.")
    click.echo(
        f"{folds}-fold by subject: NDCG {figures['ndcg']:.3f} (chance {figures['chance_ndcg']:.3f}),"
        f" Kendall's tau {figures['kendall_tau']:.3f}, grade accuracy {figures['grade_accuracy']:.3f}"
    )
