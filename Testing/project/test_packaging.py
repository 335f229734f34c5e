import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from AmyloidPETCorrectionLib.dependencies import BUNDLED

ROOT = Path(__file__).parents[2]
FOLDERS = ("AmyloidPETCorrection", "Training")
NOT_SHIPPED = shutil.ignore_patterns("__pycache__", "*.egg-info")


def listed_files(folder):
    return set(re.findall(r"^  (\S+\.\S+)$", (ROOT / folder / "CMakeLists.txt").read_text(), re.MULTILINE))


@pytest.mark.parametrize("folder", FOLDERS)
def test_cmake_lists_every_file(folder):
    files = {path.relative_to(ROOT / folder).as_posix() for path in (ROOT / folder).rglob("*") if path.is_file()}
    assert listed_files(folder) == {
        name for name in files if not re.search("__pycache__|egg-info|CMakeLists|py.typed", name)
    }


def test_slicer_installs_what_pip_does():
    wanted = set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    lines = (ROOT / "AmyloidPETCorrection/Resources/requirements.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} == {
        line for line in wanted if not line.startswith((*BUNDLED, "torch"))
    }
    assert json.loads((ROOT / "AmyloidPETCorrection.json").read_text())["build_dependencies"] == ["PyTorch"]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        (
            "AmyloidPETCorrection/amyloidpet",
            {"slicer", "qt", "vtk", "ctk", "AmyloidPETCorrectionLib", "amyloidpet_training"},
        ),
        ("Training/amyloidpet_training", {"slicer", "qt", "vtk", "ctk", "AmyloidPETCorrectionLib"}),
        ("AmyloidPETCorrection/AmyloidPETCorrectionLib", {"amyloidpet_training", "torch"}),
    ],
)
def test_imports_point_one_way(package, forbidden):
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {(getattr(node, "module", None) or alias.name).split(".")[0] for alias in node.names}
    assert "amyloidpet" in imported
    assert not imported & forbidden


def demo_outside_the_checkout(code, folder, tmp_path):
    """Without site.py, so that the editable install is not seen; the libraries come through the path."""
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *libraries])}
    subprocess.run([sys.executable, "-S", "-c", code, "demo", "-o", "out"], cwd=tmp_path, env=environment, check=True)
    assert json.loads((tmp_path / "out/result.json").read_text())["qc"]["passed"]


def test_the_wheel_runs_the_demo(tmp_path):
    for name in ("pyproject.toml", "README.md", "LICENSE.txt", "NOTICE.md"):
        shutil.copy(ROOT / name, tmp_path / name)
    for name in FOLDERS:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=NOT_SHIPPED)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site", tmp_path], check=True
    )
    assert {path.name.split("-")[0] for path in (tmp_path / "site").iterdir()} == {
        "amyloidpet",
        "amyloidpet_training",
        "bin",
    }
    (tmp_path / "elsewhere").mkdir()
    demo_outside_the_checkout(
        "import runpy; runpy.run_module('amyloidpet', run_name='__main__')", tmp_path / "site", tmp_path / "elsewhere"
    )


def test_the_installed_extensions_layout_runs_the_demo(tmp_path):
    modules = tmp_path / "qt-scripted-modules"
    for folder in FOLDERS:
        for name in listed_files(folder):
            (modules / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / folder / name, modules / name)
    code = (
        "import sys; from AmyloidPETCorrectionLib import child;"
        f"assert child.import_paths() == [{str(modules)!r}]; sys.exit(child.run_command_line(sys.argv[1:]))"
    )
    demo_outside_the_checkout(code, modules, tmp_path)
