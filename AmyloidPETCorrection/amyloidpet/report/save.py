"""A result as a folder of files."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from amyloidpet.errors import InputError
from amyloidpet.io.atomic import check_free, staged_folder, write_json
from amyloidpet.io.tables import write_table
from amyloidpet.io.write_image import CORRECTED_MARK, write_volume
from amyloidpet.report.pdf import write_report
from amyloidpet.report.pictures import Strips, strips
from amyloidpet.report.tables import region_rows
from amyloidpet.result import Result
from amyloidpet.scan import Scan

RESULT_FILE = "result.json"
DICOM_FOLDER = "dicom"
OUTPUT_NAMES = (
    "corrected.nii.gz",
    "suvr.nii.gz",
    "regions.nii.gz",
    "regions.csv",
    "report.pdf",
    DICOM_FOLDER,
    RESULT_FILE,
)


def check_output_folder(folder: Path, *, overwrite: bool, inputs: list[Path]) -> None:
    if (folder / DICOM_FOLDER).exists() and not (folder / RESULT_FILE).exists():
        raise InputError(
            f"the output folder has a '{DICOM_FOLDER}' that no earlier result wrote; choose another output"
        )
    check_free((folder / name for name in OUTPUT_NAMES), overwrite=overwrite, inputs=inputs)


def save(result: Result, folder: str | Path, *, overwrite: bool = False, dicom_like: Scan | None = None) -> None:
    """Write the files of `amyloidpet run`, all or none. With `dicom_like`, the source scan, also write DICOM."""
    folder = Path(folder)
    check_output_folder(folder, overwrite=overwrite, inputs=list(result.input_files))
    with staged_folder(folder, last=RESULT_FILE, stale=OUTPUT_NAMES) as staging:
        write_files(result, staging, dicom_like)


def write_files(result: Result, folder: Path, dicom_like: Scan | None = None, pictures: Strips | None = None) -> None:
    mark = CORRECTED_MARK if result.corrected else ""
    images = {"corrected": (result.corrected, mark), "suvr": (result.suvr, mark), "regions": (result.regions, "")}
    with ThreadPoolExecutor() as pool:  # compression lets go of the interpreter
        writes = [
            pool.submit(write_volume, volume, folder / f"{name}.nii.gz", description=description)
            for name, (volume, description) in images.items()
            if volume
        ]
        if result.regions:
            write_table(folder / "regions.csv", region_rows(result.findings))
            write_report(result.findings, pictures or strips(result), folder / "report.pdf")
        if dicom_like:
            from amyloidpet.io.dicom.export import export_dicom  # highdicom is slow to import

            export_dicom(result, dicom_like, folder / DICOM_FOLDER)
        for write in writes:
            write.result()
    write_json(folder / RESULT_FILE, result.findings.to_json())
