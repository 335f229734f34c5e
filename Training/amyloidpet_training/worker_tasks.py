"""What the Slicer module asks of the worker that needs this package."""

from pathlib import Path
from tempfile import TemporaryDirectory

from amyloidpet.correction.labels import write_calibration
from amyloidpet.errors import InputError
from amyloidpet.io.atomic import check_free
from amyloidpet.io.read import read_scan
from amyloidpet.network.model_file import read_model
from amyloidpet.progress import Progress
from amyloidpet.tracers import recognise_tracer
from amyloidpet.worker.protocol import Message
from amyloidpet.worker.scans import arrays_of, scan_in, source_of
from amyloidpet_training.data.pairs import matched_pair, pair_from_frames, static_image
from amyloidpet_training.simulation.sample import write_sample


def make_sample(request: Message, progress: Progress) -> Message:
    progress(0.2, "Simulating")
    with TemporaryDirectory() as folder:
        write_sample(Path(folder, "sample.nii"))
        scan = read_scan(Path(folder, "sample.nii"))
    return Message({"name": "Simulated 2-minute scan", "source": source_of(scan, [])}, arrays_of("scan", scan))


def calibrate(request: Message, progress: Progress) -> Message:
    from amyloidpet_training.calibration.fit import fit_label, fit_lines  # the sample must not need torch
    from amyloidpet_training.calibration.plot import plot_objective

    content, path = request.content, Path(request.content["path"])
    plot = path.with_suffix(".png")
    check_free([path, plot], overwrite=content["overwrite"])
    pairs = []
    for number, sources in enumerate(content["pairs"], 1):
        try:
            scans = [scan_in(request, f"{kind} {number}", source) for kind, source in sources.items()]
            tracer = recognise_tracer(scans[0].metadata.tracer)
            if len(scans) == 1:
                pairs.append(pair_from_frames(scans[0], tracer))
            else:
                pairs.append(matched_pair([static_image(scans[0], tracer)], static_image(scans[1], tracer)))
        except InputError as error:
            raise InputError(f"pair {number}: {error}") from error
    model = read_model(Path(content["model"]) if content["model"] else None)
    fit = fit_label(
        model, pairs, name=path.stem, smooth_mm=content["smooth_mm"], device=content["device"], progress=progress
    )
    plot_objective(fit, plot)
    write_calibration(fit.calibration, path)
    return Message({"path": str(path), "plot": str(plot), "lines": fit_lines(fit.calibration)}, {})
