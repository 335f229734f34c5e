"""Every stored file carries a format version, so that a later release can tell what it is reading."""

from typing import Any

from amyloidpet.errors import InputError


def stamped(record: dict[str, Any], version: int) -> dict[str, Any]:
    return {"format_version": version} | record


def unstamped(record: dict[str, Any], version: int, name: str) -> dict[str, Any]:
    """The record without its version. One from a newer release is refused rather than misread."""
    if record["format_version"] > version:
        raise InputError(f"{name} was written by a newer amyloidpet; update this one")
    return {key: value for key, value in record.items() if key != "format_version"}
