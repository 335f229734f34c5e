"""Volume and sequence nodes as the worker's input, and a scan from the worker as such nodes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import slicer.util
import vtk
from numpy.typing import NDArray

from amyloidpet.errors import InputError
from amyloidpet.worker.protocol import Message
from AmyloidPETCorrectionLib.nodes import Node, add_volume, fill_volume, is_in_scene, nodes_of

SOURCE_ATTRIBUTE = "AmyloidPET.Source"
_READABLE = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".hdr", ".img", ".mgz")


def scan_arrays(node: Node, name: str) -> dict[str, NDArray[Any]]:
    """Every frame of a volume, or of the sequence that it shows, with its place in the scene."""
    if not is_in_scene(node):
        raise InputError("choose an input volume")
    holder = _holder_of(node)
    is_sequence = holder.IsA("vtkMRMLSequenceNode")
    frames = [holder.GetNthDataNode(n) for n in range(holder.GetNumberOfDataNodes())] if is_sequence else [node]
    if not frames or not all(frame.IsA("vtkMRMLScalarVolumeNode") and frame.GetImageData() for frame in frames):
        raise InputError("the input holds no image; choose a volume or a sequence of volumes")
    arrays, affines = [slicer.util.arrayFromVolume(frame) for frame in frames], [_ijk_to_ras(frame) for frame in frames]
    if arrays[0].ndim == 4 and node.GetAttribute("MultiVolume.NumberOfFrames"):  # dynamic PET from the DICOM browser
        arrays = list(np.moveaxis(arrays[0], 3, 0))
        affines *= len(arrays)
    if any(array.ndim != 3 for array in arrays):
        raise InputError("the input holds colours or vectors; choose a scalar volume")
    if any(
        a.shape != arrays[0].shape or not np.allclose(m, affines[0], atol=1e-3)
        for a, m in zip(arrays, affines, strict=True)
    ):
        raise InputError("the sequence's frames lie on different grids; resample them to one")
    stack = (np.stack(arrays) if len(arrays) > 1 else arrays[0][None]).transpose(0, 3, 2, 1)
    return {name: stack, f"{name}.affine": affines[0], f"{name}.to_world": to_world(displayed_volume(node))}


def to_world(node: Node) -> NDArray[Any]:
    matrix, parent = vtk.vtkMatrix4x4(), node.GetParentTransformNode() if node else None
    if parent and not parent.IsTransformToWorldLinear():
        raise InputError("the volume lies under a non-linear transform; harden or remove it first")
    if parent:
        parent.GetMatrixTransformToWorld(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def displayed_volume(node: Node) -> Node:
    """A sequence's proxy, which is what carries its transform; or the node itself."""
    if not node.IsA("vtkMRMLSequenceNode"):
        return node
    return next(filter(None, (browser.GetProxyNode(node) for browser in _browsers(node))), None)


def source_of(node: Node) -> dict[str, Any]:
    """What was read of the scan's headers earlier, or else the files that they can be read from."""
    holder = _holder_of(node)
    if stored := holder.GetAttribute(SOURCE_ATTRIBUTE):
        return json.loads(stored)
    if listed := holder.GetAttribute("MultiVolume.FrameFileList"):
        return {"origin": listed.split(",")}
    if (uids := holder.GetAttribute("DICOM.instanceUIDs")) and getattr(slicer, "dicomDatabase", None):
        return {"origin": list(dict.fromkeys(filter(None, map(slicer.dicomDatabase.fileForInstance, uids.split()))))}
    storage = holder.GetStorageNode()
    file = (storage.GetFileName() or "") if storage else ""
    if storage and file and not file.lower().endswith(_READABLE):  # DICOM added as plain data, perhaps
        others = [storage.GetNthFileName(n) for n in range(storage.GetNumberOfFileNames())]
        return {"origin": others if len(others) > 1 else []}
    return {"origin": [str(Path(file))] if file else []}


def remember_source(node: Node, source: dict[str, Any]) -> None:
    """On the node, so that timing survives in a saved scene, which holds no sidecar or DICOM header."""
    _holder_of(node).SetAttribute(SOURCE_ATTRIBUTE, json.dumps(source))


def add_scan(scene: Any, reply: Message) -> Node:
    """A volume node; for several frames, the proxy of a new sequence."""
    frames, affine = reply.arrays["scan"], reply.arrays["scan.affine"]
    node = add_volume(scene, reply.content["name"], frames[0], affine, auto_window=True)
    if len(frames) > 1:
        sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode", f"{node.GetName()} frames")
        sequence.SetIndexName("frame")
        sequence.SetIndexUnit("")
        frame_node = slicer.vtkMRMLScalarVolumeNode()
        for number, frame in enumerate(frames, 1):
            fill_volume(frame_node, frame, affine)
            sequence.SetDataNodeAtValue(frame_node, str(number))  # which copies it
        browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode", f"{node.GetName()} browser")
        browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
        browser.AddProxyNode(node, sequence, False)
    remember_source(node, reply.content["source"])
    return node


def _holder_of(node: Node) -> Node:
    return next(filter(None, (browser.GetSequenceNode(node) for browser in _browsers(node))), node)


def _browsers(node: Node) -> list[Node]:
    return nodes_of(node.GetScene(), "vtkMRMLSequenceBrowserNode")


def _ijk_to_ras(volume: Node) -> NDArray[Any]:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)
