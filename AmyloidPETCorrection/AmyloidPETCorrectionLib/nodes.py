"""Making MRML nodes: volumes, overlays, segmentations and tables, filed together under their source's name."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import slicer.util
import vtk
from numpy.typing import NDArray
from vtk.util.numpy_support import numpy_to_vtk

Node = Any
Colour = tuple[float, float, float]

RAINBOW = "vtkMRMLPETProceduralColorNodePET-Rainbow2"
RECORD_ATTRIBUTE = "AmyloidPET.Record"
SOURCE_ROLE = "source"


def is_in_scene(node: Node) -> bool:
    return bool(node and node.GetScene() and node.GetScene().IsNodePresent(node))


def nodes_of(scene: Any, class_name: str) -> list[Node]:
    return [scene.GetNthNodeByClass(n, class_name) for n in range(scene.GetNumberOfNodesByClass(class_name))]


def fill_volume(node: Node, data: NDArray[Any], affine: NDArray[Any]) -> None:
    """`data` is indexed (i, j, k), the reverse of Slicer's arrays. The node takes its memory over where it can."""
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(affine))
    image = vtk.vtkImageData()
    image.SetDimensions(*data.shape)
    image.GetPointData().SetScalars(numpy_to_vtk(data.ravel(order="F")))
    node.SetAndObserveImageData(image)


def add_volume(scene: Any, name: str, data: NDArray[Any], affine: NDArray[Any], *, auto_window: bool = False) -> Node:
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetAutoWindowLevel(auto_window)  # its histogram is slow on a large scan
    fill_volume(node, data, affine)
    return node


def set_window(volume: Node, low: float, high: float, colours: str) -> None:
    display = volume.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(low, high)
        display.SetAndObserveColorNodeID(colours)


def as_overlay(volume: Node, low: float, high: float, title: str) -> None:
    """Colour where it is above zero, clear elsewhere, with a legend."""
    set_window(volume, low, high, RAINBOW)
    display = volume.GetDisplayNode()
    display.SetInterpolate(False)  # or its edge would fade through every lower colour
    display.SetThreshold(1e-3, 1e9)
    display.SetApplyThreshold(True)
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(volume)
    legend.SetTitleText(title)
    legend.SetLabelFormat("  %.1f  " if high < 10 else "   %.0f   ")  # the text grows until the labels touch
    legend.SetNumberOfLabels(6)
    legend.SetOrientation(legend.Horizontal)  # the three views are tall, so the room is under the head
    legend.SetPosition(0.5, 0.08)
    legend.SetSize(0.075, 0.85)
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetColor(0.1, 0.55, 1.0)  # reads on black and on white
        text.SetShadow(False)
        text.SetBold(True)
        text.SetFontFamilyToArial()


def add_outlines(
    scene: Any, name: str, labels: NDArray[Any], affine: NDArray[Any], segments: Mapping[int, tuple[str, Colour]]
) -> Node:
    labelmap = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    fill_volume(labelmap, labels, affine)
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", scene.GenerateUniqueName(name))
    node.CreateDefaultDisplayNodes()
    try:
        with slicer.util.NodeModify(node):
            slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labelmap, node)
            for index in range(node.GetSegmentation().GetNumberOfSegments()):
                segment = node.GetSegmentation().GetNthSegment(index)
                title, colour = segments[segment.GetLabelValue()]
                segment.SetName(title)
                segment.SetColor(*colour)
    finally:
        scene.RemoveNode(labelmap)
    node.GetDisplayNode().SetVisibility2DFill(False)
    return node


def add_table(scene: Any, name: str, rows: Sequence[Mapping[str, object]]) -> Node:
    node = scene.AddNewNodeByClass("vtkMRMLTableNode", scene.GenerateUniqueName(name))
    for title in dict.fromkeys(title for row in rows for title in row):
        cells = [row.get(title) for row in rows]
        is_numeric = any(isinstance(cell, float) for cell in cells)
        column = vtk.vtkDoubleArray() if is_numeric else vtk.vtkStringArray()
        column.SetName(title)
        for cell in cells:
            column.InsertNextValue(
                (np.nan if cell is None else cell) if is_numeric else "" if cell is None else str(cell)
            )
        node.AddColumn(column)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)
    return node


class ResultNodes:
    """One run's nodes. Its table holds the record and refers to the rest, so that all of it is saved with the scene."""

    def __init__(self, table: Node) -> None:
        self.table = table
        self.record = json.loads(table.GetAttribute(RECORD_ATTRIBUTE))

    @property
    def source(self) -> Node:
        return self.node(SOURCE_ROLE)

    def node(self, role: str) -> Node:
        """None if there is none, or it was deleted."""
        return self.table.GetNodeReference(role)


def file_together(table: Node, record: Mapping[str, object], source: Node, nodes: Mapping[str, Node]) -> None:
    table.SetAttribute(RECORD_ATTRIBUTE, json.dumps(record))
    for role, node in {SOURCE_ROLE: source, **nodes}.items():
        table.SetNodeReferenceID(role, node.GetID())
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(table.GetScene())
    folder = hierarchy.CreateFolderItem(hierarchy.GetSceneItemID(), f"{source.GetName()} results")
    for node in (*nodes.values(), table):
        hierarchy.CreateItem(folder, node)
