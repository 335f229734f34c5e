"""What the PET module asks of the worker."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from amyloidpet.errors import InputError, one_line
from amyloidpet.findings import Findings
from amyloidpet.io.read import read_scan
from amyloidpet.io.sidecar import image_stem
from amyloidpet.network.model_file import read_model
from amyloidpet.options import Options
from amyloidpet.pipeline import corrector_for, process
from amyloidpet.progress import Progress
from amyloidpet.report.save import save
from amyloidpet.result import Result
from amyloidpet.scan import Scan
from amyloidpet.volume import Array, transform_points
from amyloidpet.worker.protocol import Message
from amyloidpet.worker.scans import arrays_of, metadata_in, read_origin, scan_in, source_of, volume_in


def warm_up(request: Message, progress: Progress) -> Message:
    """Load torch, and say what it can run on or why it cannot run."""
    model = read_model()
    try:
        from amyloidpet.correction.device import accelerators

        corrector_for(model, "auto")
        devices, fault = accelerators(), ""
    except Exception as error:  # a broken installation can raise anything
        devices, fault = {}, one_line(error)
    return Message({"devices": devices, "torch_fault": fault, "trained_on": model.trained_on}, {})


def open_scan(request: Message, progress: Progress) -> Message:
    progress(0.2, "Reading")
    path = Path(request.content["path"]).absolute()
    scan = read_scan(path, series=request.content.get("series"))
    origin = [str(file) for file in scan.files] if scan.dicom_header else [str(path)]
    return Message({"name": image_stem(path), "source": source_of(scan, origin)}, arrays_of("scan", scan))


def describe_node(request: Message, progress: Progress) -> Message:
    source = request.content["source"]
    return Message({"source": source_of(scan_in(request, "scan", source), source["origin"])}, {})


def process_scan(request: Message, progress: Progress) -> Message:
    """The work is done where the scene shows the scan; the results go back in the scan's own coordinates."""
    content, to_world = request.content, request.arrays["scan.to_world"]
    scan = scan_in(request, "scan", content["source"])
    start = to_world @ np.array(content["start"]) if content["start"] else None
    placed = replace(scan, affine=to_world @ scan.affine)
    result = process(
        placed,
        Options(**content["options"]),
        correct=content["correct"],
        name=content["name"],
        start=start,
        progress=progress,
    )
    findings, to_own = result.findings, np.linalg.inv(to_world)
    regions = {
        name: replace(region, centre_ras_mm=transform_points(to_own, np.array(region.centre_ras_mm)).tolist())
        for name, region in findings.regions.items()
    }
    findings = replace(findings, regions=regions, mni_to_scan=(to_own @ np.array(findings.mni_to_scan)).tolist())
    # A 1 mm scan is mostly air, so only the box with something new in it goes back.
    labels = result.regions.data if result.regions else np.zeros(result.original.data.shape, np.uint8)
    box = _box_around((labels > 0) | (result.final.data != result.original.data))
    arrays = {"regions": labels[box], "corner": np.array([side.start for side in box])}
    arrays |= {"corrected": result.corrected.data[box]} if result.corrected else {}
    arrays |= {"original": result.original.data.copy(order="K")} if len(scan.frames) > 1 else {}
    source = content["source"] if "metadata" in content["source"] else source_of(scan, content["source"]["origin"])
    return Message({"findings": findings.to_json(), "source": source}, arrays)


def export(request: Message, progress: Progress) -> Message:
    progress(0.2, "Exporting")
    content = request.content
    findings, source = Findings.from_json(content["findings"]), content["source"]
    original, corrected, regions = (volume_in(request, name) for name in ("original", "corrected", "regions"))
    if not (original and regions) or bool(corrected) != bool(findings.corrected):
        raise InputError("some of the result's nodes were deleted; apply again")
    like = None
    if content["dicom"] and source["is_dicom"]:
        if (like := read_origin(source)) is None:
            raise InputError("the scan's DICOM files have moved, so the export could not join its study; open it again")
    elif content["dicom"]:
        like = Scan.of(original, metadata_in(source))
    inputs = tuple(Path(path) for path in source["origin"])
    save(Result(findings, original, corrected, regions, inputs), content["folder"], dicom_like=like)
    return Message({}, {})


def _box_around(mask: Array) -> tuple[slice, ...]:
    columns = np.asarray(mask.any(axis=2))
    used = (np.flatnonzero(along) for along in (columns.any(axis=1), columns.any(axis=0), mask.any(axis=(0, 1))))
    return tuple(slice(axis[0], axis[-1] + 1) if len(axis) else slice(0, 1) for axis in used)
