from dataclasses import replace

import pytest
import torch

from amyloidpet.network.architecture import PRESETS
from amyloidpet_training.data.samples import Batch, domain_weights
from amyloidpet_training.trainer import losses
from amyloidpet_training.trainer.cyclegan import WeightedCycleGAN
from amyloidpet_training.trainer.ranks import Ranks
from amyloidpet_training.trainer.settings import PRESET_SETTINGS


def images(*rows):
    return torch.tensor(rows, dtype=torch.float32)[:, None, None]


def test_each_loss_on_a_case_worked_by_hand():
    a, b = images([1, 2], [3, 0]), images([0, 2], [1, 1])
    assert losses.adversarial_loss(a) == (0 + 1 + 4 + 1) / 4
    assert losses.discriminator_loss(a, b) == (0 + 1 + 4 + 1) / 4 + (0 + 4 + 1 + 1) / 4
    assert losses.cycle_loss(a, b) == (1 + 0 + 4 + 1) / 4
    assert losses.weighted_least_squares(a, b, torch.tensor([0.5, 0.25])) == (0.25 * 1 + 0.0625 * 5) / 4


def test_the_papers_domain_weights():
    weights = domain_weights({"FBB": 734, "FMM": 365, "FPN": 173})
    assert list(weights.values()) == pytest.approx([0.13786, 0.27723, 0.58491], abs=1e-5)


@pytest.fixture
def paper():
    torch.manual_seed(1)
    batch = Batch(torch.rand(2, 1, 32, 32), torch.rand(2, 1, 32, 32), torch.eye(3)[:2], torch.tensor([0.2, 0.8]))
    architecture = replace(PRESETS["paper"], widths=(8, 8, 16))
    return WeightedCycleGAN(architecture, PRESET_SETTINGS["paper"], Ranks(0, 1, torch.device("cpu")), batch), batch


def test_the_objective_is_put_together_as_the_paper_has_it(paper):
    system, (z, x, c, w) = paper
    g, f, d = system.generators.to_full, system.generators.to_short, system.networks["discriminators"]
    w = w.view(2, 1, 1, 1)
    expected = {
        "wls": ((w * (g(z, c) - x)) ** 2).mean() + ((w * (f(x, c) - z)) ** 2).mean(),
        "cycle": ((f(g(z, c), c) - z) ** 2).mean() + ((g(f(x, c), c) - x) ** 2).mean(),
        "adversarial": ((d.of_full(g(z, c)) - 1) ** 2).mean() + ((d.of_short(f(x, c)) - 1) ** 2).mean(),
        "discriminator": (
            (d.of_full(x) - 1) ** 2 + d.of_full(g(z, c)) ** 2 + (d.of_short(z) - 1) ** 2 + d.of_short(f(x, c)) ** 2
        ).mean(),
    }
    total = expected["adversarial"] + 10 * expected["cycle"] + 10 * expected["wls"]
    watched = (g.last.weight, f.encoders[0].first.weight, d.of_full[0].weight)
    gradients = [*torch.autograd.grad(total, watched[:2]), *torch.autograd.grad(expected["discriminator"], watched[2])]
    assert system.step(paper[1], 0.5) == pytest.approx(
        {name: value.item() for name, value in expected.items()}, rel=1e-5
    )
    for weight, gradient in zip(watched, gradients, strict=True):
        torch.testing.assert_close(weight.grad, gradient, rtol=1e-3, atol=1e-5)


def test_the_papers_settings_and_initialisation(paper):
    settings = paper[0].settings
    assert (settings.objective, settings.optimiser, settings.rate, settings.epochs, settings.batch) == (
        "cyclegan",
        "adam",
        2e-4,
        200,
        32,
    )
    for network in paper[0].networks.values():
        weights = torch.cat([parameter.flatten() for parameter in network.parameters() if parameter.ndim > 1])
        assert weights.std().item() == pytest.approx(0.01, rel=0.03)
