"""PET DICOM written from scratch with pydicom, independently of the product's own writer."""

import random
from datetime import datetime, timedelta

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

START = datetime(2026, 3, 1, 12, 0)
LPS = np.diag([-1, -1, 1, 1])


def item(**tags):
    dataset = Dataset()
    for keyword, value in tags.items():
        if value is not None:
            setattr(dataset, keyword, value)
    return dataset


def _file(sop_class, pixels, **tags):
    dataset = item(
        SOPClassUID=sop_class,
        SOPInstanceUID=uid.generate_uid(),
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        Rows=pixels.shape[-2],
        Columns=pixels.shape[-1],
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
        PixelRepresentation=1,
        PixelData=pixels.astype("<i2").tobytes(),
        **tags,
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def classic(
    frames, affine=None, *, slopes=None, seconds=300, start=START, uptake_minutes=90, tracer="Florbetaben", **tags
):
    """`frames` is (frame, i, j, k). With `slopes`, one a slice, it holds stored values; otherwise real ones."""
    frames = np.asarray(frames)
    affine = LPS @ (np.diag([-2.0, -3, 4, 1]) if affine is None else affine)
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    injected = f"{start - timedelta(minutes=uptake_minutes):%H%M%S}"
    drug = item(Radiopharmaceutical=tracer, RadiopharmaceuticalStartTime=injected, RadionuclideHalfLife=6586.2)
    shared = {
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientName": "Müller^Secret",
        "PatientID": "ID-4711",
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "FrameOfReferenceUID": uid.generate_uid(),
        "Modality": "PT",
        "SeriesNumber": 3,
        "SeriesDate": f"{start:%Y%m%d}",
        "SeriesTime": f"{start:%H%M%S}",
        "Units": "BQML",
        "DecayCorrection": "START",
        "CorrectedImage": ["ATTN", "DECY"],
        "RadiopharmaceuticalInformationSequence": [drug],
        "ImageOrientationPatient": (affine[:3, :2] / spacing[:2]).T.ravel().round(8).tolist(),
        "PixelSpacing": spacing[1::-1].round(6).tolist(),
        "ActualFrameDuration": seconds * 1000,
        "RescaleIntercept": 0,
    }
    files = []
    for number, frame in enumerate(frames):
        begins = start + timedelta(seconds=number * seconds)
        for index in range(frame.shape[2]):
            plane = frame[:, :, index].T
            slope = slopes[index] if slopes else float(f"{plane.max() / 32000 or 1:.6g}")
            own = {
                "InstanceNumber": len(files) + 1,
                "ImagePositionPatient": (affine @ (0, 0, index, 1))[:3].round(4).tolist(),
                "RescaleSlope": slope,
                "AcquisitionDate": f"{begins:%Y%m%d}",
                "AcquisitionTime": f"{begins:%H%M%S}",
                "FrameReferenceTime": (number + 0.5) * seconds * 1000,
            }
            files.append(
                _file(
                    uid.PositronEmissionTomographyImageStorage,
                    plane if slopes else np.rint(plane / slope),
                    **shared | own | tags,
                )
            )
    return files


def enhanced(files):
    """The same slices, shuffled, in one Enhanced PET file."""
    files = random.Random(0).sample(files, len(files))
    first = files[0]
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=file.ImagePositionPatient)],
            PixelValueTransformationSequence=[item(RescaleSlope=file.RescaleSlope, RescaleIntercept=0)],
            FrameContentSequence=[
                item(
                    FrameAcquisitionDateTime=file.AcquisitionDate + file.AcquisitionTime,
                    FrameAcquisitionDuration=float(file.ActualFrameDuration),
                )
            ],
        )
        for file in files
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=first.ImageOrientationPatient)],
        PixelMeasuresSequence=[item(PixelSpacing=first.PixelSpacing)],
    )
    kept = ("StudyInstanceUID", "SeriesInstanceUID", "Modality", "RadiopharmaceuticalInformationSequence")
    return _file(
        uid.EnhancedPETImageStorage,
        np.stack([file.pixel_array for file in files]),
        NumberOfFrames=len(files),
        AttenuationCorrected="YES",
        DecayCorrected="YES",
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
        **{keyword: first[keyword].value for keyword in kept},
    )


def save(files, folder):
    """Without extensions, and in an order that says nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        file.save_as(folder / f"IM{file.SOPInstanceUID[-10:]}", enforce_file_format=True)
    return folder
