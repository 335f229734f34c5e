"""Starting the core in a Python process of its own, from the source layout or the installed extension's."""

import json
import subprocess
import sys
from pathlib import Path

MODULE_FOLDER = Path(__file__).resolve().parents[1]
RESOURCES = MODULE_FOLDER / "Resources"
NO_CONSOLE_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_BOOTSTRAP = (
    "import json, pkgutil, sys; sys.path[:0] = json.loads(sys.argv.pop(1));"
    " sys.exit(pkgutil.resolve_name(sys.argv.pop(1))())"
)


def import_paths() -> list[str]:
    """Installed, the training package lies beside the core; in the source it has a folder of its own."""
    candidates = (MODULE_FOLDER, MODULE_FOLDER.parent / "Training")
    return [str(folder) for folder in candidates if any(folder.glob("amyloidpet*/__init__.py*"))]


def python_command(function: str) -> list[str]:
    """The command that calls `module:function`. Inside Slicer, sys.executable is PythonSlicer."""
    return [sys.executable, "-P", "-c", _BOOTSTRAP, json.dumps(import_paths()), function]


def run_command_line(arguments: list[str]) -> int:
    """Run `amyloidpet` with these arguments, pass its output on, and return its exit status."""
    command = [*python_command("amyloidpet.cli.main:main"), *arguments]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        creationflags=NO_CONSOLE_WINDOW,
    ) as child:
        for line in child.stdout or ():
            print(line, end="", flush=True)
    return child.returncode if child.returncode >= 0 else 1
