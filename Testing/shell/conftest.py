import os
import sys

import pytest

from host.build import library_path


@pytest.fixture(scope="session")
def application():
    if not library_path().exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PythonQt is not built; run scripts/test.sh")
    from host import application

    return application.start()


@pytest.fixture
def scene(application, monkeypatch):
    """An empty scene. PythonQt and VTK only print what a slot or an observer raises; here that fails the test."""
    for name in ("last_value", "last_exc"):
        monkeypatch.delattr(sys, name, raising=False)
    application.mrml.Clear(False)
    yield application
    if hasattr(sys, "last_value"):
        raise sys.last_value


@pytest.fixture
def open_module(scene):
    from host.panel import HostedPanel

    drivers = []

    def open_module(name):
        drivers.append(HostedPanel(name))
        return drivers[-1]

    yield open_module
    for driver in drivers:
        driver.close()


@pytest.fixture
def panel(open_module):
    return open_module("AmyloidPETCorrection")
