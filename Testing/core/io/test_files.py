import gzip
from datetime import date

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from nibabel import ecat

import amyloidpet
from amyloidpet import InputError, read_scan
from amyloidpet.io.atomic import staged_folder
from amyloidpet.io.tables import read_dates, read_table, write_table
from amyloidpet.io.write_image import write_volume
from amyloidpet.volume import Volume
from support.heads import stored_as, write_frames

SMALL = Volume(
    np.arange(1, 61, dtype=np.float32).reshape(3, 4, 5),
    np.array([[2.0, 0, 0, 5], [0, 3, 0, -7], [0, 0, 4, 9], [0, 0, 0, 1]]),
)


@pytest.mark.parametrize("name", ["a.nii", "A.NII.GZ", "ä b.nrrd"])
@pytest.mark.parametrize("axes", ["RAS", "PIL"])
def test_round_trip(tmp_path, name, axes):
    volume = stored_as(SMALL, axes)
    write_volume(volume, tmp_path / name)
    back = read_scan(tmp_path / name).only_frame()
    assert back.same_grid(volume)
    np.testing.assert_array_equal(back.data, volume.data)


@pytest.mark.parametrize("join", [sitk.JoinSeries, sitk.Compose])
def test_nrrd_frames_as_an_axis_or_as_components(tmp_path, join):
    write_volume(SMALL, tmp_path / "one.nii")
    one = sitk.ReadImage(tmp_path / "one.nii")
    sitk.WriteImage(join([one, 2 * one]), tmp_path / "two.nrrd")
    scan = read_scan(tmp_path / "two.nrrd")
    assert scan.frame(1).same_grid(SMALL)
    np.testing.assert_array_equal(scan.frames, [SMALL.data, 2 * SMALL.data])


def test_analyze_opens_with_a_warning(tmp_path):
    nib.AnalyzeImage(SMALL.data, np.diag([-2, 3, 4, 1])).to_filename(tmp_path / "a.hdr")
    scan = read_scan(tmp_path / "a.hdr")
    np.testing.assert_array_equal(scan.frames[0], SMALL.data)
    assert nib.aff2axcodes(scan.affine) == ("L", "A", "S")
    assert "left and right" in scan.metadata.warnings[0]


def write_ecat(path, frames, orientation):
    """Main header, directory block, then a subheader and the voxels of each frame."""
    header = ecat.EcatHeader()
    fields = {
        "file_type": 7,
        "num_frames": len(frames),
        "patient_orientation": orientation,
        "ecat_calibration_factor": 10,
    }
    for key, value in (
        fields | {"scan_start_time": 10_000, "dose_start_time": 7000, "radiopharmaceutical": b"PIB"}
    ).items():
        header[key] = value
    directory, blocks = np.zeros((32, 4), ">i4"), b""
    directory[0] = 31 - len(frames), 2, 0, len(frames)
    for number, frame in enumerate(frames):
        subheader = np.zeros((), ecat.subhdr_dtype.newbyteorder(">"))
        fields = dict(zip(("x_dimension", "y_dimension", "z_dimension"), frame.shape, strict=True))
        fields |= {"x_pixel_size": 0.2, "y_pixel_size": 0.3, "z_pixel_size": 0.4, "data_type": 6, "scale_factor": 0.5}
        for key, value in (
            fields | {"frame_start_time": 300_000 * number, "frame_duration": 300_000, "corrections_applied": 514}
        ).items():
            subheader[key] = value
        directory[number + 1] = 0x01010001 + number, 3 + 2 * number, 4 + 2 * number, 1
        blocks += subheader.tobytes().ljust(512, b"\0") + frame.astype(">i2").tobytes("F").ljust(512, b"\0")
    path.write_bytes(header.as_byteswapped(">").binaryblock + directory.tobytes() + blocks)


def test_ecat(tmp_path):
    write_ecat(tmp_path / "a.v", [SMALL.data, 2 * SMALL.data], orientation=3)
    scan = read_scan(tmp_path / "a.v")
    np.testing.assert_array_equal(scan.frames, np.flip([5 * SMALL.data, 10 * SMALL.data], (1, 2, 3)))
    assert (scan.metadata.frame_starts_s, scan.metadata.injection_s, scan.metadata.tracer) == ((0, 300), -3000, "PIB")
    assert nib.aff2axcodes(scan.affine) == ("R", "A", "S")
    write_ecat(tmp_path / "prone.v", [SMALL.data], orientation=1)
    with pytest.raises(InputError, match="supine"):
        read_scan(tmp_path / "prone.v")


