"""A PET result as nodes in the scene, and the ways of looking at it."""

from typing import Any

import numpy as np
import slicer.util
import vtk
from numpy.typing import NDArray

from amyloidpet.findings import Findings
from amyloidpet.report.tables import region_rows
from amyloidpet.worker.protocol import Message
from AmyloidPETCorrectionLib import nodes
from AmyloidPETCorrectionLib.inputs import displayed_volume, remember_source
from AmyloidPETCorrectionLib.nodes import Node, ResultNodes
from AmyloidPETCorrectionLib.views import Views

COLOURS = {
    "inverted grey": "vtkMRMLColorTableNodeInvertedGrey",
    "grey": "vtkMRMLColorTableNodeGrey",
    "rainbow": nodes.RAINBOW,
}
PONS_SHARE_OF_RAINBOW = 0.9
OVERLAY_SUVR = (0.0, 2.5)
_CORTEX, _OTHER, _REFERENCE = (1.0, 0.45, 0.1), (0.95, 0.8, 0.1), (0.2, 0.6, 1.0)
_BRAIN_CENTRE_MNI = (0, -18, 12, 1)


class PetResult(ResultNodes):
    """`findings` holds the figures. A node is None where it was not made, or has been deleted."""

    @property
    def findings(self) -> Findings:
        return Findings.from_json(self.record["findings"])

    @property
    def original(self) -> Node:
        """The chosen frames, combined."""
        return self.node("original")

    @property
    def corrected(self) -> Node:
        return self.node("corrected")

    @property
    def difference(self) -> Node:
        return self.node("difference")

    @property
    def overlay(self) -> Node:
        """SUVR inside the cortical composite, and zero elsewhere."""
        return self.node("overlay")

    @property
    def regions(self) -> Node:
        return self.node("regions")

    @property
    def centre_mm(self) -> list[float]:
        return (np.array(self.findings.mni_to_scan) @ _BRAIN_CENTRE_MNI)[:3].tolist()

    def show(self, views: Views) -> None:
        views.show([self.original, self.corrected or self.original, self.difference], self.centre_mm)

    def set_colours(self, name: str) -> None:
        """Both images on one window."""
        pons = self.findings.final.pons_mean
        top = pons / PONS_SHARE_OF_RAINBOW if name == "rainbow" and pons else self.record["brightest"]
        for volume in filter(None, (self.original, self.corrected)):
            nodes.set_window(volume, 0, top, COLOURS[name])


def add_pet_result(scene: Any, source: Node, reply: Message, original: NDArray[Any], affine: NDArray[Any]) -> PetResult:
    """The reply's images cover a box of the original, from its `corner` on."""
    findings = Findings.from_json(reply.content["findings"])
    name, labels, corner = findings.provenance.source, reply.arrays["regions"], reply.arrays["corner"]
    box, box_affine = tuple(map(slice, corner, corner + labels.shape)), affine.copy()
    box_affine[:3, 3] += affine[:3, :3] @ corner
    brain = reply.arrays.get("corrected", original[box])
    images = {"original": original}
    if findings.corrected:
        images |= {"corrected": original.copy(order="F"), "difference": np.zeros(original.shape, np.float32, order="F")}
        images["corrected"][box], images["difference"][box] = brain, brain - original[box]
    made = {role: nodes.add_volume(scene, f"{name} {role}", image, affine) for role, image in images.items()}
    brightest = _brightest(brain[labels > 0] if findings.qc.passed else original[::2, ::2, ::2])
    if findings.corrected:
        nodes.set_window(made["difference"], -brightest / 4, brightest / 4, COLOURS["grey"])
    if reference := findings.final.reference_mean:
        in_composite = np.zeros(256, bool)
        in_composite[[region.number for region in findings.regions.values() if region.in_composite]] = True
        suvr = np.where(in_composite[labels] & np.isfinite(brain), brain / np.float32(reference), 0)
        made["overlay"] = nodes.add_volume(scene, f"{name} SUVR", suvr, box_affine)
        nodes.as_overlay(made["overlay"], *OVERLAY_SUVR, "SUVR")
    for role, node in made.items():
        metadata = {
            "tracer": findings.provenance.tracer,
            "already_corrected": role != "original" and "corrected" in images,
        }
        known = reply.content["source"]["metadata"] | metadata | _timing_of(findings)
        known["already_corrected"] |= reply.content["source"]["metadata"]["already_corrected"]
        remember_source(
            node, {"origin": [], "is_dicom": False, "metadata": known, "tracer": known["tracer"], "frames": 1}
        )

    segments = {
        region.number: (
            title,
            _CORTEX if region.in_composite else _REFERENCE if title == findings.provenance.reference else _OTHER,
        )
        for title, region in findings.regions.items()
    }
    made["regions"] = nodes.add_outlines(scene, f"{name} regions", labels, box_affine, segments)
    shown = displayed_volume(source)
    for node in made.values():
        node.SetAndObserveTransformNodeID(shown.GetTransformNodeID() if shown else None)
    table = nodes.add_table(scene, f"{name} SUVR table", region_rows(findings))
    nodes.file_together(table, {**reply.content, "brightest": brightest}, source, made)
    result = PetResult(table)
    result.set_colours("inverted grey")
    return result


def label_array(result: PetResult) -> NDArray[Any]:
    """The regions as they were measured, on the original's grid."""
    scene, segmentation = result.table.GetScene(), result.regions.GetSegmentation()
    identifiers, numbers = vtk.vtkStringArray(), [0]
    for title, region in result.findings.regions.items():
        if identifier := segmentation.GetSegmentIdBySegmentName(title):
            identifiers.InsertNextValue(identifier)
            numbers.append(region.number)
    labelmap, parent = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode"), result.regions.GetTransformNodeID()
    result.regions.SetAndObserveTransformNodeID(result.original.GetTransformNodeID())  # without any nudge
    try:
        slicer.vtkSlicerSegmentationsModuleLogic.ExportSegmentsToLabelmapNode(
            result.regions, identifiers, labelmap, result.original, slicer.vtkSegmentation.EXTENT_REFERENCE_GEOMETRY
        )
        return np.array(numbers, np.uint8)[slicer.util.arrayFromVolume(labelmap)].T
    finally:
        result.regions.SetAndObserveTransformNodeID(parent)
        scene.RemoveNode(labelmap)


def _timing_of(findings: Findings) -> dict[str, object]:
    """The combined frames as one, so that an output made from early frames cannot later give a Centiloid."""
    after_injection, minutes = findings.provenance.minutes_after_injection, findings.provenance.minutes
    return {
        "frame_starts_s": [0.0],
        "frame_durations_s": [60 * minutes] if minutes else None,
        "injection_s": -60 * after_injection[0] if after_injection else None,
    }


def _brightest(values: NDArray[Any]) -> float:
    return 1.2 * float(np.nanpercentile(values.ravel()[:: values.size // 50_000 + 1], 99.5)) or 1.0
