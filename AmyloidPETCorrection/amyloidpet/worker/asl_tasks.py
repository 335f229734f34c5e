"""What the ASL module asks of the worker."""

from dataclasses import asdict, replace
from pathlib import Path

from amyloidpet.errors import InputError
from amyloidpet.io.read import read_image
from amyloidpet.io.sidecar import image_stem
from amyloidpet.perfusion.options import AslOptions
from amyloidpet.perfusion.pipeline import describe_series, measure_perfusion, tissue_of
from amyloidpet.progress import Progress
from amyloidpet.ranking.ranker import read_ranker
from amyloidpet.scan import Scan
from amyloidpet.worker.protocol import Message
from amyloidpet.worker.scans import arrays_of, bare_scan, check_no_frames_lost


def open_series(request: Message, progress: Progress) -> Message:
    progress(0.2, "Reading")
    path = Path(request.content["path"]).absolute()
    return Message({"name": image_stem(path), "source": {"origin": [str(path)]}}, arrays_of("scan", read_image(path)))


def process_series(request: Message, progress: Progress) -> Message:
    content = request.content

    def placed(name: str) -> Scan | None:
        if name not in request.arrays:
            return None
        scan = bare_scan(request, name)
        return replace(scan, affine=request.arrays[f"{name}.to_world"] @ scan.affine)

    options = AslOptions(**content["options"])
    ranker = read_ranker(Path(content["ranker"])) if content["ranker"] else None
    series_path, m0_path = (Path(origin[0]) if origin else None for origin in (content["origin"], content["m0_origin"]))
    for name, path in (("series", series_path), ("m0", m0_path)):
        if path and path.is_file() and len(request.arrays[name]) == 1:
            check_no_frames_lost(bare_scan(request, name), read_image(path))
    series = placed("series")
    if series is None:
        raise InputError("choose an ASL series")
    scan = describe_series(series, series_path, options, placed("m0"), m0_path)
    maps = (image.only_frame() if (image := placed(name)) else None for name in ("grey", "white", "segmentation"))
    perfusion = measure_perfusion(scan, tissue_of(*maps), options, name=content["name"], progress=progress)
    record = perfusion.record
    if ranker:
        try:
            record = record | {"severity": asdict(ranker.judge(perfusion.features)) | {"trained_on": ranker.trained_on}}
        except InputError as error:
            record = record | {"warnings": [*record["warnings"], f"No severity: {error}."]}
    return Message(
        {"record": record},
        {key: array for name, image in perfusion.images.items() for key, array in arrays_of(name, image).items()},
    )
