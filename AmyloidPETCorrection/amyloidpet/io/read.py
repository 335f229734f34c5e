"""One way in for every format."""

from pathlib import Path

from amyloidpet.errors import InputError, refusing
from amyloidpet.io.ecat import read_ecat
from amyloidpet.io.nifti import read_nifti
from amyloidpet.io.sidecar import with_sidecar
from amyloidpet.scan import Scan

_NIFTI_SUFFIXES = (".nii", ".nii.gz", ".hdr", ".img", ".img.gz", ".mgz")
_NRRD_SUFFIXES = (".nrrd", ".nhdr")
IMAGE_SUFFIXES = (".nii", ".nii.gz", ".hdr", ".v", *_NRRD_SUFFIXES)
"""One for each kind of file that stands for a whole scan."""


def read_scan(path: str | Path, *, series: str | None = None) -> Scan:
    """Read a NIfTI, Analyze, NRRD or ECAT 7 file with its PET sidecar, or a DICOM file or folder."""
    path = Path(path)
    scan = read_image(path, series=series)
    return scan if scan.dicom_header else with_sidecar(scan, path)


def read_image(path: Path, *, series: str | None = None) -> Scan:
    """Messages do not repeat the path: files are often named after the patient."""
    if not path.exists():
        raise InputError("the scan does not exist; check its path")
    name = path.name.lower() if path.is_file() else ""
    with refusing("the scan is damaged, cut short or in an unknown format", "export it again", hiding=path):
        # SimpleITK and pydicom are slow to import, so they load only for their own formats.
        if name.endswith(_NIFTI_SUFFIXES):
            return read_nifti(path)
        if name.endswith(".v"):
            return read_ecat(path)
        if name.endswith(_NRRD_SUFFIXES):
            from amyloidpet.io.nrrd import read_nrrd

            return read_nrrd(path)
        from amyloidpet.io.dicom.read import read_dicom

        return read_dicom(path, series)
