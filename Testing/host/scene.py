"""A real MRML scene with Slicer's own logic classes, and its slice views rendered off screen."""

import tempfile

import numpy as np
import slicer.util
import vtk
from vtk.util.numpy_support import vtk_to_numpy

VIEW_WIDTH, VIEW_HEIGHT = 320, 560  # a third of a window is tall
_MANAGERS = ("vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLColorLegendDisplayableManager")


class Scene:
    def __init__(self):
        self.mrml = slicer.vtkMRMLScene()
        self._temporary = tempfile.TemporaryDirectory()
        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(self.mrml)
        self.logic.SetSliceLogics(vtk.vtkCollection())
        self.logic.SetTemporaryPath(self._temporary.name)
        cache = slicer.vtkCacheManager()
        cache.SetRemoteCacheDirectory(self._temporary.name)
        self.mrml.SetCacheManager(cache)
        transfers = slicer.vtkDataIOManager()
        transfers.SetCacheManager(cache)
        self.mrml.SetDataIOManager(transfers)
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
        self._views = {}
        self._layout.GetLayoutNode().AddObserver(vtk.vtkCommand.ModifiedEvent, self._make_views, -1)

    def load_volume(self, path):
        """As File > Add Data does."""
        return self.modules["Volumes"].AddArchetypeVolume(str(path), path.name.split(".")[0], 0)

    def add_multivolume(self, frames, affine):
        """As the DICOM browser loads a dynamic series. A vector volume stands in for the missing class."""
        voxels = np.ascontiguousarray(np.transpose(frames))
        node = slicer.util.addVolumeFromArray(voxels, affine, "multivolume", "vtkMRMLVectorVolumeNode")
        node.SetAttribute("MultiVolume.NumberOfFrames", str(len(frames)))
        return node

    def save(self, path):
        assert self.mrml.WriteToMRB(str(path))

    def reopen(self, path):
        self.mrml.Clear(False)
        assert self.mrml.ReadFromMRB(str(path))

    def render(self, name):
        """The view as (row, column, RGB), with its overlay, outlines and legend."""
        self.settle_views()
        return self._views[name].render()

    def settle_views(self):
        for view in self._views.values():
            view.settle()

    def _make_views(self, *_):
        """What qMRMLLayoutManager does when the layout changes."""
        for index in range(self.mrml.GetNumberOfNodesByClass("vtkMRMLSliceNode")):
            node = self.mrml.GetNthNodeByClass(index, "vtkMRMLSliceNode")
            if node.GetLayoutName() not in self._views:
                self._views[node.GetLayoutName()] = SliceView(self.logic, node)


class SliceView:
    """What a qMRMLSliceWidget holds, without the widget."""

    def __init__(self, application, node):
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application)
        self._logic.SetMRMLScene(application.GetMRMLScene())
        self._logic.SetSliceNode(node)
        self._is_new = True
        application.GetSliceLogics().AddItem(self._logic)
        self._window, self._interactor = vtk.vtkRenderWindow(), vtk.vtkGenericRenderWindowInteractor()
        self._mapper, renderer, actor = vtk.vtkImageMapper(), vtk.vtkRenderer(), vtk.vtkActor2D()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetSize(VIEW_WIDTH, VIEW_HEIGHT)
        self._window.AddRenderer(renderer)
        self._interactor.SetRenderWindow(self._window)
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        actor.SetMapper(self._mapper)
        renderer.AddViewProp(actor)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application)
        for manager in _MANAGERS:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        self._managers = factory.InstantiateDisplayableManagers(renderer)
        self._managers.SetMRMLDisplayableNode(node)

    def settle(self):
        """What a new widget leaves to the event loop: its size, and its offset slider's first value."""
        if self._is_new:
            self._is_new = False
            self._logic.ResizeSliceNode(VIEW_WIDTH, VIEW_HEIGHT)
            self._logic.SetSliceOffset(0)

    def render(self):
        self._mapper.SetInputConnection(self._logic.GetImageDataConnection())
        self._window.Render()
        grabber = vtk.vtkWindowToImageFilter()
        grabber.SetInput(self._window)
        grabber.ReadFrontBufferOff()
        grabber.Update()
        pixels = vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars())
        return np.flipud(pixels.reshape(VIEW_HEIGHT, VIEW_WIDTH, 3)).copy()
