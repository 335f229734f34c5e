"""Stand-ins for the three qMRML and CTK widgets in the .ui files, with only the members that the shell uses."""

import qt
import vtk
from PythonQt.QtUiTools import QUiLoader

_alive = []  # PythonQt forgets a widget's Python half once nothing in Python refers to it


class qMRMLNodeComboBox(qt.QComboBox):
    """Libs/MRML/Widgets/qMRMLNodeComboBox.h. Like the real one, it moves to a neighbour when its node is removed."""

    currentNodeIDChanged = qt.Signal(str)

    def __init__(self, parent):
        super().__init__(parent)
        self._reported = ""
        self.addItem("None", "")
        self.connect("currentIndexChanged(int)", self._report)

    @property
    def currentNodeID(self):
        return self.currentData or ""

    def setCurrentNodeID(self, identifier):
        self.currentIndex = max(self.findData(identifier), 0)

    def setMRMLScene(self, scene):
        self._scene = scene
        self._tags = [
            scene.AddObserver(scene.NodeAddedEvent, self._added),
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._removing, -10),
        ]
        for index in range(scene.GetNumberOfNodes()):
            self._added(scene, None, scene.GetNthNode(index))

    def release(self):
        for tag in self._tags:
            self._scene.RemoveObserver(tag)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _added(self, scene, event, node):
        if node.GetClassName() in qt.QObject.property(self, "nodeTypes") and not node.GetHideFromEditors():
            self.addItem(node.GetName() or "", node.GetID())

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _removing(self, scene, event, node):
        if (index := self.findData(node.GetID())) > 0:
            self.removeItem(index)

    def _report(self, index):
        if self.currentNodeID != self._reported:
            self._reported = self.currentNodeID
            self.currentNodeIDChanged.emit(self._reported)


class ctkPathLineEdit(qt.QLineEdit):
    """CTK's Libs/Widgets/ctkPathLineEdit.h."""

    currentPathChanged = qt.Signal(str)

    def __init__(self, parent):
        super().__init__(parent)
        self.connect("textChanged(QString)", lambda text: self.currentPathChanged.emit(text))

    currentPath = property(lambda self: self.text, lambda self, path: self.setText(path))


class Loader(QUiLoader):
    """A ctkCollapsibleButton, of which the shell uses nothing, becomes a group box."""

    def createWidget(self, class_name, parent=None, name=""):
        stand_ins = {
            "qMRMLNodeComboBox": qMRMLNodeComboBox,
            "ctkPathLineEdit": ctkPathLineEdit,
            "ctkCollapsibleButton": qt.QGroupBox,
        }
        if class_name not in stand_ins:
            return QUiLoader.createWidget(self, class_name, parent, name)
        widget = stand_ins[class_name](parent)
        widget.objectName = name
        _alive.append(widget)
        return widget


def release_selectors():
    while _alive:
        if isinstance(widget := _alive.pop(), qMRMLNodeComboBox):
            widget.release()
