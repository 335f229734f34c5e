"""The parts of the Slicer application that `slicer-core` lacks. Each names the Slicer source that it follows."""

import ctypes
import os
import sys
import types
import unittest
from functools import cache

import slicer
import slicer.util

from host.build import library_path
from host.scene import Scene


class App:
    """qSlicerCoreApplication: `exit`, `commandOptions`, `sendPostedEvents` and the startupCompleted() signal."""

    def __init__(self, scene):
        self.on_startup = []
        self.sendPostedEvents = scene.settle_views

    def connect(self, signal, slot):
        assert signal == "startupCompleted()"
        self.on_startup.append(slot)

    def commandOptions(self):
        return types.SimpleNamespace(runPythonAndExit=False)

    def exit(self, status):
        sys.stdout.flush()
        os._exit(status)


class ScriptedLoadableModule:
    """This and the next three: Base/Python/slicer/ScriptedLoadableModule.py."""

    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__


class ScriptedLoadableModuleWidget:
    def __init__(self, parent=None):
        super().__init__()
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        super().__init__()
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if not node:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        pass


def add_module(name, **contents):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(contents)
    if "." in name:
        setattr(slicer, name.partition(".")[2], module)
    return module


@cache
def start():
    """Make `import qt` and `slicer.mrmlScene` work in this process, and return the scene."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    ctypes.PyDLL(str(library_path())).start_pythonqt()
    from PythonQt import QtCore, QtGui, QtUiTools

    qt = add_module("qt", **{k: v for part in (QtCore, QtGui, QtUiTools) for k, v in vars(part).items() if k[0] != "_"})
    qt.QApplication.setFont(qt.QFont("DejaVu Sans", 9))
    from host.widgets import Loader

    qt.QUiLoader = Loader  # slicer.util.loadUI itself is the real one
    scene = Scene()
    slicer.mrmlScene, slicer.app, slicer.modules = scene.mrml, App(scene), types.SimpleNamespace()
    add_module("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)  # with no translator loaded
    classes = (
        ScriptedLoadableModule,
        ScriptedLoadableModuleWidget,
        ScriptedLoadableModuleLogic,
        ScriptedLoadableModuleTest,
    )
    add_module("slicer.ScriptedLoadableModule", **{base.__name__: base for base in classes})
    return scene
