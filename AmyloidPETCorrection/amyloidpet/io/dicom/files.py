"""Finding the DICOM files under a folder, their series, and the one series that is meant."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydicom import Dataset, dcmread
from pydicom.datadict import tag_for_keyword
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.errors import InvalidDicomError
from pydicom.tag import BaseTag

from amyloidpet.errors import InputError, SeveralSeriesError
from amyloidpet.io.write_image import CORRECTED_MARK
from amyloidpet.scan import MAX_FILES

_DEFER_BYTES = 4096  # pixels stay on disk until a series is chosen
_PET_CLASSES = ("1.2.840.10008.5.1.4.1.1.128", "1.2.840.10008.5.1.4.1.1.130", "1.2.840.10008.5.1.4.1.1.128.1")


@dataclass
class Series:
    uid: str
    headers: list[Dataset] = field(default_factory=list)

    @property
    def number(self) -> str:
        return str(value(self.headers[0], "SeriesNumber", "?"))

    @property
    def modality(self) -> str:
        return str(value(self.headers[0], "Modality", ""))

    @property
    def attenuation_corrected(self) -> bool | None:
        first = self.headers[0]
        if stated := value(first, "AttenuationCorrected"):
            return bool(stated == "YES")
        corrections = value(first, "CorrectedImage")
        return "ATTN" in corrections if corrections else None

    @property
    def already_corrected(self) -> bool:
        return CORRECTED_MARK in str(value(self.headers[0], "DerivationDescription", ""))

    @property
    def is_pet(self) -> bool:
        """A PET volume, rather than a screenshot or a projection that also calls itself PT."""
        first = self.headers[0]
        is_projection = "REPROJECTION" in value(first, "SeriesType", "")
        is_placed = "ImagePositionPatient" in first or "PerFrameFunctionalGroupsSequence" in first
        is_pet_class = value(first, "SOPClassUID") in _PET_CLASSES
        return (
            (self.modality == "PT" or (is_pet_class and not self.modality))
            and not is_projection
            and (is_placed or is_pet_class)
        )

    def summary(self) -> str:
        """Without the description, where sites sometimes type names."""
        state = {True: "", False: ", not attenuation-corrected", None: ""}[self.attenuation_corrected]
        state += ", already corrected" if self.already_corrected else ""
        return f"{self.number} ({self.modality or 'no modality'}, {len(self.headers)} files{state})"


def value(dataset: Dataset, keyword: str, default: Any = None) -> Any:
    """A tag's value, or `default` if it is absent or empty. Most repeat in every file, so each is decoded once."""
    element = dataset.get_item(_tag(keyword))
    if element is None:
        return default
    if isinstance(element, RawDataElement):
        found = _decoded(element.tag, element.VR, element.value, element.is_implicit_VR, element.is_little_endian)
    else:
        found = element.value
    return default if found is None or found == "" else found


def files_under(folder: Path) -> list[Path]:
    files = []
    for path in folder.rglob("*"):
        if not path.name.startswith("._") and path.is_file():  # macOS leaves a ._ twin of each file on a stick
            files.append(path)
            if len(files) > MAX_FILES:
                raise InputError(f"the folder holds over {MAX_FILES:,} files; give the folder of one study")
    return sorted(files)


def find_series(files: Iterable[Path]) -> list[Series]:
    found: dict[str, Series] = {}
    for path in files:
        try:
            header = dcmread(str(path), defer_size=_DEFER_BYTES, force=_may_lack_preamble(path))
        except InvalidDicomError:
            if path.suffix.lower() in (".dcm", ".ima"):
                raise InputError(
                    "a .dcm or .ima file is empty, cut short or not DICOM; copy the series again"
                ) from None
            continue
        has_pixels = "PixelData" in header or "FloatPixelData" in header
        if not has_pixels and header.file_meta.get("MediaStorageSOPClassUID") in _PET_CLASSES:
            raise InputError("a PET file is cut short before its pixels; copy the series again")
        if has_pixels and (uid := value(header, "SeriesInstanceUID")):
            found.setdefault(uid, Series(uid)).headers.append(header)
    return list(found.values())


def choose_series(found: list[Series], asked: str | None) -> Series:
    """The one asked for by number or UID, or else the only attenuation-corrected PET."""
    if not found:
        raise InputError("no scan found there; give DICOM, or a .nii, .nii.gz, .nrrd, .hdr or ECAT .v file")
    listing = "; ".join(series.summary() for series in found[:20])
    if asked:
        candidates = [series for series in found if asked.strip() in (series.uid, series.number)]
        if not candidates:
            raise InputError(f"there is no series {asked}; choose --series from: {listing}")
    else:
        candidates = found
    candidates = [series for series in candidates if series.is_pet]
    if not candidates:
        raise InputError(f"the scan is not PET; give a PET series. Found: {listing}")
    if len({value(series.headers[0], "PatientID") for series in candidates}) == 1:
        candidates = preferred(candidates)
    if len(candidates) > 1:
        if len({series.number for series in candidates}) < len(candidates):
            listing = "; ".join(f"{series.uid} = {series.summary()}" for series in candidates[:20])
        # The choices are for a dialog rather than a log, so they may carry the description.
        choices = {
            s.uid: f"{n}. {s.summary()} {s.headers[0].get('SeriesDescription', '')}"
            for n, s in enumerate(candidates, 1)
        }
        raise SeveralSeriesError(f"the folder holds several PET series; choose one with --series: {listing}", choices)
    return candidates[0]


def preferred(candidates: list[Series]) -> list[Series]:
    """Of one patient's PET series, those that are attenuation-corrected and not this product's own output."""
    candidates = [series for series in candidates if series.attenuation_corrected is not False] or candidates
    return [series for series in candidates if not series.already_corrected] or candidates


def _may_lack_preamble(path: Path) -> bool:
    """Old exports start straight with group 2 or 8."""
    with path.open("rb", buffering=0) as file:
        return file.read(2) in (b"\x02\x00", b"\x08\x00")


@lru_cache
def _tag(keyword: str) -> BaseTag:
    return BaseTag(tag_for_keyword(keyword) or 0)


@lru_cache(maxsize=4096)
def _decoded(tag: BaseTag, vr: str | None, raw: bytes | None, is_implicit: bool, is_little_endian: bool) -> Any:
    return convert_raw_data_element(
        RawDataElement(tag, vr, len(raw or b""), raw, 0, is_implicit, is_little_endian)
    ).value
