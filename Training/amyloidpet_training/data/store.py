"""Pairs prepared once, as the network sees them, in files that training maps into memory one at a time."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amyloidpet.correction.view import NetworkView
from amyloidpet.io.atomic import staged_file, write_json
from amyloidpet.io.fingerprint import change_stamp, files_of
from amyloidpet.progress import Progress, silent
from amyloidpet.version import VERSION
from amyloidpet.volume import Array
from amyloidpet_training.data.manifest import Entry
from amyloidpet_training.data.pairs import each_entry, load_pair

_HIGHEST_STORED = 1000  # times the brain's level; keeps an injection site inside half precision


@dataclass(frozen=True)
class StoredPair:
    """The file holds (image, slice, right, forward): the short scans, the full one, then any noise-free one."""

    path: Path
    domain: str
    split: str
    shape: tuple[int, ...]
    shorts: int
    roughness: tuple[float, ...]  # of each short scan, then of the full one

    @property
    def has_noise_free(self) -> bool:
        return self.shape[0] > self.shorts + 1

    def mapped(self) -> Array:
        """Callers let go of the map after each sample, so memory does not grow with the number of scans."""
        return np.memmap(self.path, np.float16, "r", shape=self.shape)


def prepare(
    entries: Sequence[Entry],
    folder: Path,
    *,
    head_crop: bool,
    minutes: float | None = None,
    progress: Progress = silent,
) -> list[StoredPair]:
    """Prepare the pairs that `folder` does not hold yet. Every unusable pair is named in one error."""
    return each_entry(entries, lambda entry: _prepared(entry, folder, head_crop, minutes), progress)


def _prepared(entry: Entry, folder: Path, head_crop: bool, minutes: float | None) -> StoredPair:
    tracer = entry.tracer.code if entry.tracer else None
    recipe = [VERSION, head_crop, minutes, entry.frames, tracer, [change_stamp(files_of(path)) for path in entry.paths]]
    path = folder / f"{hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:24]}.f16"
    index = path.with_suffix(".json")
    if not (index.exists() and path.exists()):
        pair = load_pair(entry, minutes)
        views = [NetworkView(volume, head_crop=head_crop) for volume in (*pair.shorts, pair.full)]
        volumes = [*pair.shorts, pair.full, *filter(None, [pair.noise_free])]
        images = np.stack([views[0].slices_of(volume) for volume in volumes])
        with staged_file(path) as staged:
            images.clip(-_HIGHEST_STORED, _HIGHEST_STORED).astype(np.float16).tofile(staged)
        write_json(
            index, {"shape": images.shape, "shorts": len(pair.shorts), "roughness": [v.roughness for v in views]}
        )
    held = json.loads(index.read_bytes())
    return StoredPair(path, entry.domain, entry.split, tuple(held["shape"]), held["shorts"], tuple(held["roughness"]))
