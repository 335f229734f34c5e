"""The ASL module without its panel."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from amyloidpet.errors import RunError
from amyloidpet.perfusion.options import AslOptions
from amyloidpet.worker.protocol import Message
from AmyloidPETCorrectionLib import nodes
from AmyloidPETCorrectionLib.inputs import add_scan, scan_arrays, source_of
from AmyloidPETCorrectionLib.logic import Logic
from AmyloidPETCorrectionLib.nodes import Node, ResultNodes
from AmyloidPETCorrectionLib.worker import Job

FLOW_RANGE = (0, 100)
MAP_ROLES = ("m0", "grey", "white", "segmentation")
_TITLES = {"cbf": "CBF", "grey_cbf": "grey matter CBF", "white_cbf": "white matter CBF"}
_OUTLINE = (1.0, 1.0, 1.0)


class AslLogic(Logic):
    def process(self, series: Node, *, ranker: str | Path | None = None, **keywords: Any) -> ResultNodes:
        """`keywords` are the volumes `m0`, `grey`, `white` or `segmentation`, and the fields of `AslOptions`."""
        maps = {role: keywords.pop(role, None) for role in MAP_ROLES}
        return self.start_process(series, maps, AslOptions(**keywords), ranker).result()

    def load(self, path: str | Path) -> Node:
        return self.start_load(path).result()

    def show(self, result: ResultNodes) -> None:
        """Flow over anatomy: uncorrected, then grey matter's and white matter's."""
        overlays = [result.node(role) for role in _TITLES]
        self.views.show([result.node("anatomy")] * 3, result.record["centre_mm"], ("CBF", "Grey", "White"))
        self.views.decorate(overlays, result.node("regions"))

    def start_load(self, path: str | Path) -> Job[Node]:
        return self.start(
            "open_series", {"path": str(Path(path).absolute())}, {}, lambda reply: add_scan(self.scene, reply)
        )

    def start_process(
        self, series: Node, maps: dict[str, Node], options: AslOptions, ranker: str | Path | None = None
    ) -> Job[ResultNodes]:
        arrays = scan_arrays(series, "series")
        for role, node in maps.items():
            arrays |= scan_arrays(node, role) if node else {}
        anatomy = arrays["series"].mean(axis=0)
        content = {
            "options": asdict(options),
            "name": series.GetName(),
            "origin": source_of(series)["origin"],
            "m0_origin": source_of(maps["m0"])["origin"] if maps.get("m0") else [],
            "ranker": ranker,
        }
        return self.start("process_series", content, arrays, lambda reply: self._add_result(series, anatomy, reply))

    def _add_result(self, series: Node, anatomy: Any, reply: Message) -> ResultNodes:
        """The nodes lie where the series was shown, with no transform of their own."""
        if not nodes.is_in_scene(series):
            raise RunError("the input was removed while it was being processed")
        record, name, affine = reply.content["record"], series.GetName(), reply.arrays["cbf.affine"]
        made = {"anatomy": nodes.add_volume(self.scene, f"{name} mean", anatomy, affine)}
        # Dim, so that it does not wash out the colours over it.
        nodes.set_window(made["anatomy"], 0, 2.5 * float(np.nanpercentile(anatomy, 99)), "vtkMRMLColorTableNodeGrey")
        for role in (role for role in _TITLES if role in reply.arrays):
            made[role] = nodes.add_volume(self.scene, f"{name} {_TITLES[role]}", reply.arrays[role][0], affine)
            nodes.as_overlay(made[role], *FLOW_RANGE, "mL/100 g/min")
        if record["regions"]:
            segments = {row["label"]: (title, _OUTLINE) for title, row in record["regions"].items()}
            made["regions"] = nodes.add_outlines(
                self.scene, f"{name} regions", reply.arrays["regions"][0], affine, segments
            )
        rows = [
            {"region": title} | {key: row[key] for key in ("uncorrected_cbf", "grey_cbf")}
            for title, row in record["regions"].items()
        ]
        table = nodes.add_table(
            self.scene, f"{name} CBF table", rows or [{"region": "head", "uncorrected_cbf": record["head_mean_cbf"]}]
        )
        centre = (affine @ [*np.argwhere(reply.arrays["cbf"][0]).mean(axis=0), 1])[:3].tolist()
        nodes.file_together(table, record | {"centre_mm": centre}, series, made)
        return ResultNodes(table)
