"""A result as DICOM: the image as a PET series, the regions as SEG and the figures as a TID 1500 report."""

import warnings
from pathlib import Path
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from amyloidpet.findings import Findings
from amyloidpet.io.dicom.write_pet import MAKER, axial_lps, pet_series
from amyloidpet.result import Result
from amyloidpet.scan import Scan
from amyloidpet.version import VERSION
from amyloidpet.volume import Array

_SCHEME = "99AMYLOIDPET"
_RATIO = Code("{ratio}", "UCUM", "ratio")
_NO_UNITS = Code("1", "UCUM", "no units")
_BRAIN = Code("12738006", "SCT", "Brain")
_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
_PET_PROCEDURE = Code("44136-0", "LN", "PET unspecified body region")
_DEVICE = hd.sr.CodedConcept("121007", "DCM", "Device")


def export_dicom(result: Result, source: Scan, folder: Path) -> None:
    """Where quality control failed, no figures are written; the regions still are, so the failure can be seen."""
    with warnings.catch_warnings(action="ignore"):  # highdicom quotes patient names that it finds oddly formed
        series = pet_series(result.final, result.findings, source)
        (folder / "pet").mkdir(parents=True)
        for image in series:
            image.save_as(folder / "pet" / f"{image.InstanceNumber:04d}.dcm", enforce_file_format=True)
        if result.regions and result.regions.data.any():
            segmentation = _segmentation(axial_lps(result.regions).data.T, result.findings, series)
            _save(segmentation, folder / "regions.dcm")
            if result.findings.qc.passed:
                _save(_report(result.findings, series, segmentation), folder / "measurements.dcm")


def _save(dataset: Dataset, path: Path) -> None:
    dataset.SpecificCharacterSet = "ISO_IR 192"  # the highdicom that Slicer bundles has no argument for it
    dataset.save_as(path)


def _segmentation(labels: Array, findings: Findings, series: list[Dataset]) -> hd.seg.Segmentation:
    algorithm = hd.AlgorithmIdentificationSequence(MAKER, _own_code("atlas", "Atlas registration"), VERSION)
    descriptions = [
        hd.seg.SegmentDescription(region.number, name, _STRUCTURE, _BRAIN, "AUTOMATIC", algorithm)
        for name, region in findings.regions.items()
    ]
    return hd.seg.Segmentation(
        series,
        labels.copy(),
        "BINARY",
        descriptions,
        series_instance_uid=hd.UID(),
        series_number=series[0].SeriesNumber + 1,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=MAKER,
        manufacturer_model_name=MAKER,
        software_versions=VERSION,
        device_serial_number="1",
        content_label="AMYLOID_REGIONS",
        series_description=f"Amyloid regions{'' if findings.qc.passed else ', FAILED QC'}, research use only",
    )


def _report(findings: Findings, series: list[Dataset], segmentation: hd.seg.Segmentation) -> hd.sr.Comprehensive3DSR:
    def measurements(
        key: str, meaning: str, values: dict[str, float | None], unit: Code = _RATIO
    ) -> list[hd.sr.Measurement]:
        return [
            hd.sr.Measurement(_own_code(f"{key}-{image[:4]}", f"{meaning}, {image}"), round(value, 6), unit)
            for image, value in values.items()
            if value is not None
        ]

    def tracking(name: str) -> hd.sr.TrackingIdentifier:
        return hd.sr.TrackingIdentifier(hd.UID(), name)

    found, suvr = findings.measurements, f"SUVR over {findings.provenance.reference}"
    headline = measurements("composite", f"Composite {suvr}", {image: m.composite_suvr for image, m in found.items()})
    headline += measurements("cl-suvr", "Centiloid SUVR", {image: m.centiloid_suvr for image, m in found.items()})
    headline += measurements("centiloid", "Centiloid estimate", {i: m.centiloid for i, m in found.items()}, _NO_UNITS)
    groups: list[Any] = [hd.sr.MeasurementsAndQualitativeEvaluations(tracking("cortex"), measurements=headline)]
    for name, region in findings.regions.items():
        if values := measurements("suvr", suvr, {image: m.regions.get(name) for image, m in found.items()}):
            segment = hd.sr.ReferencedSegment.from_segmentation(segmentation, region.number)
            groups.append(
                hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
                    tracking(name), referenced_segment=segment, measurements=values
                )
            )
    observer = hd.sr.ObserverContext(_DEVICE, hd.sr.DeviceObserverIdentifyingAttributes(hd.UID(), name=MAKER))
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=observer), _PET_PROCEDURE, groups
    )
    return hd.sr.Comprehensive3DSR(
        [*series, segmentation],
        content,
        series_instance_uid=hd.UID(),
        series_number=series[0].SeriesNumber + 2,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=MAKER,
        series_description="Amyloid SUVR and Centiloid, research use only",
    )


def _own_code(value: str, meaning: str) -> Code:
    return Code(value, _SCHEME, meaning)
