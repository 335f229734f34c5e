"""A model is one safetensors file: weights, with architecture, labels and training record in the metadata."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import safe_open

from amyloidpet.errors import refusing
from amyloidpet.formats import stamped, unstamped
from amyloidpet.io.atomic import sha256_of, staged_file
from amyloidpet.network.architecture import Architecture

if TYPE_CHECKING:
    from amyloidpet.network.generator import Generator

SHIPPED_MODEL = Path(__file__).with_name("default.safetensors")
FORMAT_VERSION = 1
_METADATA_KEY = "amyloidpet"
_MEND = "give a model.safetensors written by amyloidpet train"

Label = tuple[float, ...]


@dataclass(frozen=True)
class Model:
    """Reading one does not import torch; only `generator` does."""

    path: Path
    sha256: str
    architecture: Architecture
    domains: tuple[str, ...]  # in the order of the label's entries
    labels: dict[str, Label] = field(compare=False)  # the domains' one-hot labels and any fitted ones
    training: dict[str, Any] = field(compare=False)

    @property
    def trained_on(self) -> str:
        return str(self.training["trained_on"])

    def generator(self) -> "Generator":
        from safetensors.torch import load_file

        from amyloidpet.network.generator import Generator

        with refusing(f"the weights in {self.path.name} do not fit its architecture", _MEND):
            generator = Generator(self.architecture)
            generator.load_state_dict(load_file(self.path))
        return generator.eval().requires_grad_(False)


def read_model(path: Path | None = None) -> Model:
    path = path or SHIPPED_MODEL
    with refusing(f"{path.name} is not an amyloidpet model", _MEND):
        with safe_open(path, "numpy") as file:
            record = unstamped(json.loads(file.metadata()[_METADATA_KEY]), FORMAT_VERSION, path.name)
        shape = record["architecture"]
        architecture = Architecture(
            **shape | {name: tuple(shape[name]) for name in shape.keys() & {"widths", "planes"}}
        )
        labels = {name: tuple(label) for name, label in record["labels"].items()}
        return Model(path, sha256_of([path]), architecture, tuple(record["domains"]), labels, record["training"])


def write_model(
    path: Path, generator: "Generator", domains: tuple[str, ...], labels: dict[str, Label], training: dict[str, Any]
) -> None:
    from safetensors.torch import save

    record = {
        "architecture": asdict(generator.architecture),
        "domains": domains,
        "labels": labels,
        "training": training,
    }
    weights = {name: tensor.cpu().contiguous() for name, tensor in generator.state_dict().items()}
    with staged_file(path) as staged:
        staged.write_bytes(save(weights, {_METADATA_KEY: json.dumps(stamped(record, FORMAT_VERSION))}))


def one_hot_labels(domains: tuple[str, ...]) -> dict[str, Label]:
    return {name: tuple(float(name == other) for other in domains) for name in domains}
