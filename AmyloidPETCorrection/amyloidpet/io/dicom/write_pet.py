"""An image as a derived PET series, in its source's study and frame of reference."""

import copy
from datetime import datetime, timedelta

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, PositronEmissionTomographyImageStorage, generate_uid
from pydicom.valuerep import DA, format_number_as_ds

from amyloidpet.findings import Findings
from amyloidpet.io.dicom.slices import clock_seconds, slices_of
from amyloidpet.io.sidecar import within_half_a_day
from amyloidpet.io.write_image import CORRECTED_MARK
from amyloidpet.scan import Scan
from amyloidpet.tracers import TRACERS
from amyloidpet.version import VERSION
from amyloidpet.volume import LPS_TO_RAS, Volume, transform_points

MAKER = "AmyloidPETCorrection"
SERIES_NUMBER_OFFSET = 7000
_LARGEST_STORED = 32767
# Copied from the source. The first lot must be present even when empty.
_ALWAYS = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
    "StudyID",
    "AccessionNumber",
    "PositionReferenceIndicator",
    "CollimatorType",
)
_IF_PRESENT = (
    "IssuerOfPatientID",
    "PatientAge",
    "PatientWeight",
    "PatientSize",
    "StudyDescription",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
    "SUVType",
)
_OF_THE_DRUG = (
    "RadiopharmaceuticalStartTime",
    "RadiopharmaceuticalStartDateTime",
    "RadionuclideTotalDose",
    "RadionuclideHalfLife",
    "RadionuclidePositronFraction",
    "RadionuclideCodeSequence",
)
_UNITS = {"bq/ml": "BQML", "bqml": "BQML", "g/ml": "GML", "gml": "GML", "": "NONE"}


def axial_lps(volume: Volume) -> Volume:
    """The same voxels in DICOM's usual order: towards the left, the back and the head."""
    canonical = volume.canonical()
    flip = np.diag([-1.0, -1, 1, 1])
    flip[:2, 3] = np.array(canonical.data.shape[:2]) - 1
    return Volume(canonical.data[::-1, ::-1], canonical.affine @ flip)


def pet_series(volume: Volume, findings: Findings, source: Scan) -> list[Dataset]:
    volume = axial_lps(volume)
    affine = LPS_TO_RAS @ volume.affine
    # DICOM wants rows and columns exactly perpendicular; a header's slight shear is rounded away.
    left, _, right = np.linalg.svd(affine[:3, :2] / volume.spacing_mm[:2], full_matrices=False)
    shared = _series_header(findings, source)
    shared.ImageOrientationPatient = [_decimal(value) for value in (left @ right).T.ravel()]
    shared.PixelSpacing = [_decimal(value) for value in volume.spacing_mm[1::-1]]
    shared.SliceThickness = _decimal(volume.spacing_mm[2])
    shared.Columns, shared.Rows, shared.NumberOfSlices = volume.data.shape
    series = []
    for index in range(volume.data.shape[2]):
        plane = np.nan_to_num(volume.data[:, :, index].T, posinf=0, neginf=0)
        image = copy.deepcopy(shared)
        image.SOPInstanceUID = image.file_meta.MediaStorageSOPInstanceUID = generate_uid(None)
        image.InstanceNumber = image.ImageIndex = index + 1
        image.ImagePositionPatient = [_decimal(value) for value in transform_points(affine, np.array([0, 0, index]))]
        image.RescaleSlope = _decimal(np.abs(plane).max() / _LARGEST_STORED or 1)
        image.PixelData = np.rint(plane / np.float64(image.RescaleSlope)).astype("<i2").tobytes()
        series.append(image)
    return series


