"""Opens a module's panel as Slicer does, and works it as a user does."""

import importlib
import time
from unittest.mock import patch

import qt

from host.widgets import release_selectors

PATIENCE_SECONDS = 180


class Driver:
    def __init__(self, module_name):
        self.frame = qt.QWidget()
        self.frame.setLayout(qt.QVBoxLayout())
        self.widget = getattr(importlib.import_module(module_name), f"{module_name}Widget")(self.frame)
        self.widget.setup()
        self.frame.resize(470, 100)
        self.frame.show()
        self.ui, self.logic = self.widget.ui, self.widget.logic

    def click(self, name, *, answer=None, wait=True):
        """`answer` is the path given to the file dialog, which is native and so cannot be clicked."""
        button = getattr(self.ui, name)
        assert button.enabled and button.visible, f"{name} cannot be clicked"
        with patch.object(qt, "QFileDialog") as dialog:
            for method in ("getOpenFileName", "getExistingDirectory", "getSaveFileName"):
                getattr(dialog, method).return_value = str(answer or "")
            button.click()
        if wait:
            self.wait()

    def click_cell(self, row, column):
        table = self.ui.resultsTable
        point = qt.QPointF(table.visualItemRect(table.item(row, column)).center())
        for kind in (qt.QEvent.MouseButtonPress, qt.QEvent.MouseButtonRelease):
            qt.QApplication.sendEvent(
                table.viewport(), qt.QMouseEvent(kind, point, qt.Qt.LeftButton, qt.Qt.LeftButton, qt.Qt.NoModifier)
            )

    def choose(self, name, key):
        box = getattr(self.ui, name)
        assert box.findData(key) >= 0
        box.currentIndex = box.findData(key)

    def select(self, node, name="inputSelector"):
        self.choose(name, node.GetID())

    def wait(self, until=None):
        """Run the event loop until the worker is idle. Returns the longest time that the loop was held up."""
        deadline, longest = time.monotonic() + PATIENCE_SECONDS, 0.0
        while True:
            start = time.monotonic()
            qt.QApplication.processEvents()
            longest = max(longest, time.monotonic() - start)
            if until() if until else not (self.logic.worker.jobs or self.ui.cancelButton.visible):
                return longest
            assert start < deadline, "the panel did not finish"
            time.sleep(0.003)

    def close(self):
        self.widget.cleanup()
        release_selectors()
        self.frame.close()
