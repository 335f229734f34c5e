import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import amyloidpet
from amyloidpet.correction.corrector import Correction, Corrector
from amyloidpet.io.tables import read_table
from amyloidpet.quantification.atlas import MNI_AFFINE, REFERENCE_NUMBER, region_labels
from amyloidpet.tracers import TRACERS, centiloid_band, choose_tracer, recognise_tracer
from amyloidpet.volume import Volume, transform_points
from support.heads import padded, stored_as, with_left_hot_spot
from support.truth import true_suvrs


def findings_of(volume, **options):
    return amyloidpet.quantify(volume, **{"tracer": "FBB"} | options).findings


def test_recovers_the_true_suvr_at_either_end_of_the_range(subject, negative):
    for case, band in ((subject, "positive"), (negative, None)):
        found, (composite, centiloid) = findings_of(case.full).original, true_suvrs(case, case.full)
        assert found.centiloid_suvr == pytest.approx(centiloid, rel=0.02)
        assert found.composite_suvr == pytest.approx(composite, rel=0.03)
        assert found.centiloid == pytest.approx(153.4 * found.centiloid_suvr - 154.9)
        assert band in (None, found.centiloid_band)


def test_is_deterministic_and_the_same_with_or_without_correction(subject, result):
    assert findings_of(subject.short).original == result.findings.original


@pytest.mark.parametrize(("turn", "size"), [((20, 0, 0), 1.15), ((-20, 10, -15), 0.85), ((0, -20, 20), 1.0)])
def test_any_origin_pose_and_size(subject, result, turn, size):
    move = np.eye(4)
    move[:3] = np.column_stack([size * Rotation.from_euler("xyz", turn, degrees=True).as_matrix(), (400, -900, 1500)])
    found = findings_of(Volume(subject.short.data, move @ subject.short.affine)).original
    assert found.composite_suvr == pytest.approx(result.findings.original.composite_suvr, rel=0.01)
    assert found.centiloid_suvr == pytest.approx(result.findings.original.centiloid_suvr, rel=0.01)


@pytest.mark.parametrize("axes", ["RAS", "LAS", "LPS", "PIR"])
def test_left_stays_left(negative, axes):
    outcome = amyloidpet.quantify(stored_as(with_left_hot_spot(negative.full), axes), tracer="FBB")
    findings = outcome.findings
    assert findings.original.regions["left frontal"] > 1.1 * findings.original.regions["right frontal"]
    assert (
        outcome.regions.points_mm()[outcome.regions.data == findings.regions["left frontal"].number][:, 0].mean() < -15
    )


def test_regions_are_mirror_images():
    labels = region_labels("pons").data
    left = transform_points(MNI_AFFINE, np.argwhere(labels == 1))
    assert (left[:, 0] < 0).all()
    np.testing.assert_array_equal(labels[::-1] == 1, labels == 2)


def test_the_label_map_gives_the_table(result):
    suvr, labels = result.suvr.data, result.regions.data
    assert suvr[labels == REFERENCE_NUMBER].mean() == pytest.approx(1, rel=0.02)
    for name, value in result.findings.corrected.regions.items():
        assert suvr[labels == result.findings.regions[name].number].mean() == pytest.approx(value, rel=0.03)


def test_reference_changes_suvr_but_never_centiloid(subject, result):
    whole = result.findings.original
    grey, pons = (findings_of(subject.short, reference=name).original for name in ("cerebellar-grey", "pons"))
    assert pons.composite_suvr < whole.composite_suvr < grey.composite_suvr
    assert pons.centiloid == grey.centiloid == whole.centiloid


def test_neck_and_shoulders_do_not_count(subject, result):
    tall = padded(subject.short, ((45, 45), (0, 0), (50, 0)))
    x, y, z = np.moveaxis(tall.points_mm(), -1, 0)
    below = subject.short.affine[2, 3] - z
    body = (below > 0) & ((x / np.where(below > 60, 210, 55)) ** 2 + (y / np.where(below > 60, 100, 60)) ** 2 < 1)
    found = findings_of(tall.with_data(tall.data + body * np.where(below > 110, 12000, 4000))).original
    assert found.composite_suvr == pytest.approx(result.findings.original.composite_suvr, rel=0.005)


def test_a_scalp_masked_average_and_a_lost_vertex_still_pass(subject):
    brain = subject.head.fraction(*range(1, 14))
    masked = subject.noise_free.smoothed(8).data * (brain.smoothed(6).data > 0.1)
    found = findings_of(brain.with_data(masked)).original
    assert found.centiloid_suvr == pytest.approx(true_suvrs(subject, brain.with_data(masked))[1], rel=0.025)
    top = np.flatnonzero((brain.data > 0.5).any(axis=(0, 1)))[-1]
    assert findings_of(subject.short.cropped(np.s_[:, :, : top - 1])).qc.passed


