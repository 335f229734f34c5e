"""Telling, without reading a scan, whether it has changed."""

import hashlib
from pathlib import Path

from amyloidpet.io.sidecar import image_stem, sidecars_of


def change_stamp(scan: Path) -> str:
    """Changes with the name, size or time of any file that makes up the scan."""
    if scan.is_dir():
        files = sorted(path for path in scan.rglob("*") if path.is_file())
    else:
        partners = (scan.with_name(image_stem(scan) + ending) for ending in (".img", ".mat", ".raw", ".raw.gz"))
        files = [scan, *(path for path in partners if path.exists()), *sidecars_of(scan)]
    facts = [(str(path.resolve()), (status := path.stat()).st_size, status.st_mtime_ns) for path in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()
