"""Choosing a scan's frames and combining them into one image."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from amyloidpet.errors import InputError
from amyloidpet.motion import MotionTracker
from amyloidpet.scan import Metadata, Scan
from amyloidpet.tracers import Tracer
from amyloidpet.volume import Array, Volume

FLUORINE_18_HALF_LIFE_S = 6586.2
CARBON_11_HALF_LIFE_S = 1221.8
LONGEST_UNTIMED_MINUTES = 30
MOST_UNTIMED_FRAMES = 6  # 30 minutes of the usual 5-minute frames
WINDOW_SLACK_MINUTES = 5  # scans seldom start on the minute
MOVED_MM = 1.0  # less is left alone: resampling would cost more sharpness than it wins
MOST_MOVEMENT_MM = 30.0
_LONGEST_LEAD_S = 300
_COUNT_UNITS = ("cnts", "counts", "propcnts")


@dataclass(frozen=True)
class FrameChoice:
    indices: tuple[int, ...]  # counted from zero
    reason: str
    minutes: float | None = None
    after_injection_minutes: tuple[float, float] | None = None
    unfit_for_centiloid: str = ""  # why not, if not
    warnings: tuple[str, ...] = ()

    @property
    def numbers(self) -> list[int]:
        return [index + 1 for index in self.indices]


def parse_numbers(text: str, count: int, what: str = "frames") -> tuple[int, ...]:
    """`1`, `1-2` or `1,3-4`, counted from one, as indices counted from zero."""
    indices: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d+)\s*(?:[-–:]\s*(\d+)\s*)?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= count:
            raise InputError(
                f"{what} '{text}' do not fit the {count} that there are; count from 1, as in 1 or 1-{count}"
            )
        indices.update(range(int(match[1]) - 1, int(match[2] or match[1])))
    return tuple(sorted(indices))


def choose_frames(
    scan: Scan, tracer: Tracer | None, *, frames: str | None = None, minutes: float | None = None
) -> FrameChoice:
    """`frames` if given, else those in the tracer's window; `minutes` then keeps that much from their start."""
    metadata, count = scan.metadata, len(scan.frames)
    times = _minutes_after_injection(metadata) if tracer else None
    if frames:
        indices, reason = parse_numbers(frames, count), "as asked"
    elif count == 1:
        indices, reason = (0,), "the only frame"
    elif tracer and times is not None:
        indices, reason = _in_window(times, tracer)
    else:
        _check_short_enough(metadata, count)
        indices, reason = tuple(range(count)), "all frames, as no imaging window can be applied"
    if minutes is not None:
        indices, reason = first_minutes(metadata, indices, minutes), f"the first {minutes:g} min of: {reason}"

    durations = metadata.frame_durations_s
    length = sum(durations[index] for index in indices) / 60 if durations else None
    warnings = [] if durations or len(indices) == 1 else ["Frame durations are absent; the frames count equally."]
    if tracer is None or times is None:
        warnings.append("Injection or frame times are absent, so the imaging window was not checked.")
        return FrameChoice(indices, reason, length, warnings=tuple(warnings))
    chosen = times[list(indices)]
    start, end = float(chosen.min()), float(chosen.max())
    opens, closes = tracer.window_minutes
    timing = f"The frames run from {start:.0f} to {end:.0f} min after injection"
    window = f"{tracer.code}'s Centiloid equation is for {opens:g} to {closes:g} min"
    unfit = ""
    if start < tracer.earliest_minutes - 1 or not _inside(chosen, tracer, WINDOW_SLACK_MINUTES).any():
        unfit = f"{timing}, but {window}."
    elif start < opens - WINDOW_SLACK_MINUTES or end > closes + WINDOW_SLACK_MINUTES:
        warnings.append(f"{timing}; {window}.")
    return FrameChoice(indices, reason, length, (start, end), unfit, tuple(warnings))


def first_minutes(metadata: Metadata, indices: tuple[int, ...], minutes: float) -> tuple[int, ...]:
    if not metadata.frame_durations_s:
        raise InputError("the scan has no frame durations, so --minutes cannot choose; use --frames")
    totals = np.cumsum([metadata.frame_durations_s[index] for index in indices]) / 60
    nearest = int(np.abs(totals - minutes).argmin())
    if not abs(totals[nearest] - minutes) <= 0.1 * minutes:
        offered = ", ".join(f"{total:.3g}" for total in totals[:8])
        raise InputError(f"whole frames do not add up to {minutes:g} min; choose from {offered}, or use --frames")
    return indices[: nearest + 1]


