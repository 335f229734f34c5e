"""A real MRML scene with Slicer's own logic classes, and its slice views rendered off screen."""

import tempfile

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

VIEW_PIXELS = 380
_MANAGERS = ("vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLColorLegendDisplayableManager")


class Scene:
    def __init__(self):
        self.mrml = slicer.vtkMRMLScene()
        self._temporary = tempfile.TemporaryDirectory()
        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(self.mrml)
        self.logic.SetSliceLogics(vtk.vtkCollection())
        self.logic.SetTemporaryPath(self._temporary.name)
        self.logic.GetColorLogic().SetMRMLScene(self.mrml)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(self.mrml)
        self.mrml.AddNode(slicer.vtkMRMLCrosshairNode())
        self.modules = {
            "Colors": slicer.vtkSlicerColorLogic(),
            "Volumes": slicer.vtkSlicerVolumesLogic(),
            "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic(),
            "Sequences": slicer.vtkSlicerSequencesLogic(),
        }
        for name, module in self.modules.items():
            module.SetMRMLApplicationLogic(self.logic)
            module.SetMRMLScene(self.mrml)
            self.logic.SetModuleLogic(name, module)
        self._layout = slicer.vtkMRMLLayoutLogic()
        self._layout.SetMRMLScene(self.mrml)
        self._slices = {}
        self._layout.GetLayoutNode().AddObserver(vtk.vtkCommand.ModifiedEvent, self._give_views_their_logic, -1)

    def load_volume(self, path):
        """As File > Add Data does."""
        return self.modules["Volumes"].AddArchetypeVolume(str(path), path.name.split(".")[0], 0)

    def save(self, path):
        assert self.mrml.WriteToMRB(str(path))

    def reopen(self, path):
        self.mrml.Clear(False)
        assert self.mrml.ReadFromMRB(str(path))

    def render(self, name):
        """The view as (row, column, RGB), with its overlay, outlines and legend."""
        logic = self._slices[name]
        window, renderer, mapper, actor = vtk.vtkRenderWindow(), vtk.vtkRenderer(), vtk.vtkImageMapper(), vtk.vtkActor2D()
        window.SetOffScreenRendering(True)
        window.SetMultiSamples(0)
        window.SetSize(VIEW_PIXELS, VIEW_PIXELS)
        window.AddRenderer(renderer)
        interactor = vtk.vtkGenericRenderWindowInteractor()
        interactor.SetRenderWindow(window)
        mapper.SetColorWindow(255)
        mapper.SetColorLevel(127.5)
        mapper.SetInputConnection(logic.GetImageDataConnection())
        actor.SetMapper(mapper)
        renderer.AddViewProp(actor)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(self.logic)
        for manager in _MANAGERS:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        group = factory.InstantiateDisplayableManagers(renderer)
        group.SetMRMLDisplayableNode(logic.GetSliceNode())
        window.Render()
        grabber = vtk.vtkWindowToImageFilter()
        grabber.SetInput(window)
        grabber.ReadFrontBufferOff()
        grabber.Update()
        group.SetMRMLDisplayableNode(None)
        return np.flipud(vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars()).reshape(VIEW_PIXELS, VIEW_PIXELS, 3)).copy()

    def _give_views_their_logic(self, *_):
        """What qMRMLLayoutManager does by making a qMRMLSliceWidget for each view."""
        for index in range(self.mrml.GetNumberOfNodesByClass("vtkMRMLSliceNode")):
            view = self.mrml.GetNthNodeByClass(index, "vtkMRMLSliceNode")
            if view.GetLayoutName() not in self._slices:
                logic = self._slices[view.GetLayoutName()] = slicer.vtkMRMLSliceLogic()
                logic.SetMRMLApplicationLogic(self.logic)
                logic.SetMRMLScene(self.mrml)
                logic.SetSliceNode(view)
                logic.ResizeSliceNode(VIEW_PIXELS, VIEW_PIXELS)
                self.logic.GetSliceLogics().AddItem(logic)
