import json
import shutil
import sys

import numpy as np
import pytest
import slicer

import amyloidpet
from support import dicom
from support.heads import stored_as, with_left_hot_spot, write_frames


def volume_count(scene):
    return scene.mrml.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode")


def composite(scene, view):
    return scene.mrml.GetSingletonNode(view, "vtkMRMLSliceCompositeNode")


def has_legend(scene):
    return (np.ptp(scene.render("AmyloidAfter")[470:].astype(int), axis=2) > 100).sum() > 500


def is_cleared(panel):
    return not (
        panel.ui.summaryLabel.text or panel.ui.sourceLabel.text or panel.ui.resultsTable.rowCount or panel.widget.result
    )


@pytest.fixture
def applied(panel, scan_file):
    panel.click("openFileButton", answer=scan_file)
    panel.click("applyButton")
    return panel


def test_one_click_gives_the_command_lines_numbers(applied, result, scene):
    shown, ui = applied.widget.result, applied.ui
    assert ui.tracerBox.currentData == "FBB"
    assert shown.findings.corrected == result.findings.corrected
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(shown.corrected).T, result.corrected.data)
    assert f"Centiloid {result.findings.corrected.centiloid:.1f} (positive)" in ui.summaryLabel.text
    assert "whole cerebellum" in ui.summaryLabel.text
    assert ui.resultsTable.item(0, 3).text() == f"{result.findings.corrected.regions['right frontal']:.2f}"
    assert "Research use only" in ui.noticeLabel.text and "simulated" in ui.noticeLabel.text
    assert applied.widget.selected("inputSelector").GetName() == "short" == ui.sourceLabel.text.split("\n")[0]
    views = [composite(scene, f"Amyloid{name}") for name in ("Before", "After", "Difference")]
    assert [view.GetBackgroundVolumeID() for view in views] == [
        n.GetID() for n in (shown.original, shown.corrected, shown.difference)
    ]
    assert all(view.GetLinkedControl() for view in views)
    assert shown.regions.GetSegmentation().GetSegmentIdBySegmentName("left precuneus")


def test_display_controls(applied, scene):
    shown = applied.widget.result
    before, after = shown.original.GetDisplayNode(), shown.corrected.GetDisplayNode()
    applied.choose("coloursBox", "rainbow")
    assert 0.9 * before.GetWindowLevelMax() == pytest.approx(shown.findings.corrected.pons_mean)
    assert after.GetColorNode().GetName() == "PET-Rainbow2"
    before.SetWindowLevel(1234, 567)
    assert (after.GetWindow(), after.GetLevel()) == (1234, 567)
    assert composite(scene, "AmyloidAfter").GetForegroundVolumeID() == shown.overlay.GetID()
    assert has_legend(scene)
    applied.click("overlayCheck")
    assert not has_legend(scene)
    assert not composite(scene, "AmyloidAfter").GetForegroundVolumeID()
    applied.click_cell(5, 2)
    centre = shown.findings.regions["right precuneus"].centre_ras_mm
    assert scene.mrml.GetSingletonNode("AmyloidAfter", "vtkMRMLSliceNode").GetSliceOffset() == pytest.approx(centre[2])


def test_coming_back_to_the_module_brings_back_its_images(applied, scene):
    applied.logic.views.show_alone(None)
    applied.widget.enter()
    assert composite(scene, "AmyloidAfter").GetBackgroundVolumeID() == applied.widget.result.corrected.GetID()


def colourfulness(picture):
    return np.ptp(picture[:460].astype(int), axis=2) > 40  # the legend lies lower


@pytest.mark.parametrize("axes", ["RAS", "LPS"])
def test_a_left_hot_spot_is_drawn_on_the_patients_left(panel, negative, scene, tmp_path, axes):
    head = stored_as(with_left_hot_spot(negative.short, 3), axes)
    panel.select(scene.load_volume(write_frames(tmp_path / "a.nii", [head.data], head.affine, TracerName="FBB")))
    panel.wait()
    panel.click("applyButton")
    panel.click("overlayCheck")
    panel.logic.views.jump(None, (0, 0, 25))
    darkest_columns = np.nonzero(scene.render("AmyloidAfter")[160:-160, 40:-40].max(axis=2) < 30)[1]
    assert np.median(darkest_columns) > 140  # on the screen's right, as in radiology
    regions = panel.widget.result.findings.corrected.regions
    assert regions["left frontal"] > 1.2 * regions["right frontal"]


