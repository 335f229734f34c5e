"""Options and output that several commands share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click
from tqdm import tqdm

from amyloidpet.options import REFERENCES
from amyloidpet.progress import Progress

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
POSITIVE = click.FloatRange(0, min_open=True)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def output(what: str) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=PATH, required=True, help=what)


overwrite = click.option("--overwrite", is_flag=True, help="Replace earlier outputs.")
device = click.option("--device", default="auto", help="auto, cpu, cuda, cuda:N or mps.")
model = click.option("--model", type=FILE, help="A model file in place of the shipped one.")
label = click.option("--label", help="A label like 0.2,0.7,0.1, one of the model's by name, or a calibration file.")
reading = together(
    click.option("--tracer", help="FBB, FMM, FPN, FBP, PiB or NAV4694.  [default: from the metadata]"),
    click.option("--frames", help="Like 1 or 1-2, counting from one.  [default: the tracer's window]"),
    click.option("--minutes", type=POSITIVE, help="Use only this much, from the first chosen frame on."),
    click.option("--series", help="DICOM series number or UID, where there are several."),
)
correcting = together(label, model, device)
measuring = together(
    click.option("--reference", type=click.Choice(REFERENCES, case_sensitive=False), default=REFERENCES[0]),
    click.option("--centiloid-calibration", type=FILE, help="A calibration written by level1."),
    click.option("--dicom", is_flag=True, help="Also write a PET series, SEG and SR."),
)


@contextmanager
def progress_bar(*, shown: bool = True) -> Iterator[Progress]:
    """A bar on a terminal; nothing in a log or a pipe."""
    shape = "{desc:<24}{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, bar_format=shape, leave=False, disable=None if shown else True) as bar:

        def progress(fraction: float, step: str) -> None:
            if fraction < bar.n:
                bar.reset()
            bar.set_description_str(step, refresh=False)
            bar.update(min(fraction, 1 - 1e-9) - bar.n)

        yield progress


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
