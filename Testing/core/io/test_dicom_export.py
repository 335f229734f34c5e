import json
import os
import shutil
import subprocess

import highdicom as hd
import nibabel as nib
import numpy as np
import pydicom
import pytest

from amyloidpet import read_scan
from amyloidpet.io.write_image import write_volume
from amyloidpet.volume import Volume
from support import dicom
from support.heads import stored_as, with_left_hot_spot


def tool(name, *arguments):
    if not shutil.which(name) and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *arguments], capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("form", "axes"), [("classic", "LPS"), ("classic", "PIR"), ("enhanced", "RAS"), ("nifti", "LAS")]
)
def test_export_is_valid_and_reads_back_with_left_on_the_left(negative, cli, tmp_path, form, axes):
    head = stored_as(with_left_hot_spot(negative.short), axes)
    files = dicom.classic([head.data, head.data], head.affine)
    source, out = tmp_path / "scan.nii", tmp_path / "out"
    if form == "nifti":
        write_volume(head, source)
    else:
        source = dicom.save([dicom.enhanced(files)] if form == "enhanced" else files, tmp_path / "in")
    status, printed, errors = cli(
        "run", source, "--tracer", "FBB", "--frames", 1 if form == "nifti" else 2, "--dicom", "-o", out
    )
    assert status == 0
    assert "Secret" not in printed + errors + (out / "result.json").read_text()
    for path in (out / "dicom/pet/0020.dcm", out / "dicom/regions.dcm", out / "dicom/measurements.dcm"):
        assert "Error" not in tool("dciodvfy", path)

    corrected = read_scan(out / "corrected.nii.gz").frame(0).canonical()
    tool("dcm2niix", "-o", tmp_path, "-f", "back", out / "dicom/pet")
    converted = nib.load(tmp_path / "back.nii")
    for back in (
        Volume(converted.get_fdata(), converted.affine).canonical(),
        read_scan(out / "dicom").frame(0).canonical(),
    ):
        assert back.same_grid(corrected)
        np.testing.assert_allclose(back.data, corrected.data, atol=1e-4 * corrected.data.max())

    image = pydicom.dcmread(out / "dicom/pet/0020.dcm")
    assert image.ImageType[0] == "DERIVED"
    assert "research use only" in image.SeriesDescription
    if form == "classic":
        for keyword in ("StudyInstanceUID", "FrameOfReferenceUID", "PatientName", "PatientID", "SeriesTime"):
            assert image[keyword].value == files[0][keyword].value
        for name in ("regions.dcm", "measurements.dcm"):
            derived = pydicom.dcmread(out / "dicom" / name)
            assert (derived.SpecificCharacterSet, derived.PatientName) == ("ISO_IR 192", "Müller^Secret")
        assert read_scan(out / "dicom").metadata.injection_s == -95 * 60

    segmentation = hd.seg.segread(out / "dicom/regions.dcm")
    left = segmentation.get_volume(
        segment_numbers=segmentation.get_segment_numbers(segment_label="left frontal"), combine_segments=True
    )
    assert left.map_indices_to_reference(np.argwhere(left.array))[:, 0].mean() > 15  # DICOM's x runs to the left
    report = hd.sr.srread(out / "dicom/measurements.dcm").content
    groups = {group.tracking_identifier: group for group in report.get_volumetric_roi_measurement_groups()}
    regions = json.loads((out / "result.json").read_text())["corrected"]["regions"]
    assert groups["left frontal"].get_measurements()[-1].value == pytest.approx(regions["left frontal"], abs=1e-5)
    assert regions["left frontal"] > 1.1 * regions["right frontal"]

    status, _, errors = cli("correct", out / "dicom", "-o", tmp_path / "twice.nii")
    assert (status, "already corrected" in errors) == (2, True)
