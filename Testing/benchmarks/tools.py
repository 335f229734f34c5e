"""What the benchmarks share. Run each from the Testing folder, as `python -m benchmarks.NAME`."""

import os
import statistics
import subprocess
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


def measured(*arguments, allowed="0"):
    """Seconds, the largest process's peak megabytes, and the output of Python with these arguments."""
    # Through a small process, as a child's peak starts from its parent's size.
    meter = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); status = subprocess.call(sys.argv[1:]);"
        "print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    )
    command = [sys.executable, "-c", meter, sys.executable, *map(str, arguments)]
    *output, status, time_s, peak_mb = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.split()
    assert status in allowed, arguments
    return float(time_s), int(peak_mb), output


def cold(*arguments):
    """Seconds and peak megabytes of an `amyloidpet` command."""
    return measured("-m", "amyloidpet", *arguments)[:2]


def table(title, columns, rows):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(
            f"| {' | '.join(str(cell) if isinstance(cell, str | int) else f'{cell:.4g}' for cell in row)} |", flush=True
        )
