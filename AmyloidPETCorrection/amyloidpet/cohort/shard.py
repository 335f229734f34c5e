"""This process's share of a cohort, under torchrun or in a Slurm array."""

import os
import re
from dataclasses import dataclass

from amyloidpet.errors import InputError


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1


def find_shard(asked: str | None = None) -> Shard:
    """`asked` is like `2/8`, counted from one. Ranks that torchrun starts inside an array task split its share."""
    task = Shard()
    if asked:
        match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", asked)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"the shard '{asked}' is not understood; write it like 2/8, counting from 1")
        task = Shard(int(match[1]) - 1, int(match[2]))
    elif "SLURM_ARRAY_TASK_ID" in os.environ:
        number = int(os.environ["SLURM_ARRAY_TASK_ID"])
        count, first = (int(os.environ.get(f"SLURM_ARRAY_TASK_{key}", 0)) for key in ("COUNT", "MIN"))
        step = int(os.environ.get("SLURM_ARRAY_TASK_STEP", 1))
        task = Shard((number - first) // step, count)
        if not 0 <= task.index < count or int(
            os.environ.get("SLURM_ARRAY_TASK_MAX", first + step * (count - 1))
        ) != first + step * (count - 1):
            raise InputError("the Slurm array's numbers are not evenly spaced; use --array=0-N, or give --shard")
    ranks = int(os.environ.get("WORLD_SIZE", 1))
    return Shard(task.index + task.count * int(os.environ.get("RANK", 0)), task.count * ranks)
