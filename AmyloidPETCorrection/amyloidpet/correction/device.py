"""Choosing where the network runs, and getting arrays there."""

import re
from contextlib import AbstractContextManager

import numpy as np
import torch

from amyloidpet.errors import InputError
from amyloidpet.volume import Array


def choose_device(name: str) -> torch.device:
    name = name.strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise InputError(f"unknown device '{name}'; use auto, cpu, cuda, cuda:N or mps")
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name != "cpu" and (f"{name}:0" if name == "cuda" else name) not in accelerators():
        raise InputError(f"the device {name} is not available here; use --device cpu")
    return torch.device(name)


def accelerators() -> dict[str, str]:
    """The name that `choose_device` takes, and the maker's name, of each GPU."""
    found = {f"cuda:{index}": torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())}
    return found | ({"mps": "Apple GPU"} if torch.backends.mps.is_available() else {})


def reduced_precision(device: torch.device) -> AbstractContextManager[object]:
    """Half precision on CUDA; a CPU's results stay in single precision, and so alike on every machine."""
    on_cuda = device.type == "cuda"
    return torch.autocast("cuda" if on_cuda else "cpu", enabled=on_cuda)


def shared_tensor(array: Array) -> torch.Tensor:
    """A tensor on a C-ordered float32 array's memory. Unlike `from_numpy`, it works with Slicer's torch on macOS."""
    return torch.frombuffer(array, dtype=torch.float32).view(array.shape)


def to_array(tensor: torch.Tensor) -> Array:
    array = np.empty(tensor.shape, np.float32)
    shared_tensor(array).copy_(tensor.detach())
    return array
