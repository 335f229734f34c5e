"""The one way that an ASL series flows: read, quantify, correct for partial volume, measure, write."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from amyloidpet.errors import InputError, refusing
from amyloidpet.io.atomic import check_free, staged_folder, write_json
from amyloidpet.io.read import read_image
from amyloidpet.io.sidecar import image_stem, sidecar_fields, sidecars_of
from amyloidpet.io.tables import write_table
from amyloidpet.io.write_image import write_volume
from amyloidpet.perfusion.acquisition import context_beside, volume_kinds
from amyloidpet.perfusion.flow import AslScan, flow_of
from amyloidpet.perfusion.options import METHODS, AslOptions
from amyloidpet.perfusion.partial_volume import correct_by_regression, correct_voxelwise
from amyloidpet.perfusion.regions import atlas_on, regional_flow
from amyloidpet.perfusion.tissue import Tissue, check_alignment, tissue_from_fractions, tissue_from_labels
from amyloidpet.progress import Progress, silent
from amyloidpet.scan import Scan
from amyloidpet.version import VERSION
from amyloidpet.volume import Volume

FORMAT_VERSION = 1
RESULT_FILE = "result.json"
OUTPUT_NAMES = (
    "cbf.nii.gz",
    "grey_cbf.nii.gz",
    "white_cbf.nii.gz",
    "regions.nii.gz",
    "regions.csv",
    "features.csv",
    RESULT_FILE,
)


@dataclass(frozen=True, eq=False)
class Perfusion:
    images: dict[str, Volume]  # `cbf`; with tissue maps also `grey_cbf`, `white_cbf` and `regions`
    record: dict[str, Any]  # result.json

    @property
    def features(self) -> dict[str, float | None]:
        """Regional grey matter flow, under the column names that `rank` knows."""
        return {f"cbf_{name.replace(' ', '_')}": row["grey_cbf"] for name, row in self.record["regions"].items()}


def describe_series(
    series: Scan, path: Path | None, options: AslOptions, m0: Scan | None = None, m0_path: Path | None = None
) -> AslScan:
    """Join a series with the BIDS files that lie beside `path`: sidecar, context and separate M0."""
    context = Path(options.context) if options.context else context_beside(path) if path else None
    kinds = volume_kinds(len(series.frames), context, options.order)
    if path and not (m0 or m0_path or "m0scan" in kinds):
        beside = (path.with_name(f"{image_stem(path).removesuffix('_asl')}_m0scan{end}") for end in (".nii.gz", ".nii"))
        m0_path = next(filter(Path.exists, beside), None)
    fields, m0_fields = (sidecar_fields(sidecars_of(file)) if file else {} for file in (path, m0_path))
    return AslScan(series, kinds, fields, m0 or (read_image(m0_path) if m0_path else None), m0_fields)


def tissue_of(grey: Volume | None, white: Volume | None, segmentation: Volume | None) -> Tissue | None:
    if bool(grey) != bool(white) or (grey and segmentation):
        raise InputError("give both the grey and the white matter map, or else one FreeSurfer segmentation")
    return (
        tissue_from_fractions(grey, white)
        if grey and white
        else tissue_from_labels(segmentation)
        if segmentation
        else None
    )


def measure_perfusion(
    scan: AslScan, tissue: Tissue | None, options: AslOptions, *, name: str, progress: Progress = silent
) -> Perfusion:
    if options.method not in METHODS:
        raise InputError(f"unknown method '{options.method}'; use {' or '.join(METHODS)}")
    progress(0.1, "Quantifying")
    with refusing("a field of the ASL sidecar is not understood", "mend it"):
        flow = flow_of(scan, options)
    cbf, warnings = flow.mean, list(flow.warnings)
    images, regions = {"cbf": cbf}, {}
    if tissue:
        progress(0.2, "Averaging tissue maps")
        coarse = tissue.onto(cbf)
        check_alignment(coarse, cbf, flow.mask)
        grey, white = coarse.grey.data * flow.mask.data, coarse.white.data * flow.mask.data
        if options.method == "regression":
            maps = correct_by_regression(
                flow.repeats,
                grey,
                white,
                slice_axis=int(np.abs(np.linalg.inv(cbf.affine)[:3, 2] * cbf.spacing_mm).argmax()),
            )
        else:
            maps = correct_voxelwise(flow.repeats, grey, white)
        progress(0.5, "Aligning the atlas")
        labels, whole_mm3 = atlas_on(cbf, tissue)
        images |= {"grey_cbf": cbf.with_data(maps[0]), "white_cbf": cbf.with_data(maps[1]), "regions": labels}
        regions = regional_flow(cbf, Tissue(cbf.with_data(grey), cbf.with_data(white)), labels.data, whole_mm3)
        if unseen := [region for region, row in regions.items() if row["grey_cbf"] is None]:
            warnings.append(f"Too little was imaged to measure: {', '.join(unseen)}.")
    else:
        warnings.append("Without tissue maps, CBF is not corrected for partial volume and there are no regions.")
    record = {
        "format_version": FORMAT_VERSION,
        "notice": "Research use only.",
        "provenance": {"software": f"amyloidpet {VERSION}", "source": name, "repeats": len(flow.repeats)}
        | asdict(flow.protocol),
        "units": "mL/100 g/min",
        "partial_volume_correction": options.method if tissue else None,
        "head_mean_cbf": float(cbf.data[flow.mask.data].mean()),
        "warnings": warnings,
        "regions": regions,
    }
    return Perfusion(images, record)


def save_perfusion(perfusion: Perfusion, folder: Path, *, overwrite: bool = False) -> None:
    check_free((folder / name for name in OUTPUT_NAMES), overwrite=overwrite)
    with staged_folder(folder, last=RESULT_FILE, stale=OUTPUT_NAMES) as staging:
        for name, volume in perfusion.images.items():
            write_volume(volume, staging / f"{name}.nii.gz")
        if regions := perfusion.record["regions"]:
            rows = (
                {"region": name} | {k: v for k, v in row.items() if k != "centre_ras_mm"}
                for name, row in regions.items()
            )
            write_table(staging / "regions.csv", rows)
            write_table(
                staging / "features.csv", [{"scan": perfusion.record["provenance"]["source"]} | perfusion.features]
            )
        write_json(staging / RESULT_FILE, perfusion.record)
