"""NRRD, through SimpleITK."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from amyloidpet.errors import InputError
from amyloidpet.io.write_image import CORRECTED_MARK
from amyloidpet.scan import Metadata, Scan, check_size
from amyloidpet.volume import LPS_TO_RAS, Volume

_DESCRIPTION = "description"


def read_nrrd(path: Path) -> Scan:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    size = reader.GetSize()
    check_size(size[:3], int(np.prod(size[3:])) * reader.GetNumberOfComponents())
    if not reader.HasMetaDataKey("NRRD_space") and len(size) == 3:
        raise InputError("the NRRD header has no patient space, so left and right are unknown; export it again")
    data = sitk.GetArrayFromImage(reader.Execute()).astype(np.float32, copy=False)
    # Frames come as a fourth axis, or as each voxel's components (Slicer's sequences).
    frames = data.T.reshape(-1, *size) if len(size) == 3 else np.moveaxis(data.T, -1, 0)
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(reader.GetDirection(), (len(size), -1))[:3, :3] * reader.GetSpacing()[:3]
    affine[:3, 3] = reader.GetOrigin()[:3]
    is_marked = reader.HasMetaDataKey(_DESCRIPTION) and CORRECTED_MARK in reader.GetMetaData(_DESCRIPTION)
    detached = path.suffix.lower() == ".nhdr"
    files = sorted(p for p in path.parent.iterdir() if p.name.startswith(f"{path.stem}.raw")) if detached else []
    return Scan(frames, LPS_TO_RAS @ affine, Metadata(already_corrected=is_marked), (path, *files))


def write_nrrd(volume: Volume, path: Path, description: str) -> None:
    affine = LPS_TO_RAS @ volume.affine
    image = sitk.GetImageFromArray(volume.data.T)
    image.SetSpacing(volume.spacing_mm.tolist())
    image.SetDirection((affine[:3, :3] / volume.spacing_mm).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    if description:
        image.SetMetaData(_DESCRIPTION, description)
    sitk.WriteImage(image, str(path), imageIO="NrrdImageIO", useCompression=True, compressionLevel=1)
