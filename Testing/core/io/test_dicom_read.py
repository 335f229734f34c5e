from datetime import datetime

import gdcm
import numpy as np
import pytest
from pydicom import uid

import amyloidpet
from amyloidpet import InputError, read_scan
from amyloidpet.frames import choose_frames, combine_frames
from amyloidpet.io.read import read_image
from amyloidpet.tracers import TRACERS
from support import dicom

FOUR_FRAMES = np.arange(1, 4 * 5 * 6 * 3 + 1).reshape(4, 5, 6, 3)
ONES = (1, 1, 1)


def read(files, folder, **options):
    return read_scan(dicom.save(files, folder), **options)


def test_each_slice_has_its_own_slope(tmp_path):
    scan = read(dicom.classic(np.full((1, 4, 4, 3), 9), slopes=(1, 0.5, 0.05)), tmp_path)
    np.testing.assert_allclose(scan.frames[0, 0, 0], (9, 4.5, 0.45), rtol=1e-6)


def test_tiny_slopes_give_the_same_suvr(subject, result, tmp_path):
    dicom.save(dicom.classic([subject.short.data * 1e-8], subject.short.affine), tmp_path / "Größe 1" / "脑")
    found = amyloidpet.run(tmp_path).findings
    assert found.corrected.composite_suvr == pytest.approx(result.findings.corrected.composite_suvr, rel=1e-3)


@pytest.mark.parametrize("form", ["backwards", "enhanced", "one acquisition time", "across midnight"])
def test_four_frames_of_three_slices(tmp_path, form):
    start = datetime(2026, 3, 1, 23, 52) if form == "across midnight" else dicom.START
    files = dicom.classic(FOUR_FRAMES, slopes=ONES, start=start)
    for file in files:
        file.InstanceNumber = 99 - file.InstanceNumber
        if form == "one acquisition time":
            file.AcquisitionTime = file.SeriesTime
    scan = read([dicom.enhanced(files)] if form == "enhanced" else files, tmp_path)
    np.testing.assert_array_equal(scan.frames, FOUR_FRAMES)
    np.testing.assert_allclose(scan.affine, np.diag([-2, -3, 4, 1]))
    assert (scan.metadata.frame_starts_s, scan.metadata.injection_s) == ((0, 300, 600, 900), -5400)


def test_six_positions_with_two_reference_times_are_one_volume(tmp_path):
    files = dicom.classic(np.ones((1, 4, 4, 6)))
    for file in files[3:]:
        file.FrameReferenceTime = 450_000
    assert read(files, tmp_path).frames.shape == (1, 4, 4, 6)


@pytest.mark.parametrize(
    "tags", [{"RadiopharmaceuticalStartTime": "233000"}, {"RadiopharmaceuticalStartDateTime": "19000101233000.00+0100"}]
)
def test_injection_before_midnight(tmp_path, tags):
    drug = [dicom.item(**tags)]
    files = dicom.classic(
        FOUR_FRAMES[:1], start=datetime(2026, 3, 2, 1, 0), RadiopharmaceuticalInformationSequence=drug
    )
    assert choose_frames(read(files, tmp_path), TRACERS["FBB"]).after_injection_minutes == (90, 95)


def test_decay_is_corrected_once(subject, tmp_path):
    head = subject.noise_free
    decay = 2 ** (-np.array([150, 450, 750]) / 6586.2)
    cases = {
        "admin": dicom.classic(
            [head.data] * 3, head.affine, uptake_minutes=50, DecayCorrection="ADMIN", DecayFactor=1.37
        ),
        "start": dicom.classic([head.data] * 3, head.affine, SeriesTime="111000"),
        "none": dicom.classic([head.data * share for share in decay], head.affine, DecayCorrection="NONE"),
    }
    for name, files in cases.items():
        combined, _ = combine_frames(read(files, tmp_path / name), (0, 1, 2))
        assert combined.data.sum() == pytest.approx(head.data.sum(), rel=2e-4), name


@pytest.mark.parametrize(
    "syntax",
    [
        "JPEGLosslessProcess14_1",
        "JPEGLSLossless",
        "JPEG2000Lossless",
        "RLELossless",
        "ImplicitVRLittleEndian",
        "ExplicitVRBigEndian",
    ],
)
def test_transfer_syntaxes(tmp_path, syntax):
    frames = np.random.default_rng(0).integers(-300, 3000, (1, 40, 48, 3))
    for path in dicom.save(dicom.classic(frames, slopes=(1, 2, 3)), tmp_path).iterdir():
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
        reader.SetFileName(str(path))
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(str(path))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
    np.testing.assert_array_equal(read_scan(tmp_path).frames, frames * (1, 2, 3))


