"""Make the docs' pictures in the test host: from Testing, `python -m host.pictures FOLDER [SCAN TRACER]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from host import application

VIEWS = ("AmyloidBefore", "AmyloidAfter", "AmyloidDifference")


def save_views(scene, path):
    Image.fromarray(np.hstack([scene.render(name) for name in VIEWS])).save(path, optimize=True)


def save_panel(driver, path):
    from host.widgets import title_sections

    title_sections(driver.frame)
    driver.wait()
    driver.frame.resize(470, driver.frame.layout().heightForWidth(470))
    driver.wait()
    driver.frame.grab().save(str(path))


def main(folder, scan=None, tracer=None):
    scene = application.start()
    from host.driver import Driver
    from support.asl import write_study

    pet = Driver("AmyloidPETCorrection")
    pet.click("openFileButton" if scan else "sampleButton", answer=scan)
    if tracer:
        pet.choose("tracerBox", tracer)
    pet.ui.framesEdit.text = "1"
    pet.click("applyButton")
    save_views(scene, folder / "views_overlay.png")
    save_panel(pet, folder / "panel.png")
    pet.click("overlayCheck")
    save_views(scene, folder / "views.png")
    pet.click("outlinesCheck")
    pet.choose("coloursBox", "rainbow")
    save_views(scene, folder / "views_rainbow.png")

    asl = Driver("ASLPerfusion")
    with tempfile.TemporaryDirectory() as scratch:
        asl.click("openFileButton", answer=write_study(Path(scratch)))
        asl.select(scene.load_volume(Path(scratch, "aseg.nii.gz")), "segmentationSelector")
        asl.click("applyButton")
    save_views(scene, folder / "asl_views.png")
    save_panel(asl, folder / "asl_panel.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
