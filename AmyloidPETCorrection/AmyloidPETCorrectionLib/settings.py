"""A panel's controls, kept in the module's parameter node so that they are saved with the scene."""

from collections.abc import Callable, Mapping
from typing import Any

from AmyloidPETCorrectionLib.nodes import Node

# For each kind of control: the signal that it changes with.
_SIGNALS = {
    "currentNodeID": "currentNodeIDChanged(QString)",
    "currentPath": "currentPathChanged(QString)",
    "currentIndex": "currentIndexChanged(int)",
    "checked": "toggled(bool)",
    "value": "valueChanged(double)",
    "text": "textChanged(QString)",
}


class Settings:
    """`controls` gives each control's name in the .ui file, and the property that holds its value."""

    def __init__(
        self, ui: Any, controls: Mapping[str, str], parameter_node: Callable[[], Node], changed: Callable[[str], None]
    ) -> None:
        self._ui, self._controls, self._node, self._changed = ui, controls, parameter_node, changed
        self._defaults = {name: self._value(name) for name in controls}
        self.is_paused = False
        for name, kind in controls.items():
            connect(getattr(ui, name), _SIGNALS[kind], lambda *_, name=name: self._store(name))

    def restore(self) -> None:
        node, self.is_paused = self._node(), True
        for name, kind in self._controls.items():
            control, default = getattr(self._ui, name), self._defaults[name]
            if kind == "currentNodeID":
                control.setCurrentNodeID(node.GetNodeReferenceID(name) or "")
            elif kind == "currentIndex":  # by what the entry stands for, which outlives its place and its language
                control.currentIndex = max(control.findData(node.GetParameter(name) or default), 0)
            elif text := node.GetParameter(name):
                setattr(control, kind, text == "True" if kind == "checked" else type(default)(text))
            else:
                setattr(control, kind, default)
        self.is_paused = False

    def _value(self, name: str) -> Any:
        control, kind = getattr(self._ui, name), self._controls[name]
        return control.currentData if kind == "currentIndex" else getattr(control, kind)

    def _store(self, name: str) -> None:
        if self.is_paused:
            return
        if self._controls[name] == "currentNodeID":
            self._node().SetNodeReferenceID(name, self._value(name) or None)
        else:
            self._node().SetParameter(name, str(self._value(name)))
        self._changed(name)


def connect(sender: Any, signal: str, slot: Callable[..., object]) -> None:
    """PythonQt answers a misspelt signal only by returning False."""
    if not sender.connect(signal, slot):
        raise AttributeError(f"{sender} has no signal {signal}")
