"""Works a module's panel as a user does, in the test host or in the application."""

import time
from unittest.mock import patch

import qt

PATIENCE_SECONDS = 180


class Driver:
    def __init__(self, widget):
        self.widget, self.ui, self.logic = widget, widget.ui, widget.logic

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
        left = qt.Qt.LeftButton
        for kind in (qt.QEvent.MouseButtonPress, qt.QEvent.MouseButtonRelease):
            qt.QApplication.sendEvent(
                table.viewport(), qt.QMouseEvent(kind, point, point, left, left, qt.Qt.NoModifier)
            )

    def choose(self, name, key):
        box = getattr(self.ui, name)
        assert box.findData(key) >= 0
        box.currentIndex = box.findData(key)

    def select(self, node, name="inputSelector"):
        getattr(self.ui, name).setCurrentNodeID(node.GetID())
        assert getattr(self.ui, name).currentNodeID == node.GetID(), f"{name} does not offer a {node.GetClassName()}"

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
