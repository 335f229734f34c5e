"""One optimisation step of L_adv + 10·L_cyc + 10·L_wls, or of L_wls alone."""

import torch
from torch import Tensor, nn

from amyloidpet.errors import RunError
from amyloidpet.network.architecture import Architecture
from amyloidpet.network.generator import Generator, draw_weights, middle_slice
from amyloidpet.network.stage import AdaINConvolution
from amyloidpet_training.data.samples import Batch
from amyloidpet_training.trainer import losses
from amyloidpet_training.trainer.networks import Discriminators, Generators
from amyloidpet_training.trainer.ranks import Ranks
from amyloidpet_training.trainer.settings import Settings

_GAN_BETAS = (0.5, 0.999)
_WARM_UP_SHARE = 0.02
_LARGEST_GRADIENT = 5.0


class WeightedCycleGAN:
    def __init__(
        self,
        architecture: Architecture,
        settings: Settings,
        ranks: Ranks,
        first_batch: Batch,
        *,
        start_from: Generator | None = None,
        mixed_precision: bool = False,
    ) -> None:
        self.settings, self._ranks, self._mixed_precision = settings, ranks, mixed_precision
        is_full = settings.objective == "cyclegan"
        torch.manual_seed(settings.seed)
        self.generators = Generators(architecture, with_cycle=is_full)
        self.generators.to_full.initialise(first_batch.short, first_batch.label)
        if start_from:
            self.generators.to_full.load_state_dict(start_from.state_dict())
        self.networks = nn.ModuleDict({"generators": self.generators})
        if self.generators.to_short:
            self.generators.to_short.initialise(middle_slice(first_batch.full), first_batch.label)
            self.networks["discriminators"] = Discriminators(architecture.widths[0])
            draw_weights(self.networks["discriminators"])
        self.networks.to(ranks.device)
        self._shared = {name: ranks.wrap(network) for name, network in self.networks.items()}

        layers = self.generators.modules() if settings.optimiser == "muon" else []
        kernels = {layer.weight: None for layer in layers if isinstance(layer, AdaINConvolution)}
        others = [parameter for parameter in self.generators.parameters() if parameter not in kernels]
        self.optimisers: dict[str, torch.optim.Optimizer] = {
            "generators": torch.optim.Adam(others, betas=(0.9, 0.99) if kernels else _GAN_BETAS, fused=True)
        }
        if kernels:
            self.optimisers["kernels"] = torch.optim.Muon(
                list(kernels), weight_decay=0.1, adjust_lr_fn="match_rms_adamw"
            )
        if is_full:
            parameters = self.networks["discriminators"].parameters()
            self.optimisers["discriminators"] = torch.optim.Adam(parameters, betas=_GAN_BETAS, fused=True)

    def step(self, batch: Batch, fraction_done: float) -> dict[str, float]:
        """Update every network once, and return the losses averaged over the ranks."""
        settings = self.settings
        decay = min(fraction_done / _WARM_UP_SHARE, 1, 1.4 * (1 - fraction_done) + 0.002) if settings.rate_decay else 1
        for optimiser in self.optimisers.values():
            optimiser.zero_grad()
            optimiser.param_groups[0]["lr"] = settings.rate * decay
        terms, fakes = self.generator_losses(batch)
        weights = {
            "adversarial": settings.adversarial_weight,
            "cycle": settings.cycle_weight,
            "wls": settings.wls_weight,
        }
        torch.stack([weights[name] * term for name, term in terms.items()]).sum().backward()
        if settings.objective == "cyclegan":
            terms["discriminator"] = self._discriminator_loss(batch, fakes)
            terms["discriminator"].backward()

        limit = _LARGEST_GRADIENT if settings.optimiser == "muon" else float("inf")
        gradient = nn.utils.clip_grad_norm_(self.generators.parameters(), limit)
        values = self._ranks.mean(torch.stack([*terms.values(), gradient]).detach())
        if not values.isfinite().all():
            raise RunError(
                "the loss is no longer finite; the checkpoints are intact;"
                " lower --rate, and --init from model.safetensors"
            )
        for optimiser in self.optimisers.values():
            optimiser.step()
        return dict(zip(terms, values.tolist(), strict=False))

    def generator_losses(self, batch: Batch) -> tuple[dict[str, Tensor], tuple[Tensor, ...]]:
        short, full = middle_slice(batch.short), middle_slice(batch.full)
        weight = batch.weight * losses.noise_weight(short, full) if self.settings.noise_weights else batch.weight
        with self._autocast():
            images = self._shared["generators"](batch.short, batch.full, batch.label)
        terms = {"wls": losses.weighted_least_squares(images[0], full, weight)}
        if self.settings.objective == "cyclegan":
            fake_full, fake_short, cycled_short, cycled_full = images
            terms["wls"] = terms["wls"] + losses.weighted_least_squares(fake_short, short, weight)
            terms["cycle"] = losses.cycle_loss(cycled_short, short) + losses.cycle_loss(cycled_full, full)
            discriminators = self.networks["discriminators"].requires_grad_(False)
            with self._autocast():
                ((on_full, on_short),) = discriminators((fake_full, fake_short))
            discriminators.requires_grad_(True)
            terms["adversarial"] = losses.adversarial_loss(on_full) + losses.adversarial_loss(on_short)
        return terms, tuple(image.detach() for image in images[:2])

    def _discriminator_loss(self, batch: Batch, fakes: tuple[Tensor, ...]) -> Tensor:
        with self._autocast():
            on_real, on_fake = self._shared["discriminators"](
                (middle_slice(batch.full), middle_slice(batch.short)), fakes
            )
        return losses.discriminator_loss(on_real[0], on_fake[0]) + losses.discriminator_loss(on_real[1], on_fake[1])

    def _autocast(self) -> torch.autocast:
        # Without the cache: F first runs without gradients, and its cached weights would then carry none.
        return torch.autocast(self._ranks.device.type, torch.bfloat16, self._mixed_precision, cache_enabled=False)
