"""Short-scan amyloid PET correction, SUVR and Centiloid.

    result = amyloidpet.run("scan.nii.gz", tracer="FBP")
    result.findings.corrected.centiloid
    amyloidpet.save(result, "out")

The names load on first use, so that importing the package costs nothing and needs nothing installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from amyloidpet.errors import InputError, RunError
from amyloidpet.version import VERSION as __version__

if TYPE_CHECKING:
    from amyloidpet.api import Metadata, Result, Scan, Volume, correct, quantify, read_scan, run, save

__all__ = [
    "InputError",
    "Metadata",
    "Result",
    "RunError",
    "Scan",
    "Volume",
    "__version__",
    "correct",
    "quantify",
    "read_scan",
    "run",
    "save",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'amyloidpet' has no attribute '{name}'")
    return getattr(import_module("amyloidpet.api"), name)
