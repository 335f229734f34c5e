"""A result as rows: one a region for regions.csv and the panel, and one a scan for a cohort's table."""

from amyloidpet.findings import Findings

Rows = list[dict[str, object]]


def region_rows(findings: Findings) -> Rows:
    reference, measurements = findings.provenance.reference, findings.measurements
    rows: Rows = [
        {"region": "composite", "side": "both", "label": None}
        | {f"{image}_suvr": found.composite_suvr for image, found in measurements.items()}
        | {"reference": reference}
    ]
    for name, region in findings.regions.items():
        side, _, title = name.partition(" ") if name != reference else ("both", "", name)
        own = 1.0 if findings.qc.passed else None
        rows.append(
            {"region": title, "side": side, "label": region.number}
            | {f"{image}_suvr": found.regions.get(name, own) for image, found in measurements.items()}
            | {"reference": reference, "coverage": region.coverage, "nan_voxels": region.nan_voxels}
        )
    return rows


def side_by_side(findings: Findings) -> tuple[list[str], dict[str, list[float | None]]]:
    """Column titles, and each region's SUVR left and right, before and after."""
    columns = [(side, image) for side in ("left", "right") for image in findings.measurements]
    names = dict.fromkeys(name.partition(" ")[2] for name in findings.final.regions)
    cells = {
        name: [findings.measurements[image].regions[f"{side} {name}"] for side, image in columns] for name in names
    }
    return [f"{side} {image}" for side, image in columns], cells


def scan_row(findings: Findings) -> dict[str, object]:
    provenance = findings.provenance
    row: dict[str, object] = {
        "qc_passed": findings.qc.passed,
        "message": " ".join(findings.qc.reasons),
        "warnings": " ".join(findings.qc.warnings),
        "tracer": provenance.tracer,
        "frames": " ".join(map(str, provenance.frames)),
        "minutes": provenance.minutes,
        "reference": provenance.reference,
        "brain_correlation": findings.qc.brain_correlation,
    }
    for image, found in findings.measurements.items():
        for key in ("composite_suvr", "centiloid_suvr", "centiloid", "centiloid_band"):
            row[f"{image}_{key}"] = getattr(found, key)
    row |= {f"suvr_{name.replace(' ', '_')}": suvr for name, suvr in findings.final.regions.items()}
    return row | {"notice": findings.notice}


def figure(value: float | None, digits: int = 2) -> str:
    return "withheld" if value is None else f"{value:z.{digits}f}"


def summary_lines(findings: Findings) -> list[str]:
    """The headline figures in words."""
    lines = []
    for image, found in findings.measurements.items():
        over = f" over {str(findings.provenance.reference).replace('-', ' ')}" if found.composite_suvr else ""
        line = f"{image.capitalize()}: composite SUVR {figure(found.composite_suvr)}{over},"
        line += f" Centiloid {figure(found.centiloid, 1)}"
        lines.append(line + (f" ({found.centiloid_band})" if found.centiloid_band else ""))
    withheld = findings.final.centiloid_withheld
    if findings.qc.passed and withheld:
        lines.append(f"Centiloid is withheld. {withheld}")
    elif findings.final.centiloid is not None:
        lines.append(findings.centiloid_note)
    return lines


def frames_line(findings: Findings) -> str:
    provenance = findings.provenance
    length = f", {provenance.minutes:.3g} min" if provenance.minutes else ""
    frames = f"frame{'s' * (len(provenance.frames) > 1)} {', '.join(map(str, provenance.frames))}"
    return f"{provenance.tracer}; {frames} ({provenance.frames_reason}){length}"
