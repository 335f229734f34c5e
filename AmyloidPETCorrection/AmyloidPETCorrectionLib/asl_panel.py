"""The ASL panel."""

from types import MappingProxyType

import qt
from slicer.i18n import tr as _

from amyloidpet.perfusion.options import LABELLINGS, METHODS, ORDERS, AslOptions
from amyloidpet.report.tables import figure
from AmyloidPETCorrectionLib.asl_logic import MAP_ROLES
from AmyloidPETCorrectionLib.nodes import ResultNodes
from AmyloidPETCorrectionLib.panel import INPUT, Panel
from AmyloidPETCorrectionLib.settings import connect

_SELECTORS = (INPUT, *(f"{role}Selector" for role in MAP_ROLES))
_CONTROLS = {
    **dict.fromkeys(_SELECTORS, "currentNodeID"),
    **dict.fromkeys(("orderBox", "labellingBox", "methodBox"), "currentIndex"),
    **dict.fromkeys(("delaySpin", "durationSpin", "efficiencySpin"), "value"),
    "rankerPath": "currentPath",
}


class AslPanel(Panel):
    controls = MappingProxyType(_CONTROLS)
    inputs = _SELECTORS

    def set_up_controls(self) -> None:
        ui = self.ui
        for box, keys, texts in (
            (
                ui.orderBox,
                ("", *ORDERS),
                (_("From the context file"), _("Label first"), _("Control first"), _("Differences")),
            ),
            (ui.labellingBox, ("", *LABELLINGS), (_("From the sidecar"), "pCASL", "PASL")),
            (ui.methodBox, METHODS, (_("5×5 regression (less noise)"), _("Voxel-wise (sharper)"))),
        ):
            for key, text in zip(keys, texts, strict=True):
                box.addItem(text, key)
        self.on_click(openFileButton=self._open)
        connect(ui.resultsTable, "cellClicked(int,int)", self._jump)

    def apply(self) -> None:
        ui = self.ui
        options = AslOptions(
            order=ui.orderBox.currentData or None,
            labelling=ui.labellingBox.currentData or None,
            delay_s=ui.delaySpin.value or None,
            duration_s=ui.durationSpin.value or None,
            efficiency=ui.efficiencySpin.value or None,
            method=ui.methodBox.currentData,
        )
        maps = {role: self.selected(f"{role}Selector") for role in MAP_ROLES}
        self.run(
            lambda: self.logic.start_process(self.selected(INPUT), maps, options, ui.rankerPath.currentPath or None),
            self._show,
        )

    def setting_changed(self, name: str) -> None:
        if name == INPUT:  # the maps were the last patient's
            for selector in _SELECTORS[1:]:
                getattr(self.ui, selector).setCurrentNodeID("")

    def update_buttons(self) -> None:
        super().update_buttons()
        self.ui.openFileButton.enabled = self.is_idle

    def show_numbers(self) -> None:
        ui = self.ui
        ui.sourceLabel.text = ui.summaryLabel.text = ui.qualityLabel.text = ""
        rows = {}
        if table := self.result_table:
            record = ResultNodes(table).record
            lines = [_("Mean uncorrected CBF: {flow:.0f} mL/100 g/min").format(flow=record["head_mean_cbf"])]
            if severity := record.get("severity"):
                lines.append(
                    _(
                        "Severity: {grade}, worse than {percentile:.0f}% of the cohort (score {score:.2f})."
                        " The ranker was fitted on {trained_on}."
                    ).format(**severity)
                )
            ui.sourceLabel.text, ui.summaryLabel.text = record["provenance"]["source"], "\n".join(lines)
            ui.qualityLabel.text = "\n".join(record["warnings"])
            rows = {
                name: [figure(row["uncorrected_cbf"], 1), figure(row["grey_cbf"], 1)]
                for name, row in record["regions"].items()
            }
        self.fill_table([_("Uncorrected"), _("Grey matter")], rows)

    def show_images(self) -> None:
        self.logic.show(ResultNodes(self.result_table))

    def _open(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(self.parent, _("Open an ASL series")):
            self.run(
                lambda: self.logic.start_load(path), lambda node: self.ui.inputSelector.setCurrentNodeID(node.GetID())
            )

    def _show(self, result: ResultNodes) -> None:
        self.keep_result(result)
        self.show_images()

    def _jump(self, row: int, column: int) -> None:
        if (table := self.result_table) and (
            centre := list(ResultNodes(table).record["regions"].values())[row]["centre_ras_mm"]
        ):
            self.logic.views.jump(None, centre)
