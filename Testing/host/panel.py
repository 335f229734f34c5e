"""A module's panel, opened as Slicer opens it."""

import importlib

import qt

from host.widgets import release_selectors
from support.driver import Driver


class HostedPanel(Driver):
    def __init__(self, module_name):
        self.frame = qt.QWidget()
        self.frame.setLayout(qt.QVBoxLayout())
        widget = getattr(importlib.import_module(module_name), f"{module_name}Widget")(self.frame)
        widget.setup()
        self.frame.resize(470, 100)
        self.frame.show()
        super().__init__(widget)

    def close(self):
        self.widget.cleanup()
        release_selectors()
        self.frame.close()
