"""All that a run needs to go on exactly where it stopped, in one safetensors file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file, save

from amyloidpet.errors import refusing
from amyloidpet.formats import stamped, unstamped
from amyloidpet.io.atomic import staged_file
from amyloidpet_training.trainer.cyclegan import WeightedCycleGAN

FORMAT_VERSION = 1
_METADATA_KEY = "amyloidpet_checkpoint"


@dataclass
class Position:
    run: dict[str, Any]  # the settings and data, which a resumed run must share
    step: int = 0
    best_error: float | None = None


def save_checkpoint(path: Path, system: WeightedCycleGAN, position: Position) -> None:
    tensors = {f"networks/{name}": tensor for name, tensor in system.networks.state_dict().items()}
    for name, optimiser in system.optimisers.items():
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{name}/{index}/{key}": tensor for key, tensor in state.items()}
    metadata = {_METADATA_KEY: json.dumps(stamped(asdict(position), FORMAT_VERSION))}
    with staged_file(path) as staged:
        staged.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, metadata))


def read_position(path: Path) -> Position:
    with refusing(f"the checkpoint {path.name} cannot be read", "start again in a new folder"):
        with safe_open(path, "numpy") as file:
            record = unstamped(json.loads(file.metadata()[_METADATA_KEY]), FORMAT_VERSION, path.name)
        return Position(**record)


def load_checkpoint(path: Path, system: WeightedCycleGAN) -> None:
    groups: dict[str, dict[str, Any]] = {}
    for name, tensor in load_file(path).items():
        group, key = name.rsplit("/", 1)
        groups.setdefault(group, {})[key] = tensor
    system.networks.load_state_dict(groups["networks"])
    for name, optimiser in system.optimisers.items():
        state = {int(group.split("/")[1]): held for group, held in groups.items() if group.startswith(f"{name}/")}
        optimiser.load_state_dict({"state": state, "param_groups": optimiser.state_dict()["param_groups"]})
