"""Console, headless script, first use and the ASL module."""

import importlib
import json
import os
import subprocess
import sys
import types
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import slicer

from amyloidpet import InputError
from AmyloidPETCorrectionLib import dependencies
from AmyloidPETCorrectionLib.child import MODULE_FOLDER, RESOURCES
from support.asl import write_study
from support.heads import write_frames

TESTING = Path(__file__).parents[1]


def in_new_host(code, *arguments, start=True):
    """Like `Slicer --python-script`, it does not end by itself."""
    prelude = "from host import application; application.start(); " * start
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (TESTING, MODULE_FOLDER)))}
    return subprocess.run(
        [sys.executable, "-c", prelude + code, *map(str, arguments)],
        env=environment,
        capture_output=True,
        text=True,
        timeout=200,
    )


def test_logic_needs_only_mrml(scan_file, result):
    code = (
        "import sys, slicer; from AmyloidPETCorrectionLib.pet_logic import PetLogic;"
        "logic = PetLogic(slicer.vtkMRMLScene()); result = logic.process(logic.load(sys.argv[1]));"
        "print(result.table.GetTable().GetColumnByName('corrected_suvr').GetValue(0), 'qt' in sys.modules)"
    )
    done = in_new_host(code, scan_file, start=False)
    assert done.stdout.split() == [str(result.findings.corrected.composite_suvr), "False"], done.stderr


def test_console_on_a_volume_that_slicer_loaded(scene, scan_file, result):
    from AmyloidPETCorrection import AmyloidPETCorrectionLogic

    logic, volume = AmyloidPETCorrectionLogic(), scene.load_volume(scan_file)
    voxels = slicer.util.arrayFromVolume(volume).copy()
    assert logic.process(volume).findings.corrected.centiloid == pytest.approx(
        result.findings.corrected.centiloid, abs=0.01
    )
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(volume), voxels)
    with pytest.raises(InputError, match="contradicts"):
        logic.process(volume, tracer="FBP")
    warp = scene.mrml.AddNewNodeByClass("vtkMRMLTransformNode")
    warp.SetAndObserveTransformToParent(importlib.import_module("vtk").vtkThinPlateSplineTransform())
    volume.SetAndObserveTransformNodeID(warp.GetID())
    with pytest.raises(InputError, match="non-linear"):
        logic.process(volume)


def test_a_sequence_from_the_dicom_browser_gets_its_timing_and_is_checked(scene, subject, tmp_path):
    from AmyloidPETCorrection import AmyloidPETCorrectionLogic
    from support import dicom

    folder = dicom.save(
        dicom.classic([subject.full.data, subject.short.data], subject.short.affine, uptake_minutes=85),
        tmp_path,
    )
    logic = AmyloidPETCorrectionLogic()
    for is_faithful in (True, False):
        logic.load(folder)
        sequence = slicer.util.getNodesByClass("vtkMRMLSequenceNode")[-1]
        sequence.RemoveAttribute("AmyloidPET.Source")
        sequence.SetAttribute("MultiVolume.FrameFileList", ",".join(map(str, folder.iterdir())))
        if is_faithful:
            assert logic.process(sequence, correct=False).findings.provenance.frames == [2]
        else:
            slicer.util.arrayFromVolume(sequence.GetNthDataNode(1))[::2] *= 0.5  # as if per-slice slopes were lost
            with pytest.raises(InputError, match="differ from its DICOM"):
                logic.process(sequence)


def test_a_multivolume_from_the_dicom_browser_gives_the_numbers_of_its_frames(scene, subject, result):
    from AmyloidPETCorrection import AmyloidPETCorrectionLogic

    node = scene.add_multivolume([subject.full.data, subject.short.data], subject.short.affine)
    found = AmyloidPETCorrectionLogic().process(node, tracer="FBB", frames="2", correct=False).findings.original
    assert found.regions == pytest.approx(result.findings.original.regions, rel=1e-4)


def test_a_4d_file_that_add_data_cut_to_one_frame_is_refused(scene, subject, tmp_path):
    from AmyloidPETCorrection import AmyloidPETCorrectionLogic
    from ASLPerfusion import ASLPerfusionLogic

    # slicer-core's ITK refuses a 4-D file, where the application's reads its first frame.
    node = scene.load_volume(write_frames(tmp_path / "a.nii", [subject.short.data], subject.short.affine))
    write_frames(tmp_path / "a.nii", [subject.short.data] * 2, subject.short.affine)
    with pytest.raises(InputError, match="2 frames as one volume"):
        AmyloidPETCorrectionLogic().process(node, tracer="FBB")
    with pytest.raises(InputError, match="2 frames as one volume"):
        ASLPerfusionLogic().process(node, order="difference", m0_value=1000, delay_s=1.8, duration_s=1.8)


def test_the_first_result_in_new_views_is_centred_and_whole(application, scan_file):
    code = (
        "import sys, slicer; from AmyloidPETCorrection import AmyloidPETCorrectionLogic as Logic; logic = Logic();"
        "result = logic.process(logic.load(sys.argv[1]), correct=False); logic.show(result);"
        "application.start().settle_views(); view = slicer.util.getNode('vtkMRMLSliceNodeAmyloidAfter');"
        "print(result.centre_mm[2], view.GetSliceOffset(), view.GetFieldOfView()[0], flush=True)"
    )
    centre, offset, width_mm = map(float, in_new_host(code, scan_file).stdout.split())
    assert offset == pytest.approx(centre) != pytest.approx(0, abs=1)
    assert width_mm == pytest.approx(200)


