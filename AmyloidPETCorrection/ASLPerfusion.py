"""Slicer's entry to ASL perfusion with partial-volume correction."""

from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
)

from AmyloidPETCorrectionLib.asl_logic import AslLogic
from AmyloidPETCorrectionLib.asl_panel import AslPanel
from AmyloidPETCorrectionLib.nodes import add_volume


class ASLPerfusion(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = _("ASL Perfusion")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.contributors = ["The AmyloidPETCorrection contributors"]
        parent.helpText = _(
            "Cerebral blood flow from single-delay ASL, corrected for partial volume, with dementia severity where"
            " a ranker is loaded. Research use only."
        )
        parent.acknowledgementText = _("The methods follow Huang, Zhang and Shen, doi 10.1007/s11042-014-2395-2.")


class ASLPerfusionLogic(AslLogic, ScriptedLoadableModuleLogic):
    """For the Python console: `logic.process(logic.load("sub-01_asl.nii.gz"), grey=greyNode, white=whiteNode)`."""


class ASLPerfusionWidget(AslPanel):
    logic_class = ASLPerfusionLogic


class ASLPerfusionTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_flow_follows_the_consensus_formula()

    def test_flow_follows_the_consensus_formula(self) -> None:
        difference = add_volume(
            slicer.mrmlScene, "Uniform ASL difference", np.full((20, 20, 10), 6.0), np.diag([4.0, 4, 6, 1])
        )
        result = ASLPerfusionLogic().process(difference, order="difference", m0_value=1000, delay_s=1.8, duration_s=1.8)
        self.assertAlmostEqual(result.record["head_mean_cbf"], 51.78, places=1)
        self.delayDisplay("Test passed")
