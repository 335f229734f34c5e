"""This process's place among those that torchrun started, if it did."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from amyloidpet.correction.device import choose_device
from amyloidpet.errors import InputError

_PATIENCE = timedelta(hours=6)  # the others wait this long while the first prepares the scans
T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    rank: int
    count: int
    device: torch.device

    @property
    def is_writer(self) -> bool:
        return self.rank == 0

    def wrap(self, module: nn.Module) -> nn.Module:
        if self.count == 1:
            return module
        if self.device.type == "cuda":
            module = nn.SyncBatchNorm.convert_sync_batchnorm(module)
        return nn.parallel.DistributedDataParallel(module)

    def mean(self, values: Tensor) -> Tensor:
        if self.count > 1:
            distributed.all_reduce(values)
        return values / self.count

    def from_writer(self, work: Callable[[], T]) -> T:
        """Run `work` on the writer alone, and hand its result or its refusal to every rank."""
        outcome: list[Any] = [None]
        if self.is_writer:
            try:
                outcome = [work()]
            except InputError as error:
                outcome = [error]
        if self.count > 1:
            distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], InputError):
            raise outcome[0]
        return outcome[0]


@contextmanager
def joined_ranks(device_name: str) -> Iterator[Ranks]:
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Ranks(0, 1, device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
