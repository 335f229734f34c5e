"""One scan through one interface, for `benchmarks.commands`: INTERFACE SCAN. Prints the seconds of a warm run."""

import runpy
import sys
import tempfile
from pathlib import Path

import amyloidpet
from benchmarks.tools import seconds

MODULE_FOLDER = Path(amyloidpet.__file__).parents[1]


def main(interface, scan):
    if interface == "python":
        loaded = amyloidpet.read_scan(scan)
        print(seconds(lambda: amyloidpet.run(loaded)))
        return
    sys.path.append(str(MODULE_FOLDER))
    from host import application

    application.start()
    if interface == "headless":
        sys.argv[1:] = ["run", scan, "-o", tempfile.mkdtemp(dir=Path(scan).parent)]
        runpy.run_path(str(MODULE_FOLDER / "Resources/Scripts/amyloidpet_headless.py"), run_name="__main__")
    from host.panel import HostedPanel

    panel = HostedPanel("AmyloidPETCorrection")
    panel.click("openFileButton", answer=scan)
    node = panel.widget.selected("inputSelector")
    print(seconds(lambda: panel.click("applyButton") if interface == "panel" else panel.logic.process(node)))
    panel.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
