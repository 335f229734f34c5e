"""What is missing from Slicer's Python, found without importing it; and installing it, with the user's consent."""

import os
import tempfile
from importlib import metadata
from pathlib import Path
from unittest.mock import patch

from packaging.requirements import Requirement

from amyloidpet.errors import RunError
from AmyloidPETCorrectionLib.child import RESOURCES

TORCH = Requirement("torch>=2.2")
BUNDLED = (
    *("numpy", "scipy", "SimpleITK", "vtk", "pillow", "pydicom", "highdicom", "dicomweb-client"),
    *("packaging", "pyparsing", "python-dateutil", "requests", "charset-normalizer"),
)
"""Slicer's own, which no installation may change."""


def missing_packages() -> list[Requirement]:
    lines = (RESOURCES / "requirements.txt").read_text(encoding="utf-8").splitlines()
    wanted = [Requirement(line) for line in lines if line.strip() and not line.startswith("#")]
    return [requirement for requirement in wanted if not is_installed(requirement)]


def is_installed(requirement: Requirement) -> bool:
    version = _version(requirement.name)
    return version is not None and requirement.specifier.contains(version, prereleases=True)


def install(*, replace_torch: bool = False) -> None:
    """Slicer and its PyTorch extension each ask before they download anything."""
    import slicer.packaging
    from slicer.i18n import tr as _

    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "constraints.txt")
        pins.write_text("".join(f"{name}=={version}\n" for name in BUNDLED if (version := _version(name))))
        slicer.packaging.pip_ensure(missing_packages(), constraints=pins, requester="AmyloidPETCorrection")
        if is_installed(TORCH) and not replace_torch:
            return
        try:
            from PyTorchUtils import PyTorchUtilsLogic
        except ImportError:
            raise RunError(
                _("install the PyTorch extension with the Extensions Manager, then restart Slicer")
            ) from None
        if _version(TORCH.name):
            if not slicer.util.confirmOkCancelDisplay(
                _("The installed PyTorch does not work. Remove it and install it again?")
            ):
                return
            PyTorchUtilsLogic().uninstallTorch()
        with patch.dict(os.environ, PIP_CONSTRAINT=pins.as_uri()):  # installTorch takes no constraints of its own
            PyTorchUtilsLogic().installTorch(askConfirmation=True, torchVersionRequirement=str(TORCH.specifier))


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
