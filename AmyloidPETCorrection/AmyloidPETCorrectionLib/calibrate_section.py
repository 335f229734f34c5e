"""The PET panel's Calibrate section."""

from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from AmyloidPETCorrectionLib.nodes import Node
from AmyloidPETCorrectionLib.panel import Panel

_COUNT = "calibrationPairs"
_PLOT_WIDTH = 380


class CalibrateSection:
    """The pairs are references from the parameter node, so they are saved with the scene."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._ui = panel, panel.ui
        panel.on_click(addPairButton=self._add, clearPairsButton=self._clear, fitButton=self._fit)

    def pairs(self) -> list[tuple[Node, Node]]:
        """Those whose volumes are all still in the scene."""
        node = self._panel.logic.getParameterNode()
        stored = [
            (
                node.GetNodeReference(f"short{n}"),
                node.GetNodeReference(f"full{n}"),
                node.GetParameter(f"dynamic{n}") == "True",
            )
            for n in range(int(node.GetParameter(_COUNT) or 0))
        ]
        return [(short, full) for short, full, is_dynamic in stored if short and (full or is_dynamic)]

    def update(self) -> None:
        pairs = self.pairs()
        self._ui.pairList.clear()
        for short, full in pairs:
            self._ui.pairList.addItem(f"{short.GetName()} → {full.GetName() if full else _('all its frames')}")
        self._ui.addPairButton.enabled = bool(self._panel.selected("shortSelector"))
        self._ui.fitButton.enabled = self._panel.is_idle and len(pairs) > 1

    def _add(self) -> None:
        pair = self._panel.selected("shortSelector"), self._panel.selected("fullSelector")
        self._store(self.pairs() + [pair] * (pair not in self.pairs()))

    def _clear(self) -> None:
        self._store([])

    def _store(self, pairs: list[tuple[Node, Node]]) -> None:
        node = self._panel.logic.getParameterNode()
        node.SetParameter(_COUNT, str(len(pairs)))
        for number, (short, full) in enumerate(pairs):
            node.SetNodeReferenceID(f"short{number}", short.GetID())
            node.SetNodeReferenceID(f"full{number}", full.GetID() if full else None)
            node.SetParameter(f"dynamic{number}", str(not full))
        self.update()

    def _fit(self) -> None:
        chosen = qt.QFileDialog.getSaveFileName(self._panel.parent, _("Save the calibration"), "", "JSON (*.json)")
        if not chosen:
            return
        path = Path(chosen if chosen.lower().endswith(".json") else f"{chosen}.json")
        self._panel.run(
            lambda: self._panel.logic.start_calibration(
                self.pairs(),
                path,
                smooth_mm=self._ui.smoothingSpin.value,
                model=self._ui.modelPath.currentPath or None,
                device=self._ui.deviceBox.currentData,
                overwrite=path == Path(chosen) and path.exists(),  # the dialog has asked
            ),
            self._fitted,
        )

    def _fitted(self, fit: dict[str, Any]) -> None:
        ui = self._ui
        ui.fitLabel.text = "\n".join(fit["lines"])
        ui.plotLabel.setPixmap(qt.QPixmap(fit["plot"]).scaledToWidth(_PLOT_WIDTH, qt.Qt.SmoothTransformation))
        ui.calibrationPath.currentPath = fit["path"]
        ui.labelBox.currentIndex = ui.labelBox.findData("calibration")
