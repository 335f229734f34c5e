"""The PET panel: choosing and opening a scan, Apply, and its results."""

from pathlib import Path
from types import MappingProxyType
from typing import Any

import qt
import vtk
from slicer.i18n import tr as _

from amyloidpet.errors import SeveralSeriesError
from amyloidpet.options import REFERENCES, Options
from amyloidpet.report.tables import figure, frames_line, side_by_side, summary_lines
from amyloidpet.tracers import TRACERS
from AmyloidPETCorrectionLib import nodes
from AmyloidPETCorrectionLib.calibrate_section import CalibrateSection
from AmyloidPETCorrectionLib.inputs import source_of
from AmyloidPETCorrectionLib.panel import INPUT, Panel
from AmyloidPETCorrectionLib.pet_result import COLOURS, PetResult
from AmyloidPETCorrectionLib.settings import connect

_CONTROLS = {
    INPUT: "currentNodeID",
    "framesEdit": "text",
    "tracerBox": "currentIndex",
    "labelBox": "currentIndex",
    "labelEdit": "text",
    "calibrationPath": "currentPath",
    "correctCheck": "checked",
    "modelPath": "currentPath",
    "deviceBox": "currentIndex",
    "referenceBox": "currentIndex",
    "centiloidPath": "currentPath",
    "coloursBox": "currentIndex",
    "overlayCheck": "checked",
    "outlinesCheck": "checked",
    "dicomCheck": "checked",
    "shortSelector": "currentNodeID",
    "fullSelector": "currentNodeID",
    "smoothingSpin": "value",
}


