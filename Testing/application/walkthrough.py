"""The docs' tutorial in the Slicer application, with the pictures for them. See docs/development.md."""

import json
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
import qt
import slicer
from DICOMLib import DICOMUtils

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path += [str(REPOSITORY / "Testing"), str(REPOSITORY / "Training")]

import amyloidpet  # noqa: E402
from amyloidpet_training.simulation.subject import simulate_subject  # noqa: E402
from AmyloidPETCorrection import AmyloidPETCorrectionTest  # noqa: E402
from ASLPerfusion import ASLPerfusionTest  # noqa: E402
from support import dicom  # noqa: E402
from support.asl import write_study  # noqa: E402
from support.driver import Driver  # noqa: E402
from support.heads import QUICK, write_frames  # noqa: E402

PICTURES = Path(sys.argv[1])
REAL = Path(os.environ["AMYLOIDPET_TEST_DATA"], "pet")
TWO_FRAMES = REAL / "dlbs_sub-976_wave3_fbp.nii.gz"


def open_module(name):
    slicer.util.selectModule(name)
    driver = Driver(slicer.util.getModuleWidget(name))
    driver.wait()
    return driver


def picture(driver, name, widget=None):
    end = time.monotonic() + 1
    driver.wait(lambda: time.monotonic() > end)
    (widget or slicer.util.mainWindow()).grab().save(str(PICTURES / f"{name}.png"))


def view_offset():
    return slicer.app.layoutManager().sliceWidget("AmyloidAfter").sliceLogic().GetSliceOffset()


def console_example(folder):
    logic = slicer.util.getModuleLogic("AmyloidPETCorrection")
    result = logic.process(logic.load(REAL / "dlbs_sub-976_wave1_fbp.nii.gz"), tracer="FBP")
    logic.show(result)
    slicer.app.processEvents()
    assert result.findings.corrected.centiloid_band == "negative"
    assert np.isclose(view_offset(), result.centre_mm[2], atol=2)


def self_tests(folder):
    AmyloidPETCorrectionTest().runTest()
    ASLPerfusionTest().runTest()


def sample_data(folder):
    slicer.util.selectModule("SampleData")
    slicer.util.findChild(slicer.util.getModuleWidget("SampleData").parent, "SimulatedAmyloidPETPushButton").click()
    panel = open_module("AmyloidPETCorrection")
    panel.click("applyButton")
    assert "(positive)" in panel.ui.summaryLabel.text


def tutorial(folder):
    panel, views = open_module("AmyloidPETCorrection"), slicer.app.layoutManager().viewport()
    panel.click("openFileButton", answer=TWO_FRAMES)
    panel.ui.framesEdit.text = "1"
    panel.click("applyButton")
    picture(panel, "panel")
    panel.click("overlayCheck")
    picture(panel, "views", views)
    panel.click("outlinesCheck")
    panel.choose("coloursBox", "rainbow")
    picture(panel, "views_rainbow", views)
    panel.click_cell(5, 1)
    findings = panel.widget.result.findings
    assert np.isclose(view_offset(), findings.regions["left precuneus"].centre_ras_mm[2])

    assert slicer.util.saveScene(str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear()
    assert not panel.ui.summaryLabel.text
    slicer.util.loadScene(str(folder / "scene.mrb"))
    assert panel.widget.result.findings == findings
    panel.click("exportButton", answer=folder / "out")
    assert json.loads((folder / "out/result.json").read_bytes()) == findings.to_json()
    panel.click("nudgeButton")
    panel.click("measureAgainButton")
    assert abs(panel.widget.result.findings.corrected.centiloid - findings.corrected.centiloid) < 1

    panel.click("openFileButton", answer=REAL / "gaain_fbp_318614.nii.gz")
    panel.choose("tracerBox", "FBP")
    panel.click("applyButton")
    assert abs(panel.widget.result.findings.original.centiloid_suvr - 1.89) < 0.04
    panel.select(slicer.util.loadVolume(str(TWO_FRAMES)))
    panel.wait()
    assert "2 frames as one volume" in panel.ui.statusLabel.text


def dicom_browser(folder):
    subject = simulate_subject(QUICK, np.random.default_rng(1))
    frames = [subject.noise_free.data, subject.short.data, subject.full.data]
    series = dicom.classic(frames, subject.short.affine, uptake_minutes=85, StudyDate="20260301")
    expected = amyloidpet.quantify(dicom.save(series, folder / "series")).findings.original
    slicer.util.selectModule("DICOM")
    with DICOMUtils.TemporaryDICOMDatabase(str(folder / "database")) as database:
        DICOMUtils.importDicom(str(folder / "series"), database)
        DICOMUtils.loadSeriesByUID([series[0].SeriesInstanceUID])
        importer = slicer.modules.dicomPlugins["MultiVolumeImporterPlugin"]()
        importer.load(importer.examine([database.filesForSeries(series[0].SeriesInstanceUID)])[0])
        panel = open_module("AmyloidPETCorrection")
        for kind in ("vtkMRMLMultiVolumeNode", "vtkMRMLSequenceNode"):
            panel.select(slicer.mrmlScene.GetFirstNodeByClass(kind))
            panel.wait()
            panel.click("applyButton")
            findings = panel.widget.result.findings
            assert findings.provenance.frames == [2, 3]
            assert abs(findings.original.centiloid - expected.centiloid) < 0.1
            panel.click("exportButton", answer=folder / kind)
            assert (
                amyloidpet.read_scan(folder / kind / "dicom/pet").dicom_header.StudyInstanceUID
                == series[0].StudyInstanceUID
            )


def calibration(folder):
    panel = open_module("AmyloidPETCorrection")
    for seed in (1, 2):
        subject = simulate_subject(QUICK, np.random.default_rng(seed))
        for kind in ("short", "full"):
            path = write_frames(folder / f"{kind}{seed}.nii", [getattr(subject, kind).data], subject.short.affine)
            panel.select(slicer.util.loadVolume(str(path)), f"{kind}Selector")
        panel.ui.calibrateSection.collapsed = False
        panel.click("addPairButton")
    panel.click("fitButton", answer=folder / "site.json")
    assert panel.widget.options().label == str(folder / "site.json"), panel.ui.statusLabel.text


def perfusion(folder):
    panel = open_module("ASLPerfusion")
    panel.click("openFileButton", answer=write_study(folder))
    panel.select(slicer.util.loadLabelVolume(str(folder / "aseg.nii.gz")), "segmentationSelector")
    panel.click("applyButton")
    assert panel.ui.resultsTable.rowCount, panel.ui.statusLabel.text
    picture(panel, "asl")


def main():
    slicer.util.mainWindow().resize(1580, 840)
    slicer.util.setDataProbeVisible(False)
    slicer.util.setApplicationLogoVisible(False)
    slicer.modules.sequences.autoShowToolBar = False
    failures = 0
    for step in (console_example, self_tests, sample_data, tutorial, dicom_browser, calibration, perfusion):
        slicer.mrmlScene.Clear()
        try:
            with tempfile.TemporaryDirectory() as folder:
                step(Path(folder))
            if error := vars(sys).pop("last_value", None):  # raised in a slot or an observer, and only printed
                raise error
            print(f"passed: {step.__name__}", flush=True)
        except Exception:
            failures += 1
            print(f"FAILED: {step.__name__}\n{traceback.format_exc()}", flush=True)
    slicer.util.exit(failures)


qt.QTimer.singleShot(0, main)
