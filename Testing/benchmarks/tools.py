"""What the benchmarks share. Run each from the Testing folder, as `python -m benchmarks.NAME`."""

import os
import statistics
import sys
import time
from pathlib import Path

from amyloidpet_training.simulation.anatomy import find_anatomies


def data_folder():
    if "AMYLOIDPET_TEST_DATA" not in os.environ:
        sys.exit("Set AMYLOIDPET_TEST_DATA to the folder of public data that docs/development.md lists.")
    return Path(os.environ["AMYLOIDPET_TEST_DATA"])


def anatomies():
    """The last two are never used in training or to choose a checkpoint."""
    return find_anatomies(data_folder() / "anatomy")


def seconds(work, repeats=3, *, warm=True):
    """The median time."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def table(title, columns, rows):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(
            f"| {' | '.join(str(cell) if isinstance(cell, str | int) else f'{cell:.4g}' for cell in row)} |", flush=True
        )
