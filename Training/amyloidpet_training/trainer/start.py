"""Fine-tuning: an existing model, relabelled for a site's own domains."""

from dataclasses import replace

import torch

from amyloidpet.correction.labels import label_named
from amyloidpet.network.generator import Generator, blend_and_strength
from amyloidpet.network.model_file import Model


def starting_generator(model: Model, domains: tuple[str, ...]) -> Generator:
    """Each new one-hot label starts by doing what the model does for that domain, its tracer, or its mean domain."""
    mean = torch.tensor([model.labels[domain] for domain in model.domains]).mean(dim=0).tolist()
    old_labels = torch.tensor([label_named(model, domain) or mean for domain in domains])
    if model.architecture.residual:
        old_labels, _ = blend_and_strength(old_labels)
    weights = model.generator().state_dict()
    for name in weights:
        if name.endswith("mapping.0.weight"):
            weights[name] = weights[name] @ old_labels.T
    generator = Generator(replace(model.architecture, label_size=len(domains)))
    generator.load_state_dict(weights)
    return generator
