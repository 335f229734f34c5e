"""A model against no correction and against the best Gaussian, on pairs that it was not trained on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from amyloidpet.correction.labels import Calibration, choose_label, label_named
from amyloidpet.errors import InputError
from amyloidpet.findings import Measurement
from amyloidpet.io.tables import write_table
from amyloidpet.network.model_file import Model
from amyloidpet.options import REFERENCES
from amyloidpet.quantification.quantify import CentiloidScale, Quantifier
from amyloidpet.volume import Volume
from amyloidpet_training.data.manifest import Entry
from amyloidpet_training.data.pairs import Pair
from amyloidpet_training.evaluation import metrics
from amyloidpet_training.evaluation.plots import plot_agreement
from amyloidpet_training.evaluation.statistics import agreement, kappa, mean_with_interval, share

OUTPUT_NAMES = ("scans.csv", "image_quality.csv", "agreement.csv", "status.csv", "agreement.png")
METHODS = ("raw", "best_gaussian", "corrected")
_QUANTITIES = {"composite_suvr": "composite SUVR", "centiloid": "Centiloid"}
Rows = list[dict[str, object]]


@dataclass(frozen=True)
class Score:
    entry: Entry
    quality: dict[tuple[str, str], float]  # by method and metric
    gaussian_mm: float
    measured: dict[str, Measurement]  # by method, and `full`


def label_for(model: Model, entry: Entry, asked: str | None) -> Calibration:
    """The label asked for, else the domain's own, else its tracer's."""
    if asked or label_named(model, entry.domain):
        return choose_label(model, None, asked or entry.domain)
    if not entry.tracer:
        raise InputError(f"the model has no label for the domain {entry.domain}; give --label")
    return choose_label(model, entry.tracer)


def score_pair(entry: Entry, pair: Pair, corrected: Volume, *, with_suvr: bool) -> Score:
    gaussian, gaussian_mm = metrics.best_gaussian(pair.short, pair.full)
    images = dict(zip(METHODS, (pair.short, gaussian, corrected), strict=True))
    head = metrics.head_mask(pair.full)
    quality = {(method, "nrmse"): metrics.nrmse(image, pair.full) for method, image in images.items()}
    quality |= {(method, "ssim"): metrics.ssim(image, pair.full, head) for method, image in images.items()}
    measured = {}
    if with_suvr:
        # Each scan is aligned by itself, as it would be if it were the only one.
        scale, of_short = CentiloidScale(entry.tracer), Quantifier(pair.short, REFERENCES[0])
        measured = {method: of_short.measure(image, scale) for method, image in images.items()}
        measured["full"] = Quantifier(pair.full, REFERENCES[0]).measure(pair.full, scale)
    return Score(entry, quality, gaussian_mm, measured)


def write_evaluation(scores: Sequence[Score], folder: Path, suvr_threshold: float | None) -> Rows:
    """Returns the image-quality table."""
    groups: dict[tuple[str, str], list[Score]] = {}
    for score in scores:
        groups.setdefault((score.entry.split, score.entry.domain), []).append(score)
    if len(groups) > 1:
        groups["all", "all"] = list(scores)
    tables: dict[str, Rows] = {"scans": [_scan_row(score) for score in scores]}
    for (split, domain), members in groups.items():
        for method in METHODS:
            heading: dict[str, object] = {"split": split, "domain": domain, "method": method}
            tables.setdefault("image_quality", []).append(heading | _quality_row(members, method))
            for key in _QUANTITIES:
                if fit := agreement(*_paired(members, method, key)):
                    tables.setdefault("agreement", []).append(heading | {"quantity": key} | asdict(fit))
            if calls := _statuses(members, method, suvr_threshold):
                same = {"n": len(calls), "agreement": share([a == b for a, b in calls]), "kappa": kappa(calls)}
                tables.setdefault("status", []).append(heading | same)
    for name, rows in tables.items():
        write_table(folder / f"{name}.csv", rows)

    domains = dict.fromkeys(score.entry.domain for score in scores)
    plotted = {
        title: {
            d: pair
            for d in domains
            if (pair := _paired([s for s in scores if s.entry.domain == d], "corrected", key))[0]
        }
        for key, title in _QUANTITIES.items()
    }
    if plotted := {title: series for title, series in plotted.items() if series}:
        plot_agreement(plotted, folder / "agreement.png", measured="corrected", reference="full scan")
    return tables["image_quality"]


def _scan_row(score: Score) -> dict[str, object]:
    row: dict[str, object] = {"subject": score.entry.subject, "domain": score.entry.domain, "split": score.entry.split}
    row |= {f"{method}_{metric}": value for (method, metric), value in score.quality.items()}
    row |= {f"{image}_{key}": getattr(found, key) for image, found in score.measured.items() for key in _QUANTITIES}
    withheld = dict.fromkeys(filter(None, (found.centiloid_withheld for found in score.measured.values())))
    return row | {"best_gaussian_mm": score.gaussian_mm, "withheld": " ".join(withheld)}


def _quality_row(scores: Sequence[Score], method: str) -> dict[str, object]:
    row: dict[str, object] = {"n": len(scores)}
    for metric in ("nrmse", "ssim"):
        summary = mean_with_interval([s.quality[method, metric] for s in scores], [s.entry.subject for s in scores])
        row |= zip((metric, f"{metric}_low", f"{metric}_high"), summary, strict=True)
    return row


def _paired(scores: Sequence[Score], method: str, key: str) -> tuple[list[float], list[float]]:
    pairs = [(getattr(s.measured[method], key), getattr(s.measured["full"], key)) for s in scores if s.measured]
    known = [pair for pair in pairs if None not in pair]
    return [measured for measured, _ in known], [full for _, full in known]


def _statuses(scores: Sequence[Score], method: str, suvr_threshold: float | None) -> list[tuple[object, object]]:
    """The Centiloid band, or with a threshold whether the composite SUVR is over it."""
    if suvr_threshold is None:
        return list(zip(*_paired(scores, method, "centiloid_band"), strict=True))
    return [
        (a > suvr_threshold, b > suvr_threshold)
        for a, b in zip(*_paired(scores, method, "composite_suvr"), strict=True)
    ]
