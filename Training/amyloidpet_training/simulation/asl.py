"""Simulated ASL: an atrophic head with focal or regional hypoperfusion, seen in large noisy voxels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amyloidpet.options import REFERENCES
from amyloidpet.perfusion.regions import NAMES, regional_flow
from amyloidpet.perfusion.tissue import Tissue as TissueMaps
from amyloidpet.quantification.atlas import region_labels
from amyloidpet.volume import Array, Volume
from amyloidpet_training.simulation.anatomy import TEMPLATE_ANATOMY, Tissue, load_anatomy
from amyloidpet_training.simulation.placement import PlacedHead, Pose, place_head, smooth_noise
from amyloidpet_training.simulation.scanner import Scanner

ASL_SCANNER = Scanner(voxel_mm=3.4, slice_mm=5.0, axial_field_mm=150)
GREY_FLOW, WHITE_FLOW = 60.0, 20.0
REPEATS, REPEAT_NOISE = 30, 45.0  # leaves 8 mL/100 g/min in the mean, as a 4-minute 3 T pCASL scan does
LESION_MM, LESION_FLOW_SHARE = 20.0, 0.5
_GREY = (Tissue.CORTEX, Tissue.STRIATUM, Tissue.THALAMUS, Tissue.MEDIAL_TEMPORAL, Tissue.CEREBELLAR_GREY)
_WHITE = (Tissue.WHITE, Tissue.NEAR_VENTRICLE, Tissue.CEREBELLAR_WHITE, Tissue.BRAINSTEM, Tissue.LESION)
_CDR = (0, 0.5, 1, 2)
# The share of flow that each grade takes away.
_VULNERABILITY = {
    "posterior cingulate": 0.08,
    "precuneus": 0.08,
    "parietal": 0.06,
    "lateral temporal": 0.05,
    "frontal": 0.025,
}


@dataclass(frozen=True, eq=False)
class AslSubject:
    repeats: Array  # flow, (repeat, i, j, k)
    tissue: TissueMaps  # as a segmentation would give them, with some error
    grey_flow: Array  # the truth
    lesions: Array


class AslHead:
    def __init__(
        self, rng: np.random.Generator, anatomy: Path = TEMPLATE_ANATOMY, scanner: Scanner = ASL_SCANNER
    ) -> None:
        self.placed: PlacedHead = place_head(load_anatomy(anatomy), scanner, Pose(size=(0.92,) * 3), rng)
        self.grid = self.placed.fraction(*_WHITE)
        self._grey, self._outer = self.placed.fraction(*_GREY).data, self.placed.fraction(Tissue.OUTER_CORTEX).data

    def subject(
        self,
        rng: np.random.Generator,
        *,
        atrophy: Array | float,
        flow_share: Array | float = 1.0,
        lesions: int = 0,
        repeats: int = REPEATS,
        noise: float = REPEAT_NOISE,
    ) -> AslSubject:
        grid = self.grid
        grey, white = (self._grey + self._outer * (1 - atrophy)).astype(np.float32), grid.data
        hit = np.zeros(grey.shape, bool)
        if lesions:
            points = grid.points_mm()
            for centre in rng.choice(points[self._outer > 0.2], lesions):
                hit |= np.linalg.norm(points - centre, axis=-1) < LESION_MM / 2
        share = flow_share * np.where(hit, LESION_FLOW_SHARE, 1)
        grey_flow = GREY_FLOW * share * (1 + 0.08 * smooth_noise(rng, grid, 30))
        signal = grey * grey_flow + white * WHITE_FLOW * (1 + 0.08 * smooth_noise(rng, grid, 30))
        series = signal.astype(np.float32) + rng.standard_normal((repeats, *grey.shape), np.float32) * np.float32(noise)
        mistaken = 0.3 * smooth_noise(rng, grid, 8) * grey * white
        return AslSubject(
            series, TissueMaps(grid.with_data(grey + mistaken), grid.with_data(white - mistaken)), grey_flow, hit
        )


def cohort_rows(count: int, *, seed: int = 0, column: str = "grey_cbf") -> list[dict[str, object]]:
    """A table for `rank`: CDR, and regional flow with (`grey_cbf`) or without (`uncorrected_cbf`) correction.

    Severity lowers flow in the regions that Alzheimer's disease does, and thins the cortex; so does age, which is
    independent of it. Each region also varies by itself.
    """
    rng = np.random.default_rng(seed)
    head = AslHead(rng)
    labels = region_labels(REFERENCES[0]).sample(head.placed.anatomy_points_mm, order=0, outside=0).astype(int)
    whole_mm3 = np.bincount(labels.ravel()) * head.grid.spacing_mm.prod()
    vulnerability = np.array([0, *(_VULNERABILITY.get(name.partition(" ")[2], 0) for name in NAMES.values())])
    rows: list[dict[str, object]] = []
    for number in range(count):
        grade = int(rng.choice(len(_CDR), p=(0.35, 0.3, 0.22, 0.13)))
        burden = grade + rng.normal(0, 0.4)
        share = rng.lognormal(0, 0.12) * (1 - burden * vulnerability) * rng.lognormal(0, 0.06, len(vulnerability))
        atrophy = np.clip(rng.uniform(0, 0.5) + 1.5 * burden * vulnerability + rng.normal(0, 0.15, len(share)), 0, 1)
        subject = head.subject(
            rng, atrophy=atrophy[labels], flow_share=share[labels], repeats=1, noise=REPEAT_NOISE / REPEATS**0.5
        )
        regions = regional_flow(Volume(subject.repeats[0], head.grid.affine), subject.tissue, labels, whole_mm3)
        features = {f"cbf_{name.replace(' ', '_')}": row[column] for name, row in regions.items()}
        rows.append({"subject": f"simulated-{number + 1:04d}", "cdr": _CDR[grade], **features})
    return rows
