import json
from dataclasses import replace

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from amyloidpet.errors import InputError
from amyloidpet.network import haar
from amyloidpet.network.architecture import PRESETS
from amyloidpet.network.generator import Generator
from amyloidpet.network.model_file import SHIPPED_MODEL, read_model
from amyloidpet.network.planes import through_planes
from amyloidpet.network.stage import AdaINConvolution, Stage

halves = st.integers(1, 9)


def random_generator(preset):
    torch.manual_seed(0)
    generator = Generator(replace(PRESETS[preset], widths=(4, 6, 8, 8)))
    for parameter in generator.parameters():
        torch.nn.init.normal_(parameter, std=0.15)
    return generator


@given(halves, halves)
def test_haar_bands_are_those_of_pywavelets(height, width):
    image = np.random.default_rng(height * 10 + width).normal(size=(2, 3, 2 * height, 2 * width))
    approximation, details = pywt.dwt2(image, "haar")
    low, high = haar.decompose(torch.tensor(image))
    np.testing.assert_allclose(2 * low, approximation, atol=1e-12)
    np.testing.assert_allclose(high, pywt.idwt2((None, details), "haar"), atol=1e-12)
    np.testing.assert_allclose(haar.reconstruct(low, high), image, atol=1e-12)
    other = torch.rand_like(low)
    np.testing.assert_allclose(
        haar.reconstruct(other, high), pywt.idwt2((2 * other.numpy(), details), "haar"), atol=1e-12
    )


@pytest.mark.parametrize("preset", PRESETS)
@given(height=st.integers(1, 41), width=st.integers(1, 41))
def test_any_image_size(preset, height, width):
    generator = random_generator(preset)
    output = generator(torch.rand(2, generator.architecture.context_slices, height, width), torch.eye(3)[:2])
    assert output.shape == (2, 1, height, width)
    assert output.isfinite().all()


@pytest.mark.parametrize("preset", PRESETS)
def test_label_changes_the_output_and_folding_it_does_not(preset):
    generator = random_generator(preset)
    slices = torch.rand(1, generator.architecture.context_slices, 24, 24)
    together = generator(slices.expand(3, -1, -1, -1), torch.eye(3))
    assert (together[0] - together[1]).abs().max() > 1e-3
    torch.testing.assert_close(generator(slices, torch.eye(3)[1:2])[0], together[1], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("preset", "axes"), [("paper", (2, 3)), ("default", (0, 2, 3))])
def test_adain_gives_each_channel_the_mean_and_spread_asked_for(preset, axes):
    layer = AdaINConvolution(2, 3, PRESETS[preset], pads_ahead=True)
    torch.nn.init.normal_(layer.weight)
    layer.is_measuring = True
    mean, spread = torch.tensor([[1.0, -2, 3]]), torch.tensor([[0.5, 2, 4]])
    output = layer(torch.rand(4, 2, 32, 32), mean, spread).detach()
    assert (output.mean(axes) - mean).abs().max() < 1e-3
    assert (output.std(axes) - spread).abs().max() < 1e-2


def test_even_kernels_do_not_shift_the_image():
    stage = Stage(1, 1, 1, replace(PRESETS["paper"], statistics="stored"))
    for parameter in stage.parameters():
        torch.nn.init.zeros_(parameter)
    for layer in (stage.first, stage.second):
        torch.nn.init.ones_(layer.weight)
    point = torch.zeros(1, 1, 15, 15)
    point[..., 7, 7] = 1
    response = stage(point, torch.zeros(1, 3))
    assert response.max() > 0
    torch.testing.assert_close(response, response.flip(2, 3))


def test_two_planes_give_the_mean_of_each_alone():
    shipped, label = read_model().generator(), torch.tensor([[1.0, 0, 0]])
    image = torch.rand(10, 12, 14, generator=torch.Generator().manual_seed(0))

    def through(planes, image):
        shipped.architecture = replace(shipped.architecture, planes=planes)
        return through_planes(shipped, image, label, batch=3)

    axial, coronal = through(("axial",), image), through(("axial",), image.movedim(2, 0)).movedim(0, 2)
    assert (axial - coronal).abs().mean() > 1e-3
    torch.testing.assert_close(through(("axial", "coronal"), image), (axial + coronal) / 2)


def test_a_model_file_that_names_no_planes_is_axial(tmp_path):
    with safe_open(SHIPPED_MODEL, "numpy") as file:
        record = json.loads(file.metadata()["amyloidpet"])
    record["architecture"].pop("planes", None)
    save_file(load_file(SHIPPED_MODEL), tmp_path / "old.safetensors", {"amyloidpet": json.dumps(record)})
    assert read_model(tmp_path / "old.safetensors").architecture.planes == ("axial",)


def test_shipped_model_is_small_and_has_its_labels():
    model = read_model()
    assert SHIPPED_MODEL.stat().st_size < 10e6
    assert [model.labels[name] for name in ("FBB", "FMM", "FPN")] == [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    assert len(model.labels["FBP"]) == 3
    assert "simulated" in model.trained_on


def test_pickles_and_newer_models_are_refused(tmp_path):
    torch.save({}, tmp_path / "old.pt")
    with pytest.raises(InputError, match="not an amyloidpet model"):
        read_model(tmp_path / "old.pt")
    save_file(
        load_file(SHIPPED_MODEL), tmp_path / "new.safetensors", {"amyloidpet": json.dumps({"format_version": 99})}
    )
    with pytest.raises(InputError, match="newer"):
        read_model(tmp_path / "new.safetensors")
