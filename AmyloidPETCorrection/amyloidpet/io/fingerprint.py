"""Telling, without reading a scan, whether it has changed."""

import hashlib
from pathlib import Path

from amyloidpet.io.sidecar import image_stem, sidecars_of


def files_of(scan: Path) -> list[Path]:
    """Every file that reading the scan might depend on."""
    if scan.is_dir():
        return sorted(path for path in scan.rglob("*") if path.is_file())
    partners = (scan.with_name(image_stem(scan) + ending) for ending in (".img", ".mat", ".raw", ".raw.gz"))
    return [path for path in (scan, *partners, *sidecars_of(scan)) if path.exists()]


def change_stamp(files: list[Path]) -> str:
    """Changes with the name, size or time of any of the files."""
    facts = [
        (str(path.resolve()), (status := path.stat()).st_size, status.st_mtime_ns, status.st_ctime_ns) for path in files
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()
