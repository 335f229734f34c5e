"""Outputs appear whole or not at all, and never replace earlier ones unasked."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from amyloidpet.errors import InputError

STAGING_PREFIX = ".amyloidpet-partial-"


def check_free(paths: Iterable[Path], *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, outputs that would replace an input or an earlier result."""
    sources = [source.resolve() for source in inputs]
    for path in paths:
        if any(source.is_relative_to(path.resolve()) for source in sources):
            raise InputError(f"the output {path.name} would replace an input; choose another output")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path.name} already exists in the output folder; choose another, or add --overwrite")
        if not next(parent for parent in path.absolute().parents if parent.exists()).is_dir():
            raise InputError("the output folder's name is taken by a file; choose another output")


@contextmanager
def staged_folder(folder: Path, *, last: str = "", stale: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` once all of them are written.

    `last` names the file that vouches for the rest: its old version goes first and its new one arrives last.
    `stale` names earlier outputs that must not stay beside the new ones.
    """
    folder = folder.absolute()
    is_new = not folder.exists()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder.parent if is_new else folder) as scratch:
        staging = Path(scratch, "new")  # unlike its parent, it has the user's usual permissions
        staging.mkdir()
        yield staging
        for path in staging.rglob("*"):
            if path.is_file():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
        if not folder.exists():
            staging.rename(folder)
            return
        for name in filter(None, [last, *stale]):
            _remove(folder / name)
        for path in sorted(staging.iterdir(), key=lambda path: path.name == last):
            if path.is_dir():
                _remove(folder / path.name)
            path.replace(folder / path.name)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name that becomes `path` once it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with staged_folder(path.parent) as staging:
        yield staging / path.name


def write_json(path: Path, content: Any) -> None:
    with staged_file(path) as staged:
        staged.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def sha256_of(paths: Iterable[Path]) -> str:
    """The SHA-256 of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
