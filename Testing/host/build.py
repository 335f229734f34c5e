"""Build and cache real PythonQt for this Python: `python Testing/host/build.py`.

The source is Debian unstable's `pythonqt` package, or a local copy of its tarball named by PYTHONQT_TARBALL.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

TARBALL = "pythonqt_4.1.0.orig.tar.gz"
SHA256 = "e2792f558e93c0cee313271f1b070d061eb5fe03df074a863c318487320cb133"
RECIPE = Path(__file__).with_name("pythonqt")


def library_path():
    recipe = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(RECIPE.iterdir())) + sys.version.encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "amyloidpet" / f"pythonqt-{recipe.hexdigest()[:12]}.so"


def fetch_tarball(folder):
    """With lists of its own, so that the system's apt configuration stays as it is."""
    if local := os.environ.get("PYTHONQT_TARBALL"):
        return Path(local)
    targets = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    mirrors = subprocess.run(targets, capture_output=True, text=True, check=True).stdout.split()
    if not mirrors:
        sys.exit(f"apt knows no Debian source; run apt-get update, or set PYTHONQT_TARBALL to a copy of {TARBALL}.")
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (folder / "unstable.list").write_text(f"deb-src [signed-by={keyring}] {mirrors[0]} unstable main\n")
    (folder / "lists/partial").mkdir(parents=True)
    settings = {"Etc::SourceList": "unstable.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": "."}
    apt = ["apt-get", "-qq", *(f"-oDir::{key}={folder / name}" for key, name in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "source", "--download-only", "pythonqt"], check=True, cwd=folder)
    if not (folder / TARBALL).exists():
        sys.exit(f"Debian unstable no longer has {TARBALL}; set PYTHONQT_TARBALL to a copy of it.")
    return folder / TARBALL


def build():
    library = library_path()
    if library.exists():
        return
    print("Building PythonQt, once; this takes a few minutes.", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tarball = fetch_tarball(folder)
        if hashlib.sha256(tarball.read_bytes()).hexdigest() != SHA256:
            sys.exit(f"{tarball} does not have the expected SHA-256.")
        with tarfile.open(tarball) as archive:
            archive.extractall(folder / "source", filter="data")
        (source,) = (folder / "source").iterdir()
        configure = [
            "-S",
            RECIPE,
            "-B",
            folder / "build",
            f"-DPYTHONQT={source}",
            f"-DPython3_EXECUTABLE={sys.executable}",
        ]
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count())
        for arguments in (configure, ["--build", folder / "build", "--parallel", jobs]):
            subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
        library.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(folder / "build/libpythonqt_host.so", library.with_suffix(".partial"))).replace(library)


if __name__ == "__main__":
    build()