def test_nans_are_left_out_and_counted(subject, result):
    whole = result.findings.original
    assert findings_of(padded(subject.short, ((4, 4),) * 3, np.nan)).original.composite_suvr == pytest.approx(
        whole.composite_suvr, rel=1e-4
    )
    holes = (result.regions.data == 1) & (np.random.default_rng(0).random(result.regions.data.shape) < 0.1)
    findings = findings_of(subject.short.with_data(np.where(holes, np.nan, subject.short.data)))
    assert findings.original.regions["left frontal"] == pytest.approx(whole.regions["left frontal"], rel=0.005)
    assert findings.regions["left frontal"].nan_voxels == pytest.approx(holes.sum(), rel=0.05)


def cut_cerebellum(volume, labels, filling):
    level = int(np.median(np.nonzero(labels == REFERENCE_NUMBER)[2]))
    cut = volume.cropped(np.s_[:, :, level:])
    return cut if filling is None else padded(cut, ((0, 0), (0, 0), (level, 0)), filling)


FAULTS = {
    "cerebellum out of the field": lambda v, labels: cut_cerebellum(v, labels, None),
    "cerebellum zeroed": lambda v, labels: cut_cerebellum(v, labels, 0.0),
    "upside down": lambda v, labels: v.with_data(v.data[:, :, ::-1]),
    "back to front": lambda v, labels: v.with_data(v.data[:, ::-1]),
    "axes swapped": lambda v, labels: v.with_data(v.data.transpose(0, 2, 1)),
    "half the voxel size": lambda v, labels: Volume(v.data, v.affine @ np.diag([0.5, 0.5, 0.5, 1])),
    "slices too thick": lambda v, labels: Volume(v.data, v.affine @ np.diag([1, 1, 1.6, 1])),
    "noise": lambda v, labels: v.with_data(np.random.default_rng(0).random(v.data.shape)),
    "a ball": lambda v, labels: v.with_data(1.0 * (np.linalg.norm(v.points_mm() / (70, 85, 65), axis=-1) < 1)).smoothed(
        6
    ),
    "a thin slab": lambda v, labels: v.cropped(np.s_[:, :, 30:33]),
    "one bright voxel": lambda v, labels: v.with_data(1.0 * (v.data == v.data.max())),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("case", ["subject", "negative"])
def test_no_quiet_wrong_number(request, case, result, fault):
    outcome = amyloidpet.quantify(FAULTS[fault](request.getfixturevalue(case).short, result.regions.data), tracer="FBB")
    found = outcome.findings.original
    assert not outcome.findings.qc.passed
    assert found.composite_suvr is found.centiloid is outcome.suvr is None
    assert found.centiloid_withheld


def test_no_centiloid_for_florapronol(subject):
    found = findings_of(subject.short, tracer="florapronol").original
    assert found.composite_suvr > 1
    assert found.centiloid is None
    assert "FPN" in found.centiloid_withheld


def test_equations_give_the_published_centiloids(data):
    cases = [
        ("PiB", row.number("suvr_wc"), row.number("cl_wc"))
        for row in read_table(data / "centiloid/PiB_gaain.csv", "suvr_wc")
    ]
    for row in read_table(data / "centiloid/h2h_f18_tracers.csv", "tracer"):
        cases.append((recognise_tracer(row.text("tracer")).code, row.number("f18_suvr_wcb"), row.number("f18_cl")))
    assert len({code for code, _, _ in cases}) == 5
    for code in {code for code, _, _ in cases}:
        slope, intercept = TRACERS[code].centiloid_line
        assert np.median([abs(slope * suvr + intercept - known) for name, suvr, known in cases if name == code]) < 1.5


def test_bands():
    assert [centiloid_band(value) for value in (9.9, 10, 30, 30.1)] == [
        "negative",
        "intermediate",
        "intermediate",
        "positive",
    ]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("AV-45 florbetapir", "FBP"),
        ("[18F]AV45", "FBP"),
        ("Florbetaben F^18^", "FBB"),
        ("C11PiB", "PiB"),
        ("vizamyl", "FMM"),
        ("NAV4694", "NAV4694"),
    ],
)
def test_tracer_names(text, code):
    assert choose_tracer(None, text).code == code


@pytest.mark.parametrize(
    ("asked", "recorded"),
    [("FBB", "Amyvid"), ("FBP", "Fluorodeoxyglucose F^18^"), ("FBB", "AV-1451"), (None, "Other"), ("XYZ", "")],
)
def test_wrong_tracers_are_refused(asked, recorded):
    with pytest.raises(amyloidpet.InputError):
        choose_tracer(asked, recorded)


def test_a_correction_that_moves_the_suvr_is_withheld(subject, monkeypatch):
    flattened = Correction(subject.short.smoothed(30), "cpu", ())
    monkeypatch.setattr(Corrector, "correct", lambda *_: flattened)
    findings = amyloidpet.run(subject.short, tracer="FBB").findings
    assert not findings.qc.passed
    assert findings.corrected.centiloid is None
    assert "moved the composite" in findings.corrected.centiloid_withheld