@pytest.mark.parametrize("status", [0, 1, 2])
def test_headless_exits_with_the_command_lines_status(application, scan_file, subject, result, tmp_path, status):
    flipped = write_frames(tmp_path / "a.nii", [subject.short.data[:, :, ::-1]], subject.short.affine)
    arguments = ["run", (scan_file, flipped, tmp_path / "none")[status], "--tracer", "FBB", "-o", tmp_path / "out"]
    script = RESOURCES / "Scripts/amyloidpet_headless.py"
    done = in_new_host(
        f"import runpy, time; runpy.run_path({str(script)!r}, run_name='__main__'); time.sleep(999)", *arguments
    )
    assert done.returncode == status
    if status == 0:
        assert (
            json.loads((tmp_path / "out/result.json").read_text())["corrected"]["centiloid"]
            == result.findings.corrected.centiloid
        )
    else:
        assert "amyloidpet: " in done.stdout


def test_opening_the_modules_imports_nothing_that_may_be_missing(application):
    code = (
        "import sys; from host.panel import HostedPanel;"
        "HostedPanel('AmyloidPETCorrection').wait(); HostedPanel('ASLPerfusion');"
        "print('imported', *{'torch', 'nibabel', 'safetensors', 'click', 'highdicom', 'reportlab'} &"
        " set(sys.modules), flush=True)"
    )
    assert in_new_host(code).stdout.strip() == "imported"


@pytest.fixture
def installers(scene, monkeypatch):
    """slicer.packaging (Base/Python/slicer/packaging.py), and the PyTorch extension's PyTorchUtils.py."""
    calls = Mock()
    packaging = types.SimpleNamespace(
        pip_ensure=lambda wanted, constraints, requester: calls.pip([r.name for r in wanted], constraints.read_text())
    )
    monkeypatch.setitem(sys.modules, "slicer.packaging", packaging)
    monkeypatch.setattr(slicer, "packaging", packaging, raising=False)
    monkeypatch.setitem(sys.modules, "PyTorchUtils", types.SimpleNamespace(PyTorchUtilsLogic=lambda: calls))
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", calls.confirm)
    return calls


def test_missing_packages_are_named_and_installed_around_slicers_own(open_module, installers, monkeypatch):
    real = dependencies._version
    monkeypatch.setattr(
        dependencies,
        "_version",
        lambda name: None if name in ("nibabel", "torch") and not installers.installTorch.called else real(name),
    )
    panel = open_module("AmyloidPETCorrection")
    assert "nibabel" in panel.ui.installLabel.text
    assert not panel.ui.sampleButton.enabled
    assert not installers.mock_calls
    other = open_module("ASLPerfusion")
    panel.click("installButton")
    other.widget.enter()
    assert other.ui.openFileButton.enabled
    names, pins = installers.pip.call_args.args
    assert (names, f"numpy=={np.__version__}" in pins) == (["nibabel"], True)
    assert installers.installTorch.call_args.kwargs["askConfirmation"]
    assert panel.ui.sampleButton.enabled and not panel.ui.installBox.visible


def test_a_broken_torch_is_reported_and_scans_can_still_be_measured(
    open_module, installers, scan_file, tmp_path, monkeypatch
):
    from AmyloidPETCorrectionLib.worker import shared_worker

    (tmp_path / "torch.py").write_text("raise OSError('cannot load libtorch')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    shared_worker().stop()
    panel = open_module("AmyloidPETCorrection")
    panel.click("openFileButton", answer=scan_file)
    assert "cannot load libtorch" in panel.ui.installLabel.text
    panel.click("correctCheck")
    panel.click("applyButton")
    assert panel.widget.result.findings.original.centiloid > 30
    installers.confirm.return_value = False
    panel.click("installButton")
    assert not installers.uninstallTorch.called
    shared_worker().stop()


@pytest.mark.parametrize("name", ["AmyloidPETCorrection", "ASLPerfusion"])
def test_module_registers_and_its_self_test_passes(scene, name):
    module, parent = importlib.import_module(name), types.SimpleNamespace()
    getattr(module, name)(parent)
    assert parent.categories == ["Quantification"]
    for slot in slicer.app.on_startup:
        slot()
    getattr(module, f"{name}Test")().runTest()


def test_asl_panel_gives_the_command_lines_numbers(open_module, cli, scene, tmp_path):
    series = write_study(tmp_path)
    assert (
        cli(
            "asl",
            series,
            "--grey",
            tmp_path / "grey.nii.gz",
            "--white",
            tmp_path / "white.nii.gz",
            "-o",
            tmp_path / "out",
        )[0]
        == 0
    )
    cli("rank", "demo", "-o", tmp_path / "ranker")
    expected = json.loads((tmp_path / "out/result.json").read_text())["regions"]["left frontal"]
    panel = open_module("ASLPerfusion")
    panel.click("openFileButton", answer=series)
    for tissue in ("grey", "white"):
        panel.select(scene.load_volume(tmp_path / f"{tissue}.nii.gz"), f"{tissue}Selector")
    panel.ui.rankerPath.currentPath = str(tmp_path / "ranker/ranker.json")
    panel.click("applyButton")
    assert panel.ui.resultsTable.item(0, 1).text() == f"{expected['grey_cbf']:.1f}", panel.ui.statusLabel.text
    assert "Severity: CDR" in panel.ui.summaryLabel.text and "simulated" in panel.ui.summaryLabel.text
    before, after = scene.render("AmyloidBefore"), scene.render("AmyloidAfter")
    assert np.ptp(before.astype(int), axis=2).mean() > 10
    assert (before != after).any(axis=2).mean() > 0.1
    panel.choose("greySelector", "")
    assert not panel.ui.resultsTable.rowCount