def test_a_compressed_multi_frame_file_keeps_each_frames_slope(tmp_path):
    frames = np.random.default_rng(0).integers(-300, 3000, (2, 40, 48, 3))
    file = dicom.enhanced(dicom.classic(frames, slopes=(1, 2, 3)))
    file.compress(uid.RLELossless, encoding_plugin="pydicom")
    np.testing.assert_array_equal(read([file], tmp_path).frames, frames * (1, 2, 3))


def test_the_only_attenuation_corrected_pet_is_taken(tmp_path):
    dicom.save(dicom.classic(FOUR_FRAMES[:1], Modality="CT", SeriesNumber=1), tmp_path / "a")
    dicom.save(dicom.classic(FOUR_FRAMES[1:2], CorrectedImage=["DECY"], SeriesNumber=2), tmp_path / "a")
    (tmp_path / "notes.txt").write_text("not DICOM")
    np.testing.assert_array_equal(read(dicom.classic(FOUR_FRAMES[2:3], slopes=ONES), tmp_path).frames, FOUR_FRAMES[2:3])
    dicom.save(dicom.classic(FOUR_FRAMES[3:], slopes=ONES, SeriesNumber=4), tmp_path / "b")
    with pytest.raises(InputError, match=r"--series.*3 \(PT, 3 files\)") as refusal:
        read_scan(tmp_path)
    assert "Secret" not in str(refusal.value)
    np.testing.assert_array_equal(read_scan(tmp_path, series="4").frames, FOUR_FRAMES[3:])


def copy_of(file):
    twin = dicom.item(**{element.keyword: element.value for element in file} | {"SOPInstanceUID": uid.generate_uid()})
    twin.file_meta = file.file_meta
    return twin


@pytest.mark.parametrize(
    ("damage", "tags", "cause"),
    [
        (lambda files: files[:2] + files[3:6], {}, "missing"),
        (lambda files: files[:-1], {}, "missing"),
        (lambda files: files[:5], {"NumberOfSlices": 6}, "missing"),
        (lambda files: [*files, copy_of(files[2])], {}, "duplicate"),
        (lambda files: files[:6] + [copy_of(file) for file in files[:6]], {}, "duplicate"),
        (lambda files: files[:1], {}, "2-D"),
        (list, {"Modality": "MR"}, "not PET"),
        (list, {"CorrectedImage": ["DECY", "NORM"]}, "not attenuation-corrected"),
        (list, {"ImagePositionPatient": None}, "no position"),
    ],
)
def test_faulty_series_are_refused(tmp_path, damage, tags, cause):
    dicom.save(damage(dicom.classic(np.ones((2, 4, 4, 6)), **tags)), tmp_path)
    with pytest.raises(InputError, match=cause):
        amyloidpet.quantify(tmp_path)


@pytest.mark.parametrize("kept", [300, 700, 2000, -2])
def test_a_truncated_end_slice_is_refused(tmp_path, kept):
    files = dicom.classic(np.ones((1, 64, 64, 4)))
    path = dicom.save(files, tmp_path) / f"IM{files[-1].SOPInstanceUID[-10:]}"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="again"):
        read_scan(tmp_path)


def test_a_header_that_claims_too_much_is_refused(tmp_path):
    files = dicom.classic(np.ones((1, 4, 4, 3)))
    for file in files:
        file.Rows = file.Columns = 60_000
    with pytest.raises(InputError, match="limits"):
        read(files, tmp_path)


@pytest.mark.parametrize("name", ["DRO_0_0", "DRO_1_0", "DRO_2_4", "DRO_3_4", "DRO_4_0", "DRO_4_2"])
def test_ibsi_reference_objects(data, name):
    scan, mask = read_scan(data / "dicom/ibsi" / name), read_image(data / "dicom/ibsi/mask/DRO_mask.nii.gz").frame(0)
    values = scan.frame(0).sample(mask.points_mm()[mask.data > 0], order=0)
    np.testing.assert_allclose(np.array([values.min(), values.max()]) / np.median(values), (0.2, 4), rtol=0.005)
    assert scan.metadata.injection_s == -3600
