"""Three linked slice views, for before, after and their difference, driven through MRML."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer

from AmyloidPETCorrectionLib.inputs import to_world
from AmyloidPETCorrectionLib.nodes import RECORD_ATTRIBUTE, Node, nodes_of

LAYOUT_ID = 2305
VIEWS = ("AmyloidBefore", "AmyloidAfter", "AmyloidDifference")
_TITLES = ("Before", "After", "Change")
_VIEW_GROUP = 23
_FIELD_MM = np.array([200, 270])  # across and down, with room for the legend
_VIEW = (
    '<item><view class="vtkMRMLSliceNode" singletontag="{}">'
    '<property name="orientation" action="default">Axial</property>'
    '<property name="viewlabel" action="default">{}</property><property name="viewcolor" action="default">{}</property>'
    f'<property name="viewgroup" action="default">{_VIEW_GROUP}</property></view></item>'
)
_LAYOUT = '<layout type="horizontal">{}</layout>'.format(
    "".join(map(_VIEW.format, VIEWS, _TITLES, ("#b0b0b0", "#6eb04b", "#e7b84f")))
)


def register_layout(scene: Any) -> Node:
    """Needed before a saved scene that uses the layout is opened."""
    layout = scene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    if layout and not layout.IsLayoutDescription(LAYOUT_ID):
        layout.AddLayoutDescription(LAYOUT_ID, _LAYOUT)
    return layout


class Views:
    """Without a main window there are no views, and every method does nothing."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene

    def show(
        self, backgrounds: Sequence[Node], centre_mm: Sequence[float] | None = None, titles: Sequence[str] = _TITLES
    ) -> None:
        """One volume and one title a view. `centre_mm` is in the first one's own coordinates."""
        if layout := register_layout(self._scene):
            layout.SetViewArrangement(LAYOUT_ID)
            if hasattr(slicer, "app"):  # a new view has queued its resizing and a move to zero, which would undo ours
                slicer.app.sendPostedEvents()
        for composite, background in zip(self._nodes("vtkMRMLSliceCompositeNode"), backgrounds, strict=False):
            composite.SetBackgroundVolumeID(background.GetID() if background else None)
            composite.SetLabelVolumeID(None)
            composite.SetLinkedControl(True)
            composite.SetHotLinkedControl(True)
            composite.SetDoPropagateVolumeSelection(False)  # a volume loaded later must not appear under these numbers
        views = self._nodes("vtkMRMLSliceNode")
        # One zoom for all three, whose widths can differ until the window has settled.
        per_pixel = max((max(_FIELD_MM / np.maximum(view.GetDimensions()[:2], 1)) for view in views), default=1)
        for view, title in zip(views, titles, strict=False):
            view.SetLayoutLabel(title)
            width, height, _ = view.GetDimensions()
            view.SetFieldOfView(width * per_pixel, height * per_pixel, view.GetFieldOfView()[2])
            view.SetXYZOrigin(0, 0, 0)
        if backgrounds[0] and centre_mm is not None:
            self.jump(backgrounds[0], centre_mm, centred=True)

    def show_alone(self, volume: Node) -> None:
        """Take every result off the screen, and show this input."""
        self.decorate([], None)
        for composite, background in zip(self._nodes("vtkMRMLSliceCompositeNode"), (volume, None, None), strict=False):
            composite.SetBackgroundVolumeID(background.GetID() if background else None)
        if volume and volume.GetImageData():
            bounds = [0.0] * 6
            volume.GetBounds(bounds)
            self.jump(volume, np.reshape(bounds, (3, 2)).mean(axis=1).tolist(), centred=True)

    def decorate(self, overlays: Sequence[Node], outlines: Node) -> None:
        """One overlay a view, and the outlines in all three. Those of every other result are hidden."""
        for composite, overlay in zip(
            self._nodes("vtkMRMLSliceCompositeNode"), [*overlays, None, None, None], strict=False
        ):
            # A view shows or hides a legend only for a change that is flagged so.
            composite.SetInteractionFlags(composite.ForegroundVolumeFlag)
            composite.SetForegroundVolumeID(overlay.GetID() if overlay else None)
            composite.SetForegroundOpacity(0.7)
            composite.Modified()
            composite.SetInteractionFlags(0)
        for table in nodes_of(self._scene, "vtkMRMLTableNode"):
            if table.GetAttribute(RECORD_ATTRIBUTE) and (segmentation := table.GetNodeReference("regions")):
                segmentation.GetDisplayNode().SetVisibility(segmentation is outlines)
        if outlines:
            outlines.GetDisplayNode().SetViewNodeIDs([view.GetID() for view in self._nodes("vtkMRMLSliceNode")])

    def jump(self, volume: Node, point_mm: Sequence[float], *, centred: bool = False) -> None:
        point = (to_world(volume) @ [*point_mm, 1])[:3] if volume else np.array(point_mm)
        for view in self._nodes("vtkMRMLSliceNode"):
            (view.JumpSliceByCentering if centred else view.JumpSliceByOffsetting)(*point)
        if not centred and (crosshair := self._scene.GetFirstNodeByClass("vtkMRMLCrosshairNode")):
            crosshair.SetCrosshairRAS(*point)
            crosshair.SetCrosshairMode(slicer.vtkMRMLCrosshairNode.ShowSmallBasic)

    def _nodes(self, class_name: str) -> list[Node]:
        return list(filter(None, (self._scene.GetSingletonNode(name, class_name) for name in VIEWS)))
