"""NIfTI, Analyze and FreeSurfer's MGZ, through nibabel."""

from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.openers import ImageOpener

from amyloidpet.errors import InputError
from amyloidpet.io.write_image import CORRECTED_MARK
from amyloidpet.scan import Metadata, Scan, check_size

_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_ANALYZE_WARNING = "Analyze files do not record left and right; the usual radiological order is assumed."


def read_nifti(path: Path) -> Scan:
    image = nib.load(path, mmap=False)
    shape, beyond = tuple(map(int, image.shape[:3])), [int(size) for size in image.shape[3:] if size != 1]
    if len(beyond) > 1 or image.get_data_dtype().kind not in "iuf":
        raise InputError("the image holds colours, vectors or more than four dimensions; give a 3-D or 4-D scan")
    check_size(shape, beyond[0] if beyond else 1)
    affine = image.affine.copy()
    is_nifti = isinstance(image.header, nib.Nifti1Header)
    if is_nifti:
        _check_orientation(image.header)
        affine[:3] *= _MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)

    with ImageOpener(image.file_map["image"].filename) as file:
        proxy = image.dataobj
        stored = (proxy.shape, proxy.dtype, proxy.offset, proxy.slope, proxy.inter)
        data = np.asarray(nib.arrayproxy.ArrayProxy(file, stored, mmap=False), np.float32)
        file.read(2**16)  # gzip checks its checksum only on reaching the end
    metadata = Metadata(
        already_corrected=CORRECTED_MARK.encode() in image.header.binaryblock,
        warnings=(_ANALYZE_WARNING,) if isinstance(image, nib.AnalyzeImage) and not is_nifti else (),
    )
    files = tuple(Path(holder.filename) for holder in image.file_map.values() if Path(holder.filename).exists())
    return Scan(np.moveaxis(data.reshape((*shape, -1), order="F"), -1, 0), affine, metadata, files)


def _check_orientation(header: nib.Nifti1Header) -> None:
    forms = [form for form, code in (header.get_sform(coded=True), header.get_qform(coded=True)) if code]
    if not forms:
        raise InputError(
            "the NIfTI header has no orientation, so neither its voxel size nor left and right can be trusted;"
            " convert the scan again from its source"
        )
    if np.linalg.det(forms[0]) * np.linalg.det(forms[-1]) < 0:
        raise InputError("the NIfTI header's sform and qform disagree on left and right; mend one of them")