def _series_header(findings: Findings, source: Scan) -> Dataset:
    original = source.dicom_header or Dataset()
    provenance, metadata = findings.provenance, source.metadata
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    header.SOPClassUID = header.file_meta.MediaStorageSOPClassUID = PositronEmissionTomographyImageStorage
    header.SpecificCharacterSet = "ISO_IR 192"
    for keyword in (*_ALWAYS, *filter(original.get, _IF_PRESENT)):
        found = original.get(keyword, "")
        setattr(header, keyword, str(found) if keyword.endswith("Name") else found)  # as text, to be encoded anew
    header.StudyInstanceUID = original.get("StudyInstanceUID") or generate_uid(None)
    header.FrameOfReferenceUID = original.get("FrameOfReferenceUID") or generate_uid(None)
    header.SeriesInstanceUID = generate_uid(None)
    header.SeriesNumber = SERIES_NUMBER_OFFSET + 10 * (int(original.get("SeriesNumber") or 0) % 100)

    is_corrected = bool(provenance.model) or metadata.already_corrected
    header.SeriesDescription = f"{'Corrected' if is_corrected else 'Combined'} amyloid PET, research use only"
    header.DerivationDescription = CORRECTED_MARK if is_corrected else "Frames combined; research use only"
    header.ImageComments = findings.notice
    header.ImageType, header.SeriesType = ["DERIVED", "PRIMARY"], ["STATIC", "IMAGE"]
    header.Modality, header.BodyPartExamined, header.CountsSource = "PT", "BRAIN", "EMISSION"
    header.Manufacturer = header.ManufacturerModelName = MAKER
    header.SoftwareVersions = VERSION
    header.PatientOrientationCodeSequence, header.PatientGantryRelationshipCodeSequence = [], []
    header.Units = metadata.units if original.get("Units") else _UNITS.get(metadata.units.lower(), "PROPCPS")
    header.SamplesPerPixel, header.PhotometricInterpretation, header.PixelRepresentation = 1, "MONOCHROME2", 1
    header.BitsAllocated, header.BitsStored, header.HighBit, header.RescaleIntercept = 16, 16, 15, "0"
    _add_timing(header, original, findings, source)
    return header


def _add_timing(header: Dataset, original: Dataset, findings: Findings, source: Scan) -> None:
    """The series time stays the source's, since viewers take it as the time that decay was corrected to."""
    provenance, metadata = findings.provenance, source.metadata
    now = datetime.now()
    day = datetime.combine(
        DA(original.get("SeriesDate") or original.get("StudyDate") or f"{now:%Y%m%d}"), datetime.min.time()
    )
    series_clock = clock_seconds(original.get("SeriesTime") or f"{now:%H%M%S}") or 0.0
    first_clock = next(slices_of(original)).clock_s if source.dicom_header else None
    offset = (
        (metadata.frame_starts_s[provenance.frames[0] - 1] - metadata.frame_starts_s[0])
        if metadata.frame_starts_s
        else 0
    )
    series = day + timedelta(seconds=series_clock)
    begins = series + timedelta(
        seconds=within_half_a_day((series_clock if first_clock is None else first_clock) - series_clock) + offset
    )
    header.SeriesDate, header.SeriesTime = f"{series:%Y%m%d}", f"{series:%H%M%S}"
    header.AcquisitionDate, header.AcquisitionTime = f"{begins:%Y%m%d}", f"{begins:%H%M%S}"
    header.ContentDate, header.ContentTime = f"{now:%Y%m%d}", f"{now:%H%M%S}"
    header.ActualFrameDuration = round(provenance.minutes * 60_000) if provenance.minutes else None
    header.FrameReferenceTime = _decimal((begins - series).total_seconds() * 1000 + (provenance.minutes or 0) * 30_000)

    is_decayed = metadata.decay_corrected is False and len(provenance.frames) == 1
    header.DecayCorrection = (
        "NONE" if is_decayed else "ADMIN" if original.get("DecayCorrection") == "ADMIN" else "START"
    )
    corrections = original.get("CorrectedImage") or (["ATTN"] if metadata.attenuation_corrected else [])
    kept = [corrections] if isinstance(corrections, str) else list(corrections)
    header.CorrectedImage = [*kept, "DECY"] if kept and not is_decayed and "DECY" not in kept else kept
    if not is_decayed:
        header.DecayFactor = original.get("DecayFactor") or "1"

    drug, source_drug = Dataset(), (original.get("RadiopharmaceuticalInformationSequence") or [Dataset()])[0]
    drug.Radiopharmaceutical, drug.RadionuclideCodeSequence = TRACERS[provenance.tracer].name, []
    if provenance.minutes_after_injection:
        drug.RadiopharmaceuticalStartTime = (
            f"{begins - timedelta(minutes=provenance.minutes_after_injection[0]):%H%M%S}"
        )
    for keyword in _OF_THE_DRUG:
        if source_drug.get(keyword):
            drug.add(source_drug[keyword])
    header.RadiopharmaceuticalInformationSequence = [drug]


def _decimal(number: float) -> str:
    return format_number_as_ds(float(f"{number:.8g}"))