def combine_frames(scan: Scan, indices: tuple[int, ...], tracer: Tracer | None = None) -> tuple[Volume, float]:
    """The duration-weighted mean on one decay reference, and the largest movement that was undone, in mm."""
    if len(indices) == 1:
        return scan.frame(indices[0]), 0.0
    total = np.zeros_like(scan.frames[0], np.float32)
    covered = np.zeros_like(total)
    durations = np.array(scan.metadata.frame_durations_s or np.ones(len(scan.frames)))
    weights = durations[list(indices)] / durations[list(indices)].sum()
    moved_mm = 0.0
    for weight, (frame, distance_mm) in zip(weights, aligned_frames(scan, indices, tracer), strict=True):
        seen = np.isfinite(frame)
        np.add(total, frame * np.float32(weight), out=total, where=seen)
        covered += seen * np.float32(weight)
        moved_mm = max(moved_mm, distance_mm)
    return Volume(np.divide(total, covered, out=np.full_like(total, np.nan), where=covered > 0), scan.affine), moved_mm


def aligned_frames(scan: Scan, indices: tuple[int, ...], tracer: Tracer | None) -> Iterator[tuple[Array, float]]:
    """Each frame in the first one's position and units, NaN where it moved out of view, and how far it had moved."""
    factors = _to_common_reference(scan.metadata, len(scan.frames), tracer)
    tracker = MotionTracker(scan.frame(indices[0]))
    for index in indices:
        frame, distance_mm = scan.frames[index], 0.0
        if index != indices[0] and (movement := tracker.measure(scan.frame(index))).distance_mm > MOVED_MM:
            if movement.distance_mm > MOST_MOVEMENT_MM:
                raise InputError(
                    f"frame {index + 1} cannot be aligned with frame {indices[0] + 1}; choose with --frames"
                )
            to_source = np.linalg.inv(scan.affine) @ movement.matrix @ scan.affine
            seen = ndimage.affine_transform(np.isfinite(frame), to_source, order=0, mode="grid-constant")
            moved = ndimage.affine_transform(scan.frame(index).filled().data, to_source, order=1, mode="nearest")
            frame, distance_mm = np.where(seen, moved, np.float32("nan")), movement.distance_mm
        yield frame * np.float32(factors[index]), distance_mm


def decay_correction(starts_s: Array, durations_s: Array, half_life_s: float) -> Array:
    """What turns the mean activity over each interval into the activity at time zero."""
    rate = np.log(2) / half_life_s
    return np.exp(rate * starts_s) * rate * durations_s / -np.expm1(-rate * durations_s)


def _to_common_reference(metadata: Metadata, count: int, tracer: Tracer | None) -> Array:
    """Frames that the scanner already corrected for decay are left as they are, whatever its reference time."""
    factors = np.ones(count)
    starts, durations = metadata.frame_starts_s, metadata.frame_durations_s
    if durations and metadata.units.lower() in _COUNT_UNITS:
        factors *= durations[0] / np.array(durations)
    if metadata.decay_corrected is False:
        if not (starts and durations):
            raise InputError("the frames are not corrected for decay and have no times; choose one with --frames")
        usual = CARBON_11_HALF_LIFE_S if tracer and tracer.code == "PiB" else FLUORINE_18_HALF_LIFE_S
        factors *= decay_correction(np.array(starts) - starts[0], np.array(durations), metadata.half_life_s or usual)
    return factors


def _minutes_after_injection(metadata: Metadata) -> Array | None:
    """Each frame's start and end."""
    if metadata.injection_s is None or not metadata.frame_starts_s:
        return None
    starts = np.array(metadata.frame_starts_s) - metadata.injection_s
    if starts[0] < -_LONGEST_LEAD_S:  # a scan that began long before its injection has a false injection time
        return None
    return np.column_stack([starts, starts + (metadata.frame_durations_s or 0)]) / 60


def _inside(times: Array, tracer: Tracer, slack: float) -> Array:
    middles = times.mean(axis=1)
    return (middles >= tracer.window_minutes[0] - slack) & (middles <= tracer.window_minutes[1] + slack)


def _in_window(times: Array, tracer: Tracer) -> tuple[tuple[int, ...], str]:
    window = "{}'s window, {:g} to {:g} min after injection".format(tracer.code, *tracer.window_minutes)
    is_late = times[:, 0] >= tracer.earliest_minutes - 1
    for chosen, reason in (
        (_inside(times, tracer, 0) & is_late, f"those in {window}"),
        (_inside(times, tracer, WINDOW_SLACK_MINUTES) & is_late, f"those next to {window}"),
        (is_late, f"the late frames, as none lies in {window}"),
    ):
        if chosen.any():
            return tuple(np.flatnonzero(chosen).tolist()), reason
    return tuple(range(len(times))), f"all frames, as none lies in {window}"


def _check_short_enough(metadata: Metadata, count: int) -> None:
    starts, durations = metadata.frame_starts_s, metadata.frame_durations_s
    if not starts:
        if count > MOST_UNTIMED_FRAMES:
            raise InputError(f"the scan has {count} frames and no times, so some may be early; choose with --frames")
    elif (span := (starts[-1] + (durations[-1] if durations else 0) - starts[0]) / 60) > LONGEST_UNTIMED_MINUTES + 0.5:
        raise InputError(f"the scan spans {span:.0f} min and its imaging window is unknown; choose with --frames")
