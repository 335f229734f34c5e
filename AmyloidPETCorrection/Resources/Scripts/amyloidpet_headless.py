"""The `amyloidpet` command line inside Slicer's Python:

Slicer --no-splash --no-main-window --python-script amyloidpet_headless.py run SCAN --tracer FBP -o DIR
"""

import sys
import traceback

import slicer


def main() -> None:
    status = 1
    try:
        from AmyloidPETCorrectionLib.child import run_command_line
        from AmyloidPETCorrectionLib.dependencies import missing_packages

        if missing := ", ".join(requirement.name for requirement in missing_packages()):
            print(f"amyloidpet: missing {missing}; open the module once and click Install", flush=True)
        else:
            # Slicer takes --help and --version for itself, unless they follow a bare `--`.
            status = run_command_line([argument for argument in sys.argv[1:] if argument != "--"])
    except BaseException:
        traceback.print_exc()
    finally:
        slicer.util.exit(status)  # or Slicer would wait for ever


if __name__ == "__main__":
    main()
