"""`amyloidpet level1`."""

from pathlib import Path

import click

from amyloidpet.cli import common
from amyloidpet.cohort.discover import discover
from amyloidpet.cohort.ledger import Ledger
from amyloidpet.cohort.run import run_cohort
from amyloidpet.cohort.shard import Shard
from amyloidpet.errors import InputError, RunError
from amyloidpet.findings import Findings
from amyloidpet.io.atomic import check_free, staged_folder
from amyloidpet.io.sidecar import read_json
from amyloidpet.io.tables import write_table
from amyloidpet.options import Options
from amyloidpet.quantification import level1 as standard
from amyloidpet.report.save import RESULT_FILE
from amyloidpet.tracers import choose_tracer
from amyloidpet.version import VERSION
from amyloidpet_training.evaluation.level1 import match_published
from amyloidpet_training.evaluation.plots import plot_agreement
from amyloidpet_training.evaluation.statistics import agreement

CALIBRATION, TABLE, PLOT = "centiloid_calibration.json", "level1.csv", "level1.png"


@click.command()
@click.argument("scans", metavar="FOLDER_OR_MANIFEST", type=common.PATH)
@click.argument("published", type=common.FILE)
@click.option("--tracer", default="PiB")
@common.together(common.output("Folder for the results."), common.overwrite)
def level1(scans: Path, published: Path, tracer: str, output: Path, overwrite: bool) -> int:
    """Check Centiloid against GAAIN's published values, and store a calibration.

    PUBLISHED is a CSV with a subject (or sub_id) and a suvr_wc column.
    """
    chosen = choose_tracer(tracer, "")
    if not chosen.centiloid_line:
        raise InputError(f"no Centiloid equation is known for {chosen.code}; use another tracer's data")
    check_free((output / name for name in (CALIBRATION, TABLE, PLOT)), overwrite=overwrite, inputs=[published, scans])
    cases = match_published(published, discover(scans, Options(tracer=tracer)), chosen)
    with common.progress_bar() as progress:
        run_cohort(
            [case.job for case in cases], Ledger(output / "scans", correct=False, dicom=False), Shard(), progress
        )
    files = {case: path for case in cases if (path := output / "scans" / case.job.folder / RESULT_FILE).exists()}
    ours = {
        case: suvr for case, path in files.items() if (suvr := Findings.from_json(read_json(path)).final.centiloid_suvr)
    }
    slope, intercept = chosen.centiloid_line
    suvrs = list(ours.values()), [case.suvr for case in ours]
    centiloids = [slope * suvr + intercept for suvr in suvrs[0]], [slope * suvr + intercept for suvr in suvrs[1]]
    on_suvr, on_centiloid = agreement(*suvrs), agreement(*centiloids)
    if len(ours) < standard.LEAST_SCANS or not (on_suvr and on_centiloid):
        raise RunError(f"only {len(ours)} of {len(cases)} scans could be measured; see scans/results.csv")

    is_usable = on_suvr.r_squared > standard.LEAST_R_SQUARED and on_suvr.slope > 0
    with staged_folder(output, stale=[CALIBRATION]) as staging:
        write_table(
            staging / TABLE, ({"subject": c.subject, "published_suvr": c.suvr, "suvr": ours.get(c)} for c in cases)
        )
        plot_agreement({"Centiloid": {chosen.code: centiloids}}, staging / PLOT, measured="ours", reference="published")
        if is_usable:
            line = on_suvr.slope, on_suvr.intercept, on_suvr.r_squared
            calibration = standard.CentiloidCalibration(*line, len(ours), chosen.code, VERSION)
            standard.write_centiloid_calibration(calibration, staging / CALIBRATION)
    is_met = standard.meets_level1(on_centiloid.slope, on_centiloid.intercept, on_centiloid.r_squared)
    click.echo(
        f"{len(ours)} of {len(cases)} scans: slope {on_centiloid.slope:.3f}, intercept {on_centiloid.intercept:z.2f},"
        f" R2 {on_centiloid.r_squared:.4f}. Level 1 is {'met' if is_met else 'not met'} without calibration."
    )
    click.echo(f"Give {CALIBRATION} to --centiloid-calibration." if is_usable else "The fit is too poor to store.")
    return int(not is_met or len(ours) < len(cases))