class PetPanel(Panel):
    controls = MappingProxyType(_CONTROLS)

    def set_up_controls(self) -> None:
        ui = self.ui
        self._trained_on, self._opening = "", ""
        references = (_("Whole cerebellum"), _("Cerebellar grey"), _("Pons"))
        colours = (_("Inverted grey"), _("Grey"), _("Rainbow, pons at 90%"))
        for box, entries in (
            (ui.tracerBox, {"": _("Choose…")} | {code: f"{code} ({tracer.name})" for code, tracer in TRACERS.items()}),
            (ui.labelBox, {"tracer": _("The tracer's"), "typed": _("Typed c"), "calibration": _("Saved calibration")}),
            (ui.deviceBox, {"auto": _("Automatic"), "cpu": _("CPU")}),
            (ui.referenceBox, dict(zip(REFERENCES, references, strict=True))),
            (ui.coloursBox, dict(zip(COLOURS, colours, strict=True))),
        ):
            for key, text in entries.items():
                box.addItem(text, key)
        self.calibrate = CalibrateSection(self)
        self.on_click(
            openFileButton=lambda: self.open(qt.QFileDialog.getOpenFileName(self.parent, _("Open a PET scan"))),
            openDicomButton=lambda: self.open(
                qt.QFileDialog.getExistingDirectory(self.parent, _("Open a DICOM folder"))
            ),
            sampleButton=self.open_sample,
            nudgeButton=self._nudge,
            measureAgainButton=lambda: self.apply(nudged=self.result),
            exportButton=self._export,
        )
        connect(ui.resultsTable, "cellClicked(int,int)", self._jump)

    @property
    def result(self) -> PetResult | None:
        return PetResult(table) if (table := self.result_table) else None

    def options(self) -> Options:
        ui = self.ui
        labels = {"tracer": None, "typed": ui.labelEdit.text, "calibration": ui.calibrationPath.currentPath}
        return Options(
            tracer=ui.tracerBox.currentData or None,
            frames=ui.framesEdit.text.strip() or None,
            label=labels[ui.labelBox.currentData],
            model=ui.modelPath.currentPath or None,
            device=ui.deviceBox.currentData,
            reference=ui.referenceBox.currentData,
            centiloid_calibration=ui.centiloidPath.currentPath or None,
        )

    def open(self, path: str, series: str | None = None) -> None:
        if path:
            self._opening = path
            self.run(lambda: self.logic.start_load(path, series=series), self._select)

    def open_sample(self) -> None:
        self.run(self.logic.start_sample, self._select)

    def apply(self, nudged: PetResult | None = None) -> None:
        correct = self.ui.correctCheck.checked
        self.run(
            lambda: self.logic.start_process(self.selected(INPUT), self.options(), correct=correct, nudged=nudged),
            self._show,
        )

    def job_failed(self, error: Exception) -> None:
        if isinstance(error, SeveralSeriesError):
            dialog = qt.QInputDialog(self.parent)
            dialog.setLabelText(_("The folder holds several PET series. Open which?"))
            dialog.setComboBoxItems(list(error.choices.values()))
            by_text = {text: uid for uid, text in error.choices.items()}
            connect(dialog, "textValueSelected(QString)", lambda text: self.open(self._opening, by_text[text]))
            dialog.open()
        else:
            super().job_failed(error)

    def packages_ready(self) -> None:
        self.run(self.logic.start_warm_up, self._warmed_up, in_background=True)

    def setting_changed(self, name: str) -> None:
        if name == INPUT:
            self.ui.framesEdit.text = ""
            self._fill_in_from_metadata()
            if (volume := self.selected(INPUT)) and "metadata" not in source_of(volume) and self.is_idle:
                self.run(
                    lambda: self.logic.start_describe(volume), lambda _: self._described(volume), in_background=True
                )
        elif name == "coloursBox" and (result := self.result):
            result.set_colours(self.ui.coloursBox.currentData)
        elif name in ("overlayCheck", "outlinesCheck"):
            self._decorate()

    def update_buttons(self) -> None:
        super().update_buttons()
        ui, result = self.ui, self.result
        for button in (ui.openFileButton, ui.openDicomButton, ui.sampleButton):
            button.enabled = self.is_idle
        ui.labelEdit.visible = ui.labelBox.currentData == "typed"
        ui.calibrationPath.visible = ui.labelBox.currentData == "calibration"
        ui.exportButton.enabled = ui.nudgeButton.enabled = self.is_idle and bool(result and result.regions)
        ui.measureAgainButton.enabled = ui.nudgeButton.enabled and bool(result and result.node("nudge"))
        volume = self.selected(INPUT)
        count = source_of(volume).get("frames", 0) if volume else 0
        ui.framesEdit.enabled = count != 1
        ui.framesEdit.placeholderText = (
            _("the tracer's window, of {count} frames").format(count=count) if count > 1 else ""
        )
        self.calibrate.update()

    def show_numbers(self) -> None:
        ui, result = self.ui, self.result
        self.removeObservers(self._share_window)
        if result is None:
            ui.sourceLabel.text = ui.summaryLabel.text = ui.qualityLabel.text = ""
            trained = (
                _(" The shipped model was trained on {data}.").format(data=self._trained_on) if self._trained_on else ""
            )
            ui.noticeLabel.text = _("Research use only.") + trained
            self.fill_table([], {})
            return
        findings = result.findings
        lines, headlines = summary_lines(findings), len(findings.measurements)
        ui.sourceLabel.text = f"{findings.provenance.source}\n{frames_line(findings)}"
        ui.summaryLabel.text = "\n".join(lines[:headlines])
        verdict = _("Quality control passed.") if findings.qc.passed else _("QUALITY CONTROL FAILED.")
        ui.qualityLabel.text = "\n".join([verdict, *findings.qc.reasons, *findings.qc.warnings, *lines[headlines:]])
        ui.qualityLabel.styleSheet = "" if findings.qc.passed else "color: #d03030"
        ui.noticeLabel.text = findings.notice
        titles, cells = side_by_side(findings)
        words = {"left": _("Left"), "right": _("Right"), "original": _("before"), "corrected": _("after")}
        self.fill_table(
            ["\n".join(words[word] for word in title.split()) for title in titles],
            {name: list(map(figure, row)) for name, row in cells.items()},
        )
        if result.original and result.corrected:
            for volume in (result.original, result.corrected):
                self.addObserver(volume.GetDisplayNode(), vtk.vtkCommand.ModifiedEvent, self._share_window)

    def show_images(self) -> None:
        if result := self.result:
            result.show(self.logic.views)
            self._decorate()

    def _select(self, volume: nodes.Node) -> None:
        self.logic.views.show([volume, None, None])
        self.ui.inputSelector.setCurrentNodeID(volume.GetID())

    def _fill_in_from_metadata(self) -> None:
        """The last patient's tracer is never carried over."""
        tracer = source_of(volume).get("tracer") if (volume := self.selected(INPUT)) else None
        self.ui.tracerBox.currentIndex = self.ui.tracerBox.findData(tracer or "")

    def _described(self, volume: nodes.Node) -> None:
        if volume is self.selected(INPUT) and not self.ui.tracerBox.currentData:
            self._fill_in_from_metadata()

    def _warmed_up(self, facts: dict[str, Any]) -> None:
        self.torch_fault, self._trained_on = facts["torch_fault"], facts["trained_on"]
        for device, name in facts["devices"].items():
            if self.ui.deviceBox.findData(device) < 0:
                self.ui.deviceBox.addItem(f"{name} ({device})", device)
        self.settings.restore()  # the scene may have asked for one of these devices
        self.show_missing()
        self.refresh()

    def _show(self, result: PetResult) -> None:
        if (earlier := self.result) and (nudge := earlier.node("nudge")):
            nudge.GetDisplayNode().SetEditorVisibility(False)
        self.keep_result(result)
        result.set_colours(self.ui.coloursBox.currentData)
        self.show_images()

    def _decorate(self) -> None:
        if result := self.result:
            overlay = result.overlay if self.ui.overlayCheck.checked else None
            self.logic.views.decorate([None, overlay], result.regions if self.ui.outlinesCheck.checked else None)

    def _share_window(self, changed: nodes.Node, event: str) -> None:
        """Dragging one image's window moves the other's."""
        if result := self.result:
            for volume in filter(None, (result.original, result.corrected)):
                if volume.GetDisplayNode() is not changed:
                    volume.GetDisplayNode().SetWindowLevel(changed.GetWindow(), changed.GetLevel())

    def _jump(self, row: int, column: int) -> None:
        if result := self.result:
            titles, cells = side_by_side(result.findings)
            name = f"{titles[column].split()[0]} {list(cells)[row]}"
            self.logic.views.jump(result.original, result.findings.regions[name].centre_ras_mm)

    def _nudge(self) -> None:
        if result := self.result:
            self.ui.outlinesCheck.checked = True
            self.logic.nudge_transform(result)
            self.say(_("Drag the handles until the outlines lie on the brain, then measure again."))
            self.update_buttons()

    def _export(self) -> None:
        result = self.result
        if result and (folder := qt.QFileDialog.getExistingDirectory(self.parent, _("Export into"))):
            self.run(
                lambda: self.logic.start_export(result, folder, dicom=self.ui.dicomCheck.checked),
                lambda _done: self.say(_("Exported into {folder}.").format(folder=Path(folder).name)),
            )
