"""From a manifest's row to short scans and the full scan that they should become."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from amyloidpet.errors import InputError
from amyloidpet.frames import aligned_frames, choose_frames, combine_frames, first_minutes
from amyloidpet.head import activity_box, overlap
from amyloidpet.io.read import read_scan
from amyloidpet.motion import MotionTracker
from amyloidpet.progress import Progress, silent
from amyloidpet.scan import Scan
from amyloidpet.tracers import Tracer
from amyloidpet.volume import Volume
from amyloidpet_training.data.manifest import Entry

MOST_MOVEMENT_MM = 2.0
_READING_THREADS = 2
T = TypeVar("T")


@dataclass(frozen=True)
class Pair:
    """All on one grid. The full scan is on the first short scan's scale, so no network learns a change of units."""

    shorts: list[Volume]
    full: Volume
    noise_free: Volume | None = None

    @property
    def short(self) -> Volume:
        return self.shorts[0]


def load_pair(entry: Entry, minutes: float | None = None) -> Pair:
    try:
        if entry.scan:
            return pair_from_frames(read_scan(entry.scan), entry.tracer, entry.frames or None, minutes)
        short, full, *noise_free = (static_image(read_scan(path), entry.tracer) for path in entry.paths)
        return matched_pair([short], full, *noise_free)
    except InputError as error:
        raise InputError(f"line {entry.line}: {error}") from error


def each_entry(entries: Sequence[Entry], work: Callable[[Entry], T], progress: Progress = silent) -> list[T]:
    """Do `work` on every entry, and name all those that it refuses in one error."""

    def attempt(entry: Entry) -> T | InputError:
        try:
            return work(entry)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which would hold on to the images

    outcomes = []
    with ThreadPoolExecutor(_READING_THREADS) as pool:
        for outcome in pool.map(attempt, entries):
            outcomes.append(outcome)
            progress(len(outcomes) / len(entries), "Preparing scans")
    if faults := [str(outcome) for outcome in outcomes if isinstance(outcome, InputError)]:
        raise InputError(f"{len(faults)} of the manifest's pairs cannot be used: {' | '.join(faults)}")
    return [outcome for outcome in outcomes if not isinstance(outcome, InputError)]


def pair_from_frames(
    scan: Scan, tracer: Tracer | None, frames: str | None = None, minutes: float | None = None
) -> Pair:
    """Each frame, or each run of frames `minutes` long, against all of them."""
    indices = choose_frames(scan, tracer, frames=frames).indices
    per_short = len(first_minutes(scan.metadata, indices, minutes)) if minutes else 1
    if len(indices) <= per_short:
        raise InputError("the scan has too few frames to make a short and a full one; give a short/full pair")
    aligned = np.stack([frame for frame, _ in aligned_frames(scan, indices, tracer)])
    weights = np.array(scan.metadata.frame_durations_s or np.ones(len(scan.frames)), np.float32)[list(indices)]

    def mean_of(run: slice) -> Volume:
        return Volume(np.tensordot(weights[run] / weights[run].sum(), aligned[run], axes=1), scan.affine)

    full = mean_of(slice(None))
    unseen = np.where(np.isfinite(full.data), np.float32(0), np.float32("nan"))  # out of view in some frame
    starts = range(0, len(indices) - per_short + 1, per_short)
    return matched_pair([full.with_data(mean_of(slice(at, at + per_short)).data + unseen) for at in starts], full)


def matched_pair(shorts: list[Volume], full: Volume, noise_free: Volume | None = None) -> Pair:
    volumes = [volume.canonical().filled() for volume in (*shorts, full, *filter(None, [noise_free]))]
    if not all(volume.same_grid(volumes[0]) for volume in volumes):
        raise InputError("the short and full scans differ in grid; reconstruct both on one grid")
    first, full = volumes[0], volumes[len(shorts)]
    if np.array_equal(first.data, full.data):
        raise InputError("the short and full scans are the same image; check the two files")
    if (moved := MotionTracker(full).measure(first).distance_mm) > MOST_MOVEMENT_MM:
        raise InputError(f"the head moved {moved:.1f} mm between the short and full scans; realign or leave them out")
    box, _ = overlap(activity_box(full), full.data.shape)
    bright = full.data[box] > full.data[box].mean()
    totals = [volume.data[box][bright].sum(dtype=np.float64) for volume in volumes]
    if min(totals) <= 0:
        raise InputError("a short scan is empty; check the frames")
    scaled = [v.with_data(v.data * np.float32(totals[0] / total)) for v, total in zip(volumes, totals, strict=True)]
    return Pair(scaled[: len(shorts)], *scaled[len(shorts) :])


def static_image(scan: Scan, tracer: Tracer | None) -> Volume:
    return combine_frames(scan, choose_frames(scan, tracer).indices, tracer)[0]
