"""What the two panels share: one job at a time, settings in the scene, and never a number under the wrong scan."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from amyloidpet.errors import InputError, RunError, one_line
from AmyloidPETCorrectionLib import dependencies
from AmyloidPETCorrectionLib.child import RESOURCES
from AmyloidPETCorrectionLib.inputs import displayed_volume
from AmyloidPETCorrectionLib.nodes import RECORD_ATTRIBUTE, SOURCE_ROLE, Node, ResultNodes
from AmyloidPETCorrectionLib.settings import Settings, connect
from AmyloidPETCorrectionLib.worker import POLL_SECONDS, Job

INPUT = "inputSelector"
_RESULT_ROLE = "result"
_BEFORE_THE_SELECTORS = 100.0  # observer priority


class Panel(ScriptedLoadableModuleWidget, slicer.util.VTKObservationMixin):
    """A subclass's .ui file has `inputSelector`, `applyButton`, `cancelButton`, `progressBar`, `statusLabel`,
    `installBox` with its label and button, and `resultsTable`."""

    logic_class: ClassVar[Any]
    controls: ClassVar[Mapping[str, str]]
    inputs: ClassVar[Sequence[str]] = (INPUT,)  # the selectors whose change clears the result

    def __init__(self, parent: Any = None) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self._job: Job | None = None
        self._jobs: dict[Job, Callable[[Any], None]] = {}
        self._missing: list[str] = []
        self.torch_fault = ""
        ScriptedLoadableModuleWidget.__init__(self, parent)

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        self.logic = self.logic_class()
        form = slicer.util.loadUI(str(RESOURCES / "UI" / f"{self.moduleName}.ui"))
        self.layout.addWidget(form)
        self.ui = slicer.util.childWidgetVariables(form)
        for name in self._selectors():
            getattr(self.ui, name).setMRMLScene(self.logic.scene)
        self._timer = qt.QTimer(form)
        self._timer.interval = round(1000 * POLL_SECONDS)
        connect(self._timer, "timeout()", self._poll)
        self.on_click(applyButton=self.apply, cancelButton=self.cancel, installButton=self._install)
        self.set_up_controls()
        self.settings = Settings(self.ui, self.controls, self.logic.getParameterNode, self._on_setting)
        scene = self.logic.scene
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._on_removing, priority=_BEFORE_THE_SELECTORS)
        self.addObserver(scene, scene.NodeRemovedEvent, self._on_removed)
        for event in (scene.StartCloseEvent, scene.StartImportEvent):
            self.addObserver(scene, event, self._on_scene_changing)
        for event in (scene.EndCloseEvent, scene.EndImportEvent):
            self.addObserver(scene, event, self._on_scene_changed)
        self._check_packages()
        self._on_scene_changed()

    def cleanup(self) -> None:
        self.removeObservers()
        self._timer.stop()
        for job in self._jobs:
            job.cancel()

    def enter(self) -> None:
        """The two modules share their views, and the other may have left its own patient in them."""
        if self._missing:  # the other may have installed them
            self._check_packages()
            self.update_buttons()
        if self.result_table:
            self.show_images()
        elif volume := self.selected(INPUT):
            self.logic.views.show_alone(displayed_volume(volume))

    def show_images(self) -> None:
        raise NotImplementedError

    def set_up_controls(self) -> None:
        raise NotImplementedError

    def apply(self) -> None:
        raise NotImplementedError

    def show_numbers(self) -> None:
        """Fill the results from `result_table`, or clear them."""
        raise NotImplementedError

    def setting_changed(self, name: str) -> None:
        """Called after a control's new value is stored."""

    def packages_ready(self) -> None:
        """Called once the worker can run."""

    def update_buttons(self) -> None:
        self.ui.applyButton.enabled = self.is_idle and bool(self.selected(INPUT))
        self.ui.cancelButton.visible = self.ui.progressBar.visible = self._job is not None

    @property
    def is_idle(self) -> bool:
        return self._job is None and not self._missing

    @property
    def result_table(self) -> Node:
        """The shown result's table, and only while the input is the one that it was made from."""
        table = self.logic.getParameterNode().GetNodeReference(_RESULT_ROLE)
        is_valid = table and table.GetAttribute(RECORD_ATTRIBUTE) and self.selected(INPUT)
        return table if is_valid and table.GetNodeReference(SOURCE_ROLE) is self.selected(INPUT) else None

    def selected(self, selector: str) -> Node:
        identifier = getattr(self.ui, selector).currentNodeID
        return self.logic.scene.GetNodeByID(identifier) if identifier else None

    def on_click(self, **actions: Callable[[], object]) -> None:
        for button, action in actions.items():
            connect(getattr(self.ui, button), "clicked()", action)

    def run(self, start: Callable[[], Job], done: Callable[[Any], None], *, in_background: bool = False) -> None:
        """A job in the background has no progress bar, and does not hold up the buttons."""
        if not in_background:
            self.cancel()
            self.say("")
        try:
            job = start()
        except (InputError, OSError) as error:
            self.say(one_line(error), is_error=True)
            return
        self._jobs[job] = done
        if not in_background:
            self._job, self.ui.progressBar.value = job, 0
        self._timer.start()
        self.update_buttons()

    def cancel(self) -> None:
        if job := self._job:
            self._job = None
            del self._jobs[job]
            job.cancel()
            self.say(_("Cancelled."))
            self.update_buttons()

    def keep_result(self, result: ResultNodes | None) -> None:
        self.logic.getParameterNode().SetNodeReferenceID(_RESULT_ROLE, result.table.GetID() if result else None)
        self.refresh()

    def refresh(self) -> None:
        self.show_numbers()
        self.update_buttons()

    def say(self, message: str, *, is_error: bool = False) -> None:
        self.ui.statusLabel.text = message[:1].upper() + message[1:]
        self.ui.statusLabel.styleSheet = "color: #d03030" if is_error else ""
        self.ui.statusLabel.visible = bool(message)

    def fill_table(self, columns: Sequence[str], rows: Mapping[str, Sequence[str]]) -> None:
        table = self.ui.resultsTable
        table.clear()
        table.rowCount, table.columnCount = len(rows), len(columns)
        table.setHorizontalHeaderLabels(list(columns))
        table.setVerticalHeaderLabels(list(rows))
        for row, cells in enumerate(rows.values()):
            for column, text in enumerate(cells):
                item = qt.QTableWidgetItem(text)
                item.setTextAlignment(qt.Qt.AlignCenter)
                table.setItem(row, column, item)
        table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        table.setFixedHeight(table.horizontalHeader().sizeHint.height() + table.verticalHeader().length() + 4)
        table.visible = bool(rows)

    def show_missing(self) -> None:
        lines = [_("Missing Python packages: {names}.").format(names=", ".join(self._missing))] if self._missing else []
        if self.torch_fault:
            lines.append(
                _("PyTorch is missing or does not work ({fault}). Scans can be measured, but not corrected.").format(
                    fault=self.torch_fault
                )
            )
        self.ui.installLabel.text = "\n".join(lines)
        self.ui.installBox.visible = bool(lines)

    def _check_packages(self) -> None:
        self._missing = [requirement.name for requirement in dependencies.missing_packages()]
        self.show_missing()
        if not self._missing:
            self.packages_ready()

    def _install(self) -> None:
        self.logic.worker.stop()  # it would hold the old files open
        try:
            dependencies.install(replace_torch=bool(self.torch_fault))
        except Exception as error:  # declined, or pip failed
            self.say(one_line(error), is_error=True)
        self._check_packages()
        self.update_buttons()

    def _poll(self) -> None:
        for job in [job for job in self._jobs if job.is_done()]:
            if (done := self._jobs.pop(job, None)) is None:
                continue  # finishing an earlier one cancelled it
            if job is self._job:
                self._job = None
            try:
                done(job.result())
            except (InputError, RunError) as error:
                self.job_failed(error)
            finally:
                self.update_buttons()
        if self._job:
            fraction, step = self._job.progress()
            self.ui.progressBar.value, self.ui.progressBar.format = round(100 * fraction), f"{step} %p%"
        if not self._jobs:
            self._timer.stop()

    def job_failed(self, error: Exception) -> None:
        self.say(one_line(error), is_error=True)

    def _selectors(self) -> Iterable[str]:
        return (name for name, kind in self.controls.items() if kind == "currentNodeID")

    def _on_setting(self, name: str) -> None:
        if name in self.inputs:
            self.cancel()
            self.say("")
            self.keep_result(None)
            volume = self.selected(INPUT)
            self.logic.views.show_alone(displayed_volume(volume) if volume else None)
        self.setting_changed(name)
        self.update_buttons()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_removing(self, scene: Any, event: str, node: Node) -> None:
        """Left alone, a selector would move on to the next volume, which may be another patient's."""
        for name in self._selectors():
            if self.selected(name) is node:
                getattr(self.ui, name).setCurrentNodeID("")

    def _on_removed(self, scene: Any, event: str) -> None:
        if not scene.IsBatchProcessing():
            self.refresh()

    def _on_scene_changing(self, *_event: Any) -> None:
        self.cancel()
        self.settings.is_paused = True

    def _on_scene_changed(self, *_event: Any) -> None:
        self.settings.restore()
        self.say("")
        self.refresh()
