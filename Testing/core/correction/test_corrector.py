import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from amyloidpet.correction import corrector as corrector_module
from amyloidpet.correction.corrector import Corrector
from amyloidpet.correction.labels import Calibration, choose_label, write_calibration
from amyloidpet.errors import InputError
from amyloidpet.network.model_file import read_model
from amyloidpet.tracers import TRACERS
from amyloidpet_training.evaluation.metrics import best_gaussian, nrmse
from amyloidpet_training.simulation.scanner import Scanner
from amyloidpet_training.simulation.subject import simulate_subject
from support.heads import QUICK, padded, stored_as

FBB = (1.0, 0.0, 0.0)


def correct(volume, device="cpu"):
    return Corrector(read_model(), device).correct(volume, FBB).volume


def assert_alike(a, b):
    np.testing.assert_allclose(a, b, atol=2e-5 * np.abs(b).max())


@pytest.mark.parametrize("scale", [1e-9, 3.7, 1e7])
def test_scaling_the_input_scales_the_output(subject, result, scale):
    assert_alike(
        correct(subject.short.with_data(subject.short.data * np.float32(scale))).data / scale, result.corrected.data
    )


@pytest.mark.parametrize("axes", ["LAS", "LPS", "PIR", "SLA"])
def test_axis_order_changes_nothing(subject, result, axes):
    stored = stored_as(subject.short, axes)
    corrected = correct(stored)
    assert corrected.same_grid(stored)
    assert_alike(stored_as(corrected, "RAS").data, result.corrected.data)


@pytest.mark.parametrize("filling", [0.0, np.nan])
def test_air_or_a_nan_border_changes_nothing(subject, result, filling):
    corrected = correct(padded(subject.short, ((31, 12), (7, 40), (5, 18)), filling)).data
    assert_alike(corrected[31:-12, 7:-40, 5:-18], result.corrected.data)
    np.testing.assert_array_equal(corrected[:, :, :5], filling)


def test_batch_size_changes_nothing(subject, result, monkeypatch):
    monkeypatch.setattr(corrector_module, "CPU_BATCH_PIXELS", 1)
    assert_alike(correct(subject.short).data, result.corrected.data)


def test_the_correction_fades_out_before_the_crop_ends(subject):
    roomy = padded(subject.short, ((30, 30),) * 3)
    noisy = roomy.with_data(roomy.data + np.random.default_rng(0).uniform(0, 60, roomy.data.shape).astype(np.float32))
    change = np.abs(correct(noisy).data - noisy.data).mean(axis=(1, 2))
    edge = np.flatnonzero(change)[0]
    assert edge > 15
    assert change[edge] < 0.5 * change[edge + 3]


def test_no_slice_stands_out(subject, result):
    before, after = (
        volume.data[20:-20, 25:-25, 15:-10].mean(axis=(0, 1)) for volume in (subject.short, result.corrected)
    )
    assert np.abs(np.diff(after, 2)).mean() < np.abs(np.diff(before, 2)).mean()


def test_beats_the_best_gaussian_on_a_fine_grid():
    scanner = Scanner(voxel_mm=1.2, slice_mm=3.0, axial_field_mm=152, iterations=2)
    fine = simulate_subject(replace(QUICK, scanner=scanner), np.random.default_rng(3))
    assert nrmse(correct(fine.short), fine.full) < nrmse(best_gaussian(fine.short, fine.full)[0], fine.full)


def test_works_without_the_numpy_bridge(subject, result, monkeypatch):
    for owner, name in (
        (torch, "from_numpy"),
        (torch, "as_tensor"),
        (torch.Tensor, "numpy"),
        (torch.Tensor, "__array__"),
    ):
        monkeypatch.setattr(owner, name, None)
    assert_alike(correct(subject.short).data, result.corrected.data)


@pytest.mark.parametrize(("room", "said"), [(3, "smaller batches"), (0, "on the CPU")])
def test_a_gpu_out_of_memory_retries_and_says_so(subject, result, monkeypatch, room, said):
    corrector, run = Corrector(read_model(), "cpu"), Corrector._run

    def on_a_small_gpu(self, slices, label, device, batch, progress):
        if device.type == "cuda" and batch > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return run(self, slices, label, torch.device("cpu"), batch, progress)

    monkeypatch.setattr(Corrector, "_run", on_a_small_gpu)
    corrector.device = torch.device("cuda")
    correction = corrector.correct(subject.short, FBB)
    assert said in " ".join(correction.warnings)
    assert_alike(correction.volume.data, result.corrected.data)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_cuda_agrees_with_the_cpu(subject):
    assert nrmse(correct(subject.short, "cuda"), correct(subject.short)) < 0.002


@pytest.mark.parametrize("label", [*itertools.product((-0.1, 1.1), repeat=3), (0.33, 0.33, 0.33), (0.5, 0.5, 0)])
def test_every_allowed_label_helps(subject, label):
    corrected = Corrector(read_model(), "cpu").correct(subject.short, label).volume
    assert nrmse(corrected, subject.full) < 0.8 * nrmse(subject.short, subject.full)


def test_unfamiliar_noise_warns(subject):
    wild = subject.short.data * np.random.default_rng(0).gamma(0.05, 20, subject.short.data.shape)
    assert "noisier" in Corrector(read_model(), "cpu").correct(subject.short.with_data(wild), FBB).warnings[0]


@pytest.mark.parametrize("typed", ["0.2,0.7,0.1", "[0.2, 0.7, 0.1]", "0,2; 0,7; 0,1", "0.2 0.7 0.1", (0.2, 0.7, 0.1)])
def test_typed_labels(typed):
    assert choose_label(read_model(), TRACERS["FBB"], typed).label == (0.2, 0.7, 0.1)


@pytest.mark.parametrize("typed", ["1,0", "5,0,0", "nan,0,0", "missing.json", " ", None])
def test_bad_labels_and_a_tracer_without_one_are_refused(typed):
    with pytest.raises(InputError, match="label"):
        choose_label(read_model(), TRACERS["PiB"], typed)


def test_a_calibration_belongs_to_one_model(tmp_path):
    write_calibration(Calibration("site", FBB, "0" * 64), tmp_path / "site.json")
    with pytest.raises(InputError, match="another model"):
        choose_label(read_model(), TRACERS["FBB"], tmp_path / "site.json")
