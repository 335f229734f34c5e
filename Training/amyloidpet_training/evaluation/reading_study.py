"""A blinded reading study: corrected and full scans under shuffled case numbers, and each reader's figures."""

import os
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from amyloidpet.io.tables import Row, name_key, read_table, write_table
from amyloidpet.io.write_image import CORRECTED_MARK, write_volume
from amyloidpet.volume import Volume
from amyloidpet_training.data.manifest import Entry
from amyloidpet_training.evaluation.statistics import kappa, share

READERS_FOLDER, KEY, ANSWERS = "for_readers", "reading_key.csv", "answers.csv"
_CALLS = {
    **dict.fromkeys(("positive", "pos", "p", "+", "1", "1.0", "yes", "y", "true"), True),
    **dict.fromkeys(("negative", "neg", "n", "-", "0", "0.0", "no", "false"), False),
}


class ReadingSet:
    """One image of each scan comes in the first half and the other in the second, so they are read far apart."""

    def __init__(self, entries: Sequence[Entry], folder: Path, seed: int | None = None) -> None:
        rng = random.Random(seed)
        first = [(entry, rng.choice(("corrected", "full"))) for entry in entries]
        second = [(entry, "full" if kind == "corrected" else "corrected") for entry, kind in first]
        rng.shuffle(first)
        rng.shuffle(second)
        self._cases = {case: f"case_{number:04d}" for number, case in enumerate(first + second, 1)}
        self._folder = folder
        (folder / READERS_FOLDER).mkdir()
        key = [
            {"case": name, "scan": f"line {entry.line}", "subject": entry.subject, "image": kind, "truth": ""}
            for (entry, kind), name in self._cases.items()
        ]
        write_table(folder / KEY, key)
        write_table(
            folder / READERS_FOLDER / ANSWERS, ({"case": n, "reader": "", "call": ""} for n in self._cases.values())
        )

    def add(self, entry: Entry, corrected: Volume, full: Volume) -> None:
        """Both images get the same header, file size and file time, so that nothing but their voxels differs."""
        for kind, volume in (("corrected", corrected), ("full", full)):
            path = self._folder / READERS_FOLDER / f"{self._cases[entry, kind]}.nii"
            write_volume(full.with_data(volume.data.astype(np.float32)), path, description=CORRECTED_MARK)
            os.utime(path, ns=((self._folder / KEY).stat().st_mtime_ns,) * 2)


def score_readers(key_path: Path, answer_paths: Sequence[Path]) -> list[dict[str, object]]:
    """The reference is the key's `truth`, or else the readers' majority on the full scan; ties are left out."""
    key = {_case(row): row for row in read_table(key_path, "case", "scan", "image")}
    calls: dict[str, dict[tuple[str, str], bool]] = {}
    names: dict[str, str] = {}
    for path in answer_paths:
        rows = read_table(path, "case", "call")
        named = {name_key(row.text("reader")): row.text("reader") for row in rows if row.text("reader")}
        for row in (row for row in rows if row.text("call")):
            if _case(row) not in key:
                raise row.error(f"the case '{row.text('case')}' is not in the key; check that they are of one study")
            if not row.text("reader") and len(named) > 1:
                raise row.error("the reader cell is empty, and the table has several readers; fill it in")
            reader = row.text("reader") or next(iter(named.values()), f"{path.parent.name}/{path.stem}")
            own = calls.setdefault(names.setdefault(name_key(reader), reader), {})
            image = key[_case(row)].text("scan"), key[_case(row)].text("image").lower()
            if own.setdefault(image, _call(row, "call")) != _call(row, "call"):
                raise row.error("the reader has called this case both ways; keep one")
    if not calls:
        raise rows[0].error("no call is filled in; write positive or negative in the call column")

    reference = {}
    for scan in {row.text("scan") for row in key.values()}:
        votes = Counter(own[scan, "full"] for own in calls.values() if (scan, "full") in own)
        if votes[True] != votes[False]:
            reference[scan] = votes[True] > votes[False]
    reference |= {row.text("scan"): _call(row, "truth") for row in key.values() if row.text("truth")}
    return [{"reader": reader} | _figures(own, reference) for reader, own in calls.items()]


def _figures(own: dict[tuple[str, str], bool], reference: dict[str, bool]) -> dict[str, object]:
    corrected = {scan: call for (scan, image), call in own.items() if image == "corrected"}
    judged = [(call, reference[scan]) for scan, call in corrected.items() if scan in reference]
    repeated = [(call, own[scan, "full"]) for scan, call in corrected.items() if (scan, "full") in own]
    return {
        "n": len(judged),
        "accuracy": share([call == truth for call, truth in judged]),
        "sensitivity": share([call for call, truth in judged if truth]),
        "specificity": share([not call for call, truth in judged if not truth]),
        "kappa": kappa(judged),
        "own_agreement": share([a == b for a, b in repeated]),
        "own_kappa": kappa(repeated),
    }


def _case(row: Row) -> str:
    return row.required("case").lower().removesuffix(".nii").removeprefix("case").lstrip("_ 0")


def _call(row: Row, column: str) -> bool:
    if (word := row.text(column).lower()) not in _CALLS:
        raise row.error(f"the {column} '{row.text(column)}' is not understood; write positive or negative")
    return _CALLS[word]
