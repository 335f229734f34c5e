import contextlib
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import amyloidpet
from amyloidpet.cli.main import main
from amyloidpet_training.simulation.subject import simulate_subject, write_simulated
from amyloidpet_training.simulation.uptake import Disease
from support.heads import QUICK

# With a CUDA build of torch, making an optimiser loads Triton, which crashes if Mesa has rendered in this process.
with contextlib.suppress(ImportError):
    import triton  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if "AMYLOIDPET_TEST_DATA" not in os.environ:
        pytest.skip("AMYLOIDPET_TEST_DATA does not name the folder of public scans")
    return Path(os.environ["AMYLOIDPET_TEST_DATA"])


@pytest.fixture(scope="session")
def subject():
    """Amyloid-positive, on the template head."""
    return simulate_subject(replace(QUICK, disease=Disease("positive", load=0.6)), np.random.default_rng(101))


@pytest.fixture(scope="session")
def negative():
    return simulate_subject(QUICK, np.random.default_rng(102))


@pytest.fixture(scope="session")
def scan_file(subject, tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "short.nii.gz"
    write_simulated(subject.short, path, "FBB", 2)
    return path


@pytest.fixture(scope="session")
def result(scan_file):
    return amyloidpet.run(scan_file)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run
