"""Slicer's entry to short-scan amyloid PET correction."""

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
)

from AmyloidPETCorrectionLib.child import RESOURCES
from AmyloidPETCorrectionLib.pet_logic import PetLogic
from AmyloidPETCorrectionLib.pet_panel import PetPanel
from AmyloidPETCorrectionLib.views import register_layout


class AmyloidPETCorrection(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = _("Amyloid PET Correction")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.contributors = ["The AmyloidPETCorrection contributors"]
        parent.helpText = _(
            "Turns a 2 to 5 minute amyloid PET scan into a full-length one, and measures cortical SUVR and Centiloid"
            " without MRI. Open a scan, check its tracer, and click Apply. Research use only."
        )
        parent.acknowledgementText = _("The network follows Park, Jeong and Jeon, arXiv 2305.09986.")
        slicer.app.connect("startupCompleted()", _on_startup)


def _on_startup() -> None:
    register_layout(slicer.mrmlScene)
    if hasattr(slicer.modules, "sampledata"):
        import SampleData

        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category="AmyloidPETCorrection",
            sampleName="SimulatedAmyloidPET",
            uris=[],
            fileNames=[],
            thumbnailFileName=str(RESOURCES / "Icons" / "AmyloidPETCorrection.png"),
            customDownloader=_open_sample,
        )


def _open_sample(source: Any) -> None:
    """The sample is simulated on this machine, so there is nothing to download."""
    slicer.util.selectModule("AmyloidPETCorrection")
    slicer.util.getModuleWidget("AmyloidPETCorrection").open_sample()


class AmyloidPETCorrectionLogic(PetLogic, ScriptedLoadableModuleLogic):
    """For the Python console:

    logic = AmyloidPETCorrectionLogic()
    result = logic.process(logic.load("scan.nii.gz"), tracer="FBP")
    print(result.findings.corrected.centiloid)
    """


class AmyloidPETCorrectionWidget(PetPanel):
    logic_class = AmyloidPETCorrectionLogic


class AmyloidPETCorrectionTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_sample_is_corrected_and_reads_positive()

    def test_sample_is_corrected_and_reads_positive(self) -> None:
        logic = AmyloidPETCorrectionLogic()
        result = logic.process(logic.load_sample())
        logic.show(result)
        findings = result.findings
        self.assertTrue(findings.qc.passed, findings.qc.reasons)
        self.assertEqual(findings.final.centiloid_band, "positive")
        self.assertGreater(slicer.util.arrayFromVolume(result.difference).std(), 0)
        before, after = (found.composite_suvr or 0 for found in findings.measurements.values())
        self.assertAlmostEqual(after / before, 1, delta=0.01)
        self.delayDisplay("Test passed")