def test_real_scans_render_with_the_overlay_on_the_cortex(panel, data, scene):
    redness = {}
    for name in ("dlbs_sub-976_wave3_fbp", "gaain_fbp_318614"):
        panel.click("openFileButton", answer=data / "pet" / f"{name}.nii.gz")
        panel.choose("tracerBox", "FBP")
        panel.click("applyButton")
        picture = scene.render("AmyloidAfter")
        coloured = colourfulness(picture)
        assert 0.08 < coloured.mean() < 0.3
        assert not coloured[265:295, 120:130].any()  # deep grey and white matter
        assert not colourfulness(scene.render("AmyloidBefore")).any()
        redness[name] = picture[:460][coloured][:, 0].mean() - picture[:460][coloured][:, 2].mean()
    assert redness["gaain_fbp_318614"] > redness["dlbs_sub-976_wave3_fbp"] + 30


def test_changing_or_deleting_the_input_clears_everything(applied, negative, scene, tmp_path):
    first, shown = applied.widget.selected("inputSelector"), applied.widget.result
    other = scene.load_volume(write_frames(tmp_path / "other.nii", [negative.short.data], negative.short.affine))
    assert applied.widget.selected("inputSelector") is first
    applied.select(other)
    applied.wait()
    assert is_cleared(applied)
    assert applied.ui.tracerBox.currentData == ""
    assert (
        composite(scene, "AmyloidBefore").GetBackgroundVolumeID(),
        composite(scene, "AmyloidAfter").GetForegroundVolumeID(),
    ) == (other.GetID(), None)
    applied.click("applyButton")
    assert "names no tracer" in applied.ui.statusLabel.text
    applied.select(shown.corrected)
    applied.click("applyButton")
    assert "already corrected" in applied.ui.statusLabel.text
    scene.mrml.RemoveNode(shown.corrected)
    assert applied.widget.selected("inputSelector") is None
    assert not applied.ui.applyButton.enabled


@pytest.mark.parametrize("mishap", ["cancel", "crash", "close", "delete"])
def test_a_run_that_is_cut_short_leaves_things_clean(panel, scan_file, scene, mishap):
    panel.click("openFileButton", answer=scan_file)
    panel.click("applyButton", wait=False)
    (job,) = panel.logic.worker.jobs
    panel.wait(lambda: panel.ui.progressBar.value > 0)
    assert not panel.ui.applyButton.enabled
    {
        "cancel": lambda: panel.click("cancelButton"),
        "crash": lambda: panel.logic.worker.process.kill(),
        "close": lambda: scene.mrml.Clear(False),
        "delete": lambda: scene.mrml.RemoveNode(panel.widget.selected("inputSelector")),
    }[mishap]()
    panel.wait()
    assert is_cleared(panel)
    assert volume_count(scene) == (mishap in ("cancel", "crash"))
    assert not job.folder.exists()
    assert ("stopped" in panel.ui.statusLabel.text) == (mishap == "crash")
    if mishap == "crash":
        panel.click("applyButton")
        process = panel.logic.worker.process
        panel.click("applyButton")
        assert panel.widget.result.findings.qc.passed
        assert panel.logic.worker.process is process


def test_dynamic_dicom_under_a_transform_is_exported_saved_and_reopened(panel, subject, scene, tmp_path):
    frames = [subject.noise_free.data, subject.short.data, subject.full.data]
    folder = dicom.save(dicom.classic(frames, subject.short.affine, uptake_minutes=85), tmp_path / "dicom")
    expected = amyloidpet.run(folder, frames="2", reference="pons")
    panel.click("openDicomButton", answer=folder)
    assert "3 frames" in panel.ui.framesEdit.placeholderText
    transform = scene.mrml.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, np.eye(4) + np.eye(4, k=3) * 80)
    panel.widget.selected("inputSelector").SetAndObserveTransformNodeID(transform.GetID())
    panel.ui.framesEdit.text = "2"
    panel.choose("referenceBox", "pons")
    panel.click("applyButton")
    shown = panel.widget.result
    findings = shown.findings
    assert findings.provenance.minutes_after_injection == [90, 95]
    assert findings.corrected.regions == pytest.approx(expected.findings.corrected.regions, rel=1e-4)
    assert {node.GetParentTransformNode() for node in (shown.corrected, shown.overlay, shown.regions)} == {transform}

    scene.save(tmp_path / "scene.mrb")
    summary = panel.ui.summaryLabel.text
    scene.mrml.Clear(False)
    assert is_cleared(panel)
    assert panel.ui.referenceBox.currentData == "whole-cerebellum"
    scene.reopen(tmp_path / "scene.mrb")
    assert (panel.ui.summaryLabel.text, panel.ui.framesEdit.text, panel.ui.referenceBox.currentData) == (
        summary,
        "2",
        "pons",
    )
    assert panel.widget.result.findings == findings

    panel.click("exportButton", answer=tmp_path / "out")
    assert (tmp_path / "out/report.pdf").exists(), panel.ui.statusLabel.text
    assert amyloidpet.read_scan(tmp_path / "out/dicom").frame(0).canonical().same_grid(subject.short)
    assert (amyloidpet.read_scan(tmp_path / "out/regions.nii.gz").frames[0] != expected.regions.data).mean() < 1e-4
    panel.click("exportButton", answer=tmp_path / "out")
    assert "already exists" in panel.ui.statusLabel.text
    shutil.rmtree(folder)
    panel.click("applyButton")
    assert panel.widget.result.findings.corrected.regions == pytest.approx(findings.corrected.regions, rel=1e-4)


