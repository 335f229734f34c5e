"""`amyloidpet evaluate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from amyloidpet.cli import common
from amyloidpet.correction.labels import presmoothed
from amyloidpet.errors import InputError
from amyloidpet.io.atomic import check_free, staged_folder
from amyloidpet.io.tables import write_table
from amyloidpet.network.model_file import read_model
from amyloidpet.pipeline import corrector_for
from amyloidpet_training.data.manifest import SPLITS, read_manifest
from amyloidpet_training.data.pairs import load_pair
from amyloidpet_training.evaluation.compare import OUTPUT_NAMES, Score, label_for, score_pair, write_evaluation
from amyloidpet_training.evaluation.reading_study import KEY, READERS_FOLDER, ReadingSet, score_readers

READERS = "readers.csv"


@click.command()
@click.argument("table", metavar="MANIFEST_OR_READING_KEY", type=common.FILE)
@common.output("Folder for the results.")
@click.option("--split", "splits", type=click.Choice(SPLITS), multiple=True, help="[default: all but train]")
@click.option("--minutes", type=common.POSITIVE, help="Length of the short scan cut from a multi-frame one.")
@click.option("--no-suvr", is_flag=True, help="Image quality only.")
@click.option("--suvr-threshold", type=common.POSITIVE, help="Judge status by composite SUVR, not by Centiloid band.")
@click.option("--reading-study", is_flag=True, help="Also export blinded, shuffled cases and their key.")
@click.option("--answers", type=common.FILE, multiple=True, help="Score a filled-in answers table against the key.")
@common.together(common.correcting, common.overwrite)
def evaluate(
    table: Path,
    output: Path,
    splits: tuple[str, ...],
    minutes: float | None,
    no_suvr: bool,
    suvr_threshold: float | None,
    reading_study: bool,
    answers: tuple[Path, ...],
    label: str | None,
    model: Path | None,
    device: str,
    overwrite: bool,
) -> int:
    """Compare corrected with full scans, or score a reading study."""
    if answers:
        check_free([output / READERS], overwrite=overwrite, inputs=[table, *answers])
        readers = score_readers(table, answers)
        write_table(output / READERS, readers)
        _print(readers)
        return 0
    entries = [entry for entry in read_manifest(table) if (entry.split in splits if splits else entry.split != "train")]
    if not entries:
        raise InputError("the manifest has no rows in the splits asked for; see --split")
    check_free((output / name for name in OUTPUT_NAMES), overwrite=overwrite, inputs=[table])
    if reading_study and any((output / name).exists() for name in (KEY, READERS_FOLDER)):
        raise InputError("the output folder holds a reading study, whose key cannot be made again; choose another")
    loaded = read_model(model)
    labels = {entry: label_for(loaded, entry, label) for entry in entries}
    corrector = corrector_for(loaded, device)
    scores: list[Score] = []
    with common.progress_bar() as progress, staged_folder(output, stale=OUTPUT_NAMES) as staging:
        cases = ReadingSet(entries, staging) if reading_study else None
        for entry, chosen in labels.items():
            progress(len(scores) / len(entries), "Evaluating")
            pair = load_pair(entry, minutes)
            corrected = corrector.correct(presmoothed(pair.short, chosen.smooth_mm), chosen.label).volume
            scores.append(score_pair(entry, pair, corrected, with_suvr=not no_suvr))
            if cases:
                cases.add(entry, corrected, pair.full)
        _print(write_evaluation(scores, staging, suvr_threshold))
    failed = [s.entry.line for s in scores if any(found.composite_suvr is None for found in s.measured.values())]
    if failed:
        common.warn([f"Lines {', '.join(map(str, failed))} failed quality control and are left out of the agreement."])
    return int(bool(failed))


def _print(rows: Sequence[Mapping[str, object]]) -> None:
    lines = [
        list(rows[0]),
        *([f"{v:.4f}" if isinstance(v, float) else "" if v is None else str(v) for v in row.values()] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(text.ljust(width) for text, width in zip(line, widths, strict=True)).rstrip())
