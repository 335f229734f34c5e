"""A PET DICOM series as a Scan."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.pixels import pixel_array
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from amyloidpet.errors import InputError, refusing
from amyloidpet.frames import FLUORINE_18_HALF_LIFE_S, decay_correction
from amyloidpet.io.dicom.files import Series, choose_series, files_under, find_series, value
from amyloidpet.io.dicom.slices import Slice, arrange, clock_seconds, slices_of
from amyloidpet.io.sidecar import within_half_a_day
from amyloidpet.scan import Metadata, Scan, check_size
from amyloidpet.volume import Array

_PHILIPS_SCALES = ((0x70531009, "BQML"), (0x70531000, "GML"))  # what turns its counts into concentration, or SUV


def read_dicom(path: Path, series: str | None = None) -> Scan:
    return read_dicom_files(files_under(path) if path.is_dir() else [path], series)


def read_dicom_files(files: Iterable[Path], series: str | None = None) -> Scan:
    # pydicom's warnings quote the values that it dislikes, and they may name the patient.
    with (
        warnings.catch_warnings(action="ignore"),
        refusing("a DICOM file is damaged or cut short", "copy the series again"),
    ):
        return _scan_of(choose_series(find_series(files), series))


def _scan_of(series: Series) -> Scan:
    frames, affine = arrange([piece for header in series.headers for piece in slices_of(header)])
    first = frames[0][0].header
    shape = (first.Columns, first.Rows, len(frames[0]))
    check_size(shape, len(frames))
    metadata = _metadata(series, frames)

    data = np.empty((len(frames), *shape[::-1]), np.float32)
    places: dict[int, list[tuple[Slice, Array, float]]] = {}
    for frame, planes in zip(frames, data, strict=True):
        gains = _bed_decay(frame, metadata)
        for piece, plane, gain in zip(frame, planes, gains, strict=True):
            places.setdefault(id(piece.header), []).append((piece, plane, gain))
    for header in series.headers:
        stored, scale = _stored_values(header), _units(header)[1]
        for piece, plane, gain in places[id(header)]:
            np.multiply(stored[piece.number_in_file], np.float32(piece.slope * gain * scale), out=plane)
            if piece.intercept:
                plane += np.float32(piece.intercept * gain * scale)
    files = tuple(Path(str(header.filename)) for header in {id(p.header): p.header for f in frames for p in f}.values())
    return Scan(data.transpose(0, 3, 2, 1), affine, metadata, files, first)


def _stored_values(header: Dataset) -> Array:
    shape = (-1, value(header, "Rows"), value(header, "Columns"))
    pixels = header.get_item("PixelData", keep_deferred=True)
    syntax = value(header.file_meta, "TransferSyntaxUID", ImplicitVRLittleEndian)
    if syntax.is_compressed:
        from amyloidpet.io.dicom.compressed import decompressed  # SimpleITK is slow to import

        return decompressed(str(header.filename)).reshape(shape)
    is_plain = (
        syntax in (ImplicitVRLittleEndian, ExplicitVRLittleEndian)
        and value(header, "BitsAllocated") == value(header, "BitsStored") == 16
    )
    if not (is_plain and isinstance(pixels, RawDataElement)):
        return pixel_array(header.filename).reshape(shape)
    # Nearly every PET file; going round pydicom's decoder halves the time that a long series takes.
    count = shape[1] * shape[2] * int(value(header, "NumberOfFrames", 1))
    kind = "<i2" if value(header, "PixelRepresentation") else "<u2"
    stored = np.fromfile(str(header.filename), kind, min(count, pixels.length // 2), offset=pixels.value_tell)
    if len(stored) < count:
        raise InputError("a DICOM file of the series is cut short; copy the series again")
    return stored.reshape(shape)


def _units(header: Dataset) -> tuple[str, float]:
    units = str(value(header, "Units", ""))
    if units == "CNTS":
        for tag, scaled_units in _PHILIPS_SCALES:
            if tag in header and header[tag].value and (scale := float(header[tag].value)) > 0:
                return scaled_units, scale
    return units, 1.0


def _metadata(series: Series, frames: list[list[Slice]]) -> Metadata:
    first = frames[0][0].header
    drug = (first.get("RadiopharmaceuticalInformationSequence") or [Dataset()])[0]
    codes = [str(code.get("CodeMeaning", "")) for code in drug.get("RadiopharmaceuticalCodeSequence") or []]
    zero, starts = _frame_starts(frames, clock_seconds(value(first, "SeriesTime")))
    injected = clock_seconds(value(drug, "RadiopharmaceuticalStartDateTime"))
    injected = clock_seconds(value(drug, "RadiopharmaceuticalStartTime")) if injected is None else injected
    durations = [frame[0].duration_s for frame in frames]
    decay = value(first, "DecayCorrected") or value(first, "DecayCorrection")
    corrections = value(first, "CorrectedImage")

    expected = int(value(first, "NumberOfSlices", 0))
    is_one_bed = len({piece.clock_s for piece in frames[0]}) == 1  # overlapping beds are counted twice in that tag
    if is_one_bed and len(frames[0]) < expected:
        raise InputError(
            f"slices are missing: the header says {expected}, and there are {len(frames[0])}; copy them all"
        )
    expected_frames = int(value(first, "NumberOfTimeSlices", 0))
    shortfall = f"The header speaks of {expected_frames} frames, and {len(frames)} are present."
    return Metadata(
        tracer=" ".join([str(drug.get("Radiopharmaceutical") or ""), *codes]).strip(),
        modality="PT",
        units=_units(first)[0],
        frame_starts_s=starts,
        frame_durations_s=tuple(filter(None, durations)) if all(durations) else None,
        injection_s=None if injected is None or zero is None else within_half_a_day(injected - zero),
        half_life_s=float(value(drug, "RadionuclideHalfLife", 0)) or None,
        decay_corrected=decay not in ("NONE", "NO") if decay else "DECY" in corrections if corrections else None,
        attenuation_corrected=series.attenuation_corrected,
        already_corrected=series.already_corrected,
        warnings=(shortfall,) if len(frames) < expected_frames else (),
    )


def _frame_starts(
    frames: list[list[Slice]], series_clock: float | None
) -> tuple[float | None, tuple[float, ...] | None]:
    """The time of day at which the first frame began, and each frame's start after that."""
    clocks = [[piece.clock_s for piece in frame if piece.clock_s is not None] for frame in frames]
    zero = series_clock
    if all(clocks):
        since = [min(within_half_a_day(clock - clocks[0][0]) for clock in frame) for frame in clocks]
        zero = clocks[0][0] + since[0]
        if len(set(since)) == len(frames):
            return zero, tuple(start - since[0] for start in since)
    if len(frames) == 1:
        return zero, (0.0,)
    # Some scanners give every frame the series' time. FrameReferenceTime is then a frame's start, or its middle.
    leading = [frame[0] for frame in frames]
    if any(piece.reference_s is None for piece in leading):
        return zero, None
    references = np.array([piece.reference_s for piece in leading], float)
    halves = np.array([piece.duration_s or 0.0 for piece in leading]) / 2
    as_starts, as_middles = (
        np.abs(np.diff(references - offset) - 2 * halves[:-1]).sum() for offset in (0 * halves, halves)
    )
    starts = references - halves if as_middles <= as_starts and references[0] > 0.9 * halves[0] else references
    if series_clock is not None and starts[0] > 0 and zero == series_clock:
        zero = series_clock + starts[0]
    return zero, tuple((starts - starts[0]).tolist())


def _bed_decay(frame: list[Slice], metadata: Metadata) -> Array:
    """Without decay correction, later bed positions are brought back to the frame's first."""
    clocks = [piece.clock_s for piece in frame if piece.clock_s is not None]
    if metadata.decay_corrected is not False or len(clocks) < len(frame):
        return np.ones(len(frame))
    starts = np.array([within_half_a_day(clock - clocks[0]) for clock in clocks])
    durations = np.array([piece.duration_s or 1.0 for piece in frame])
    factors = decay_correction(starts, durations, metadata.half_life_s or FLUORINE_18_HALF_LIFE_S)
    return factors / factors[starts.argmin()]
