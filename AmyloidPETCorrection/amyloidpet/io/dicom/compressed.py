"""Compressed pixels, through the GDCM inside SimpleITK.

pydicom would need python-gdcm for lossless JPEG. Installed in Slicer, that clashes with the application's own GDCM
and crashes it on exit.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import SimpleITK as sitk
from pydicom import dcmread, uid

from amyloidpet.volume import Array

_PIXEL_TAGS = (
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PhotometricInterpretation"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
)


def decompressed(path: str) -> Array:
    """The stored values. ITK is shown the pixels alone, as it would apply the first frame's slope to them all."""
    bare = dcmread(path, force=True, specific_tags=list(_PIXEL_TAGS))
    bare.SOPClassUID, bare.SOPInstanceUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage, uid.generate_uid()
    bare.PhotometricInterpretation = "MONOCHROME2"  # or ITK inverts the values
    with TemporaryDirectory() as folder:
        bare.save_as(Path(folder, "pixels.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(Path(folder, "pixels.dcm")), imageIO="GDCMImageIO"))
