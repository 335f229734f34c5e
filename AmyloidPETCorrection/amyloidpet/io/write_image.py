"""Writing a volume as NIfTI or NRRD."""

from pathlib import Path

import nibabel as nib
import numpy as np

from amyloidpet.errors import InputError
from amyloidpet.volume import Volume

CORRECTED_MARK = "AmyloidPETCorrection corrected; research use only"
"""Goes in the header of every corrected scan, so that none is corrected twice."""

_SUFFIXES = (".nii", ".nii.gz", ".nrrd")


def check_image_name(path: Path) -> None:
    if not path.name.lower().endswith(_SUFFIXES):
        raise InputError(f"cannot write {path.name}; end the name in {', '.join(_SUFFIXES)}")


def write_volume(volume: Volume, path: Path, *, description: str = "") -> None:
    check_image_name(path)
    if path.suffix.lower() == ".nrrd":
        from amyloidpet.io.nrrd import write_nrrd  # SimpleITK is slow to import

        write_nrrd(volume, path, description)
        return
    image = nib.Nifti1Image(volume.data, volume.affine, dtype=volume.data.dtype)
    image.set_sform(volume.affine, "scanner")
    image.set_qform(volume.affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = np.bytes_(description)
    image.to_filename(path)
