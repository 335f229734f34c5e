"""`amyloidpet info`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from amyloidpet.cli import common
from amyloidpet.describe import describe
from amyloidpet.io.read import read_scan
from amyloidpet.network.model_file import read_model
from amyloidpet.options import Options


@click.command()
@click.argument("scan", type=common.PATH)
@common.reading
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def info(scan: Path, as_json: bool, **options: Any) -> None:
    """Show what was understood of a scan, or of a model file."""
    if scan.suffix.lower() == ".safetensors":
        facts = {key: value for key, value in asdict(read_model(scan)).items() if key != "path"}
    else:
        facts = describe(read_scan(scan, series=options["series"]), Options(**options))
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    for key, value in facts.items():
        click.echo(f"{key.replace('_', ' '):<25}{_in_words(value)}")


def _in_words(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_in_words, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "not stated" if value in (None, "") else f"{value:g}" if isinstance(value, float) else str(value)