@pytest.mark.parametrize("name", ["sheared.nii", "sheared.nrrd"])
def test_slight_shear_opens(subject, result, tmp_path, name):
    affine = subject.short.affine.copy()
    affine[0, 1] += 0.001 * affine[0, 0]
    write_volume(Volume(subject.short.data, affine), tmp_path / name)
    found = amyloidpet.quantify(tmp_path / name, tracer="FBB").findings.original
    assert found.composite_suvr == pytest.approx(result.findings.original.composite_suvr, rel=1e-3)


def test_damaged_and_oversized_files_are_refused(scan_file, tmp_path):
    whole, header = scan_file.read_bytes(), nib.load(scan_file).header
    header.set_data_shape((30_000,) * 3)
    wrong_checksum = whole[:-8] + bytes(4) + whole[-4:]
    for content, cause in (
        (whole[:-5000], "cut short"),
        (wrong_checksum, "damaged"),
        (gzip.compress(header.binaryblock + bytes(99)), "limits"),
    ):
        (tmp_path / "Jane_Doe.nii.gz").write_bytes(content)
        with pytest.raises(InputError, match=cause) as refusal:
            read_scan(tmp_path / "Jane_Doe.nii.gz")
        assert "Jane" not in str(refusal.value)


def test_bids_sidecars_are_inherited(tmp_path):
    (tmp_path / "sub-1/pet").mkdir(parents=True)
    (tmp_path / "dataset_description.json").write_text("{}")
    (tmp_path / "pet.json").write_text('{"TracerName": "FMM", "Units": "kBq/mL"}')
    metadata = read_scan(
        write_frames(tmp_path / "sub-1/pet/sub-1_pet.nii", [SMALL.data], SMALL.affine, Units="Bq/mL")
    ).metadata
    assert (metadata.tracer, metadata.units) == ("FMM", "Bq/mL")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name,my_value\nJosé,1.5\n", "utf-8"),
        ("Study 7\r\n\r\nNAME;My Value;\r\n;;\r\n José ;1,5;\r\n", "cp1252"),
        ('sep=,\nname,my-value\n\n"José","1,5"\n,\n', "utf-8-sig"),
        ("name\tmy_value\nJosé\t1.5\nname\tmy_value\n", "utf-16"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert [
        (row.text("name"), row.number("my_value")) for row in read_table(tmp_path / "t.csv", "name", "my_value")
    ] == [("José", 1.5)]


@given(st.text("=+-@' ,;\"aé脑1", min_size=1, max_size=8).map(str.strip).filter(lambda text: text and text[0] != "'"))
def test_text_stays_text(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_table(path, [{"name": text, "number": -1.5}])
    assert path.read_text("utf-8").splitlines()[1].lstrip('"')[0] not in "=+-@"
    (row,) = read_table(path, "name", "number")
    assert (row.text("name"), row.number("number")) == (text, -1.5)


@pytest.mark.parametrize("text", ["−1200.5", "-1,200.5", "-1.200,5", "-1\u00a0200,5"])
def test_numbers_as_spreadsheets_format_them(tmp_path, text):
    (tmp_path / "t.csv").write_text(f'name,value\nJosé,"{text}"\n', "utf-8")
    assert read_table(tmp_path / "t.csv", "value")[0].number("value") == -1200.5


def test_dates_are_never_guessed(tmp_path):
    def dates(*cells):
        (tmp_path / "t.csv").write_text("\n".join(["date", *cells]))
        return read_dates(read_table(tmp_path / "t.csv", "date"), "date")

    assert dates("01/02/2024", "13/02/2024")[0] == dates("02/01/2024", "02/13/2024")[0] == date(2024, 2, 1)
    assert dates("2024-02-01", "1 Feb 2024", "20240201") == [date(2024, 2, 1)] * 3
    with pytest.raises(InputError, match=r"line 2.*day or the month"):
        dates("01/02/2024")


@pytest.mark.parametrize("existed", [False, True])
def test_a_failed_write_leaves_things_as_they_were(tmp_path, existed):
    if existed:
        (tmp_path / "out").mkdir()
        (tmp_path / "out/a").write_text("earlier")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(OSError, match="space"), staged_folder(tmp_path / "out", last="a") as staging:
        (staging / "a").write_text("half")
        raise OSError("no space")
    assert sorted(tmp_path.rglob("*")) == before
    assert not existed or (tmp_path / "out/a").read_text() == "earlier"