def test_several_series_are_offered(panel, tmp_path):
    for number in (3, 4):
        dicom.save(
            dicom.classic(np.full((1, 4, 4, 3), number), SeriesNumber=number, SeriesDescription=f"PET {number}"),
            tmp_path,
        )
    panel.click("openDicomButton", answer=tmp_path)
    (dialog,) = slicer.util.findChildren(panel.frame, className="QInputDialog")
    dialog.setTextValue(next(text for text in dialog.comboBoxItems() if text.endswith("PET 4")))
    dialog.accept()
    panel.wait()
    assert slicer.util.arrayFromVolume(panel.widget.selected("inputSelector")).mean() == pytest.approx(4)


def test_a_failed_alignment_is_nudged_and_measured_again(panel, subject, result, tmp_path):
    turned = np.diag([-1.0, -1, 1, 1])
    panel.click(
        "openFileButton",
        answer=write_frames(tmp_path / "a.nii", [subject.short.data], turned @ subject.short.affine, TracerName="FBB"),
    )
    panel.click("applyButton")
    assert "FAILED" in panel.ui.qualityLabel.text
    assert "withheld" in panel.ui.summaryLabel.text
    assert panel.widget.result.overlay is None
    panel.click("nudgeButton")
    slicer.util.updateTransformMatrixFromArray(panel.widget.result.regions.GetParentTransformNode(), turned)
    panel.click("measureAgainButton")
    assert panel.widget.result.findings.original.composite_suvr == pytest.approx(
        result.findings.original.composite_suvr, rel=0.01
    )


def test_calibrate_from_pairs_in_the_scene(panel, subject, negative, scan_file, scene, tmp_path):
    short, full = (
        scene.load_volume(write_frames(tmp_path / f"{n}.nii", [v.data], v.affine))
        for n, v in enumerate((subject.short, subject.full))
    )
    panel.select(short, "shortSelector")
    panel.select(full, "fullSelector")
    panel.click("addPairButton")
    assert not panel.ui.fitButton.enabled
    dynamic = panel.logic.load(
        write_frames(tmp_path / "d.nii", [negative.short.data, negative.noise_free.data], negative.short.affine)
    )
    panel.select(dynamic, "shortSelector")
    panel.choose("fullSelector", "")
    panel.click("addPairButton")
    panel.click("fitButton", answer=tmp_path / "our site")
    assert "Held-out NRMSE, fitted label" in panel.ui.fitLabel.text, panel.ui.statusLabel.text
    assert panel.ui.plotLabel.pixmap.width() > 300
    panel.click("openFileButton", answer=scan_file)
    panel.click("applyButton")
    used = panel.widget.result.findings.provenance.model
    assert (used.label_name, used.label) == ("our site", json.loads((tmp_path / "our site.json").read_text())["label"])


def test_sample_with_a_typed_label(panel):
    panel.click("sampleButton")
    panel.choose("labelBox", "typed")
    panel.ui.labelEdit.text = "0.2, 0.7, 0.1"
    panel.click("applyButton")
    assert panel.widget.result.findings.provenance.model.label == [0.2, 0.7, 0.1]


def test_an_exception_in_a_slot_is_noticed(panel):
    panel.widget.on_click(sampleButton=lambda: 1 / 0)
    panel.click("sampleButton", wait=False)
    assert isinstance(sys.last_value, ZeroDivisionError)
    del sys.last_value
