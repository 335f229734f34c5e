"""The PET module without its panel: nodes in, nodes out, no dialogs."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from amyloidpet.errors import InputError, RunError
from amyloidpet.options import Options
from amyloidpet.progress import Progress, silent
from amyloidpet.worker.protocol import Message
from AmyloidPETCorrectionLib.inputs import add_scan, remember_source, scan_arrays, source_of, to_world
from AmyloidPETCorrectionLib.logic import Logic
from AmyloidPETCorrectionLib.nodes import Node, is_in_scene
from AmyloidPETCorrectionLib.pet_result import PetResult, add_pet_result, label_array
from AmyloidPETCorrectionLib.worker import Job


class PetLogic(Logic):
    """Each `start_…` method returns a Job at once; the others wait for it."""

    def process(self, volume: Node, *, correct: bool = True, progress: Progress = silent, **options: Any) -> PetResult:
        """Correct and measure a volume or sequence. `options` are those of `amyloidpet.run`."""
        return self.start_process(volume, Options(**options), correct=correct).result(progress)

    def load(self, path: str | Path, *, series: str | None = None) -> Node:
        """Read a file or DICOM folder as the command line does, with its timing."""
        return self.start_load(path, series=series).result()

    def load_sample(self) -> Node:
        return self.start_sample().result()

    def show(self, result: PetResult) -> None:
        result.show(self.views)
        self.views.decorate([None, result.overlay], result.regions)

    def export(self, result: PetResult, folder: str | Path, *, dicom: bool = False) -> None:
        """Write the files of `amyloidpet run`."""
        self.start_export(result, folder, dicom=dicom).result()

    def start_process(
        self, volume: Node, options: Options, *, correct: bool = True, nudged: PetResult | None = None
    ) -> Job[PetResult]:
        """With `nudged`, the alignment starts from where that result's outlines now lie."""
        arrays = scan_arrays(volume, "scan")
        only_frame = np.array(
            arrays["scan"][0], np.float32
        )  # the worker sends an original back only if it chose frames
        start = None
        if nudged:
            start = (
                np.linalg.inv(arrays["scan.to_world"]) @ to_world(nudged.regions) @ nudged.findings.mni_to_scan
            ).tolist()
        content = {
            "options": asdict(options),
            "correct": correct,
            "name": volume.GetName(),
            "source": source_of(volume),
            "start": start,
        }

        def finish(reply: Message) -> PetResult:
            if not is_in_scene(volume):
                raise RunError("the input was removed while it was being processed")
            remember_source(volume, reply.content["source"])
            return add_pet_result(
                self.scene, volume, reply, reply.arrays.get("original", only_frame), arrays["scan.affine"]
            )

        return self.start("process_scan", content, arrays, finish)

    def start_load(self, path: str | Path, *, series: str | None = None) -> Job[Node]:
        return self.start(
            "open_scan",
            {"path": str(Path(path).absolute()), "series": series},
            {},
            lambda reply: add_scan(self.scene, reply),
        )

    def start_sample(self) -> Job[Node]:
        return self.start("make_sample", {}, {}, lambda reply: add_scan(self.scene, reply))

    def start_warm_up(self) -> Job[dict[str, Any]]:
        return self.start("warm_up", {}, {}, lambda reply: reply.content)

    def start_describe(self, volume: Node) -> Job[None]:
        """Read the headers of a volume that Slicer itself loaded."""

        def finish(reply: Message) -> None:
            if is_in_scene(volume):
                remember_source(volume, reply.content["source"])

        return self.start("describe_node", {"source": source_of(volume)}, scan_arrays(volume, "scan"), finish)

    def start_export(self, result: PetResult, folder: str | Path, *, dicom: bool = False) -> Job[None]:
        if not (result.original and result.regions):
            raise InputError("some of the result's nodes were deleted; apply again")
        arrays = scan_arrays(result.original, "original")
        arrays |= scan_arrays(result.corrected, "corrected") if result.corrected else {}
        arrays |= {"regions": label_array(result)[None], "regions.affine": arrays["original.affine"]}
        content = result.record | {"folder": str(Path(folder).absolute()), "dicom": dicom}
        return self.start("export", content, arrays, lambda reply: None)

    def start_calibration(
        self,
        pairs: Sequence[tuple[Node, Node]],
        path: str | Path,
        *,
        smooth_mm: float = 0.0,
        model: str | Path | None = None,
        device: str = "auto",
        overwrite: bool = False,
    ) -> Job[dict[str, Any]]:
        """Fit and save a label from (short, full) volumes, or (dynamic scan, None)."""
        arrays: dict[str, Any] = {}
        sources = []
        for number, pair in enumerate(pairs, 1):
            given = {kind: node for kind, node in zip(("short", "full"), pair, strict=True) if node}
            for kind, node in given.items():
                arrays |= scan_arrays(node, f"{kind} {number}")
            sources.append({kind: source_of(node) for kind, node in given.items()})
        content = {
            "pairs": sources,
            "path": str(Path(path).absolute()),
            "smooth_mm": smooth_mm,
            "model": model,
            "device": device,
            "overwrite": overwrite,
        }
        return self.start("calibrate", content, arrays, lambda reply: reply.content)

    def nudge_transform(self, result: PetResult) -> Node:
        """A transform, with handles in the views, that moves only the result's outlines."""
        if transform := result.node("nudge"):
            return transform
        transform = self.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode", f"{result.regions.GetName()} nudge")
        transform.SetAndObserveTransformNodeID(result.regions.GetTransformNodeID())
        transform.SetCenterOfTransformation(*result.centre_mm)
        transform.CreateDefaultDisplayNodes()
        transform.GetDisplayNode().SetEditorVisibility(True)
        transform.GetDisplayNode().SetEditorSliceIntersectionVisibility(True)
        result.regions.SetAndObserveTransformNodeID(transform.GetID())
        result.table.SetNodeReferenceID("nudge", transform.GetID())
        return transform
