"""The `amyloidpet` command: its sub-commands, loaded only when used, and its exit statuses."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

import click

from amyloidpet.errors import InputError, RunError, one_line
from amyloidpet.version import VERSION

FAILED, REFUSED, INTERRUPTED = 1, 2, 130
_COMMANDS = {
    "demo": "amyloidpet.cli.scan",
    "correct": "amyloidpet.cli.scan",
    "quantify": "amyloidpet.cli.scan",
    "run": "amyloidpet.cli.scan",
    "info": "amyloidpet.cli.info",
    "batch": "amyloidpet.cli.batch",
    "level1": "amyloidpet_training.cli.level1",
    "simulate": "amyloidpet_training.cli.simulate",
    "train": "amyloidpet_training.cli.train",
    "calibrate": "amyloidpet_training.cli.calibrate",
    "evaluate": "amyloidpet_training.cli.evaluate",
    "asl": "amyloidpet.cli.asl",
    "rank": "amyloidpet.cli.rank",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"{_COMMANDS[cmd_name]}:{cmd_name}") if cmd_name in _COMMANDS else None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(VERSION, prog_name="amyloidpet")
def amyloidpet() -> None:
    """Short-scan amyloid PET correction, SUVR and Centiloid. Research use only.

    Exit status: 0 done, perhaps with warnings; 1 a scan failed or failed quality control; 2 input refused.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # spares most of a second that Python would spend sweeping torch's objects on exit
    for library in ("nibabel.global", "pydicom"):  # their remarks on odd headers can quote the patient's details
        logging.getLogger(library).disabled = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not stop a run
    try:
        return int(amyloidpet.main(arguments, "amyloidpet", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return REFUSED
    except click.ClickException as error:
        return _stop(f"{' '.join(error.format_message().split())} See --help.", REFUSED)
    except InputError as error:
        return _stop(one_line(error), REFUSED)
    except RunError as error:
        return _stop(one_line(error), FAILED)
    except OSError as error:
        return _stop(f"{error.strerror or one_line(error)}; no half-written output was kept", FAILED)
    except MemoryError:
        return _stop("out of memory; crop the scan or use a larger machine", FAILED)
    except click.Abort:
        return _stop("interrupted", INTERRUPTED)


def _stop(message: str, status: int) -> int:
    click.echo(f"amyloidpet: {message}", err=True)
    return status
