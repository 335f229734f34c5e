"""A job is a private folder, whose path is one line on the worker's input. It needs only numpy.

The folder holds request.json and the request's arrays. The worker appends progress to a file there, writes its own
arrays, and ends with reply.json. Removing the folder cancels the job. Files rather than pipes, because Python threads
starve inside Slicer and a pipe cannot be polled alike on every system.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

REQUEST, REPLY, PROGRESS = "request", "reply", "progress.txt"


@dataclass(frozen=True, eq=False)
class Message:
    content: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def write_message(folder: Path, name: str, message: Message) -> None:
    axes = {}
    for number, (key, array) in enumerate(message.arrays.items()):
        order = np.argsort([-abs(stride) for stride in array.strides])  # as it lies in memory, which needs no copy
        np.save(folder / f"{name}-{number}.npy", np.ascontiguousarray(array.transpose(order)), allow_pickle=False)
        axes[key] = np.argsort(order).tolist()
    text = json.dumps({"content": message.content, "arrays": axes}, default=str)
    (folder / f"{name}.partial").write_text(text, encoding="utf-8")
    (folder / f"{name}.partial").replace(folder / f"{name}.json")


def read_message(folder: Path, name: str) -> Message | None:
    """A request's arrays are mapped. A reply's are read, as they outlive the folder."""
    if not (folder / f"{name}.json").exists():
        return None
    record = json.loads((folder / f"{name}.json").read_bytes())
    return Message(
        record["content"],
        {
            key: np.asarray(np.load(folder / f"{name}-{n}.npy", mmap_mode="c" if name == REQUEST else None)).transpose(
                axes
            )
            for n, (key, axes) in enumerate(record["arrays"].items())
        },
    )


def report_progress(folder: Path, fraction: float, step: str) -> None:
    with (folder / PROGRESS).open("a", encoding="utf-8") as file:
        file.write(f"{fraction:.3f} {step}\n")


def latest_progress(folder: Path) -> tuple[float, str] | None:
    whole_lines = (
        (folder / PROGRESS).read_text(encoding="utf-8").split("\n")[:-1] if (folder / PROGRESS).exists() else []
    )
    if not whole_lines:
        return None
    fraction, _, step = whole_lines[-1].partition(" ")
    return float(fraction), step
