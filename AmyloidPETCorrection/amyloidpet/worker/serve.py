"""The worker's loop. It stays warm, with torch and the atlas loaded, until its input closes."""

import json
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from amyloidpet.errors import InputError, RunError, SeveralSeriesError, one_line
from amyloidpet.worker.protocol import REPLY, REQUEST, Message, read_message, report_progress, write_message

_TASKS = {
    "warm_up": "amyloidpet.worker.pet_tasks",
    "open_scan": "amyloidpet.worker.pet_tasks",
    "describe_node": "amyloidpet.worker.pet_tasks",
    "process_scan": "amyloidpet.worker.pet_tasks",
    "export": "amyloidpet.worker.pet_tasks",
    "open_series": "amyloidpet.worker.asl_tasks",
    "process_series": "amyloidpet.worker.asl_tasks",
    "make_sample": "amyloidpet_training.worker_tasks",
    "calibrate": "amyloidpet_training.worker_tasks",
}


def serve() -> int:
    for line in sys.stdin:
        folder = Path(json.loads(line))
        with suppress(FileNotFoundError):  # the job was cancelled
            write_message(folder, REPLY, _reply(folder))  # by now the request's files are unmapped, and can be removed
    return 0


def _reply(folder: Path) -> Message:
    if (request := read_message(folder, REQUEST)) is None:
        raise FileNotFoundError(folder)
    task = request.content["task"]
    try:
        return resolve_name(f"{_TASKS[task]}:{task}")(request, partial(report_progress, folder))
    except (InputError, RunError) as error:
        choices = error.choices if isinstance(error, SeveralSeriesError) else None
        return Message({"error": one_line(error), "is_refusal": isinstance(error, InputError), "choices": choices}, {})
    except Exception as error:
        return Message({"error": f"{type(error).__name__}: {one_line(error)}", "is_refusal": False}, {})
