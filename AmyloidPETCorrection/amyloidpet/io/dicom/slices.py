"""Classic and enhanced files alike, as a flat list of slices; and that list as frames on one regular grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DT, TM

from amyloidpet.errors import InputError
from amyloidpet.io.dicom.files import value
from amyloidpet.io.sidecar import within_half_a_day
from amyloidpet.volume import LPS_TO_RAS, Array

SAME_POSITION_MM = 0.05
SPACING_TOLERANCE = 0.1  # of a slice: positions are often rounded, while a missing slice is a whole one out
_ORIENTATION_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Slice:
    header: Dataset
    number_in_file: int
    position: tuple[float, ...]
    plane: tuple[float, ...]  # orientation, pixel spacing, rows and columns
    slope: float
    intercept: float
    clock_s: float | None  # time of day at which its acquisition began
    reference_s: float | None  # FrameReferenceTime
    duration_s: float | None
    order: int  # the temporal position or image index, for files without times


def clock_seconds(text: Any) -> float | None:
    """The time of day in a DICOM time or date-time. Dates are not used: anonymisers shift them unevenly."""
    if not text:
        return None
    text = str(text).replace(":", "").strip()
    digits = len(text.split(".")[0].split("+")[0].split("-")[0])
    if digits == 8:  # a date alone
        return None
    time = DT(text) if digits > 8 else TM(text)
    return time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6


def slices_of(header: Dataset) -> Iterator[Slice]:
    if "PerFrameFunctionalGroupsSequence" not in header:
        if value(header, "NumberOfFrames", 1) > 1:
            raise InputError("the multi-frame file does not place its slices; export it as classic or enhanced PET")
        yield _slice(header, 0, [header])
        return
    shared = list(header.get("SharedFunctionalGroupsSequence") or [])[:1]
    for number, own in enumerate(header.PerFrameFunctionalGroupsSequence):
        macros = [item for group in (own, *shared) for macro in group if macro.VR == "SQ" for item in macro.value[:1]]
        yield _slice(header, number, [*macros, header])


def arrange(slices: list[Slice]) -> tuple[list[list[Slice]], Array]:
    """Frames in time order, each of slices in spatial order, and the voxel-to-RAS matrix."""
    planes = np.array([piece.plane for piece in slices])
    if np.ptp(planes, axis=0).max() > _ORIENTATION_TOLERANCE:
        raise InputError("the series' slices differ in size or orientation; export the volume alone")
    along_row, down_column, (row_mm, column_mm) = planes[0, :3], planes[0, 3:6], planes[0, 6:8]
    heights = np.array([piece.position for piece in slices]) @ np.cross(along_row, down_column)
    order = np.argsort(heights, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_POSITION_MM) + 1)
    if len(groups) < 2:
        raise InputError("the scan is a single 2-D slice; give the folder that holds the whole series")

    first_clock = next((piece.clock_s for piece in slices if piece.clock_s is not None), 0.0)

    def moment(piece: Slice) -> tuple[float, ...]:
        since = 0.0 if piece.clock_s is None else within_half_a_day(piece.clock_s - first_clock)
        is_timed = piece.clock_s is not None or piece.reference_s is not None
        return since, piece.reference_s or 0.0, 0 if is_timed else piece.order

    stacks = [sorted((slices[index] for index in group), key=moment) for group in groups]
    if any(moment(a) == moment(b) for stack in stacks for a, b in pairwise(stack)):
        raise InputError("the series has duplicate slices, at one position and time; remove the copies")
    positions = np.array([stack[0].position for stack in stacks])
    step = (positions[-1] - positions[0]) / (len(stacks) - 1)
    strays = np.linalg.norm(positions - positions[0] - np.arange(len(stacks))[:, None] * step, axis=1)
    if len({len(stack) for stack in stacks}) > 1 or strays.max() > SPACING_TOLERANCE * np.linalg.norm(step):
        raise InputError("slices are missing from the series, or unevenly spaced; copy the series again")
    affine = np.eye(4)
    affine[:3] = np.column_stack([along_row * column_mm, down_column * row_mm, step, positions[0]])
    return [list(frame) for frame in zip(*stacks, strict=True)], LPS_TO_RAS @ affine


def _slice(header: Dataset, number: int, places: list[Dataset]) -> Slice:
    def first(*keywords: str) -> Any:
        for keyword in keywords:
            for place in places:
                if (found := value(place, keyword)) is not None:
                    return found
        return None

    def seconds(milliseconds: Any) -> float | None:
        return None if milliseconds is None else float(milliseconds) / 1000

    geometry = [first(keyword) for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")]
    if any(part is None for part in geometry):
        raise InputError("a slice has no position, orientation or pixel spacing; export the series again with them")
    position, orientation, spacing = geometry
    slope = first("RescaleSlope", "RealWorldValueSlope")
    return Slice(
        header=header,
        number_in_file=number,
        position=tuple(map(float, position)),
        plane=(*map(float, orientation), *map(float, spacing), value(header, "Rows"), value(header, "Columns")),
        slope=1.0 if slope is None else float(slope),
        intercept=float(first("RescaleIntercept", "RealWorldValueIntercept") or 0),
        clock_s=clock_seconds(first("FrameAcquisitionDateTime", "AcquisitionTime", "AcquisitionDateTime")),
        reference_s=seconds(first("FrameReferenceTime")),
        duration_s=seconds(first("FrameAcquisitionDuration", "ActualFrameDuration")) or None,
        order=int(first("ImageIndex", "TemporalPositionIndex", "TemporalPositionIdentifier") or 0),
    )
