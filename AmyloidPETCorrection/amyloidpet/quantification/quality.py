"""Whether an alignment, and the scan under it, can carry a number."""

import numpy as np

from amyloidpet.quantification.measure import CENTILOID_CORTEX, COMPOSITE, WHOLE_CEREBELLUM, RegionMean
from amyloidpet.quantification.normalise import Normalisation

LEAST_CORRELATION = 0.75
SIZE_RANGE = (0.62, 1.25)  # against MNI's brain, along any axis; adults are near 0.89
MOST_STRETCH = 1.4  # longest against shortest axis
LEAST_REFERENCE_COVERAGE = 0.95
LEAST_CORTEX_COVERAGE = 0.9
LEAST_REGION_COVERAGE = 0.8
# White matter against cerebellar grey: real amyloid scans give over 2, T1 MR about 1.2, and FDG under 1.
LEAST_WHITE_TO_GREY, LEAST_IF_PERHAPS_MR = 1.05, 1.3
USUAL_SUVR_SHIFT, MOST_SUVR_SHIFT = 0.015, 0.05  # by the correction: beyond these it warns, and fails
SUVR_RANGE = (0.6, 4.0)


def failures(fit: Normalisation, means: dict[str, RegionMean], reference: str, *, may_be_mr: bool) -> list[str]:
    """The reasons for withholding SUVR and Centiloid."""
    reasons = []
    sizes = np.linalg.svd(fit.alignment.matrix[:3, :3], compute_uv=False)
    if not fit.brain_correlation >= LEAST_CORRELATION:
        reasons.append(
            f"The alignment failed: the scan does not match a brain (correlation {fit.brain_correlation:.2f},"
            f" under {LEAST_CORRELATION}). Check that it is a brain PET and that its orientation is right."
        )
    if fit.better_turned:
        reasons.append(
            f"The alignment failed: the head fits better {fit.better_turned}. Check the header's orientation."
        )
    if sizes[0] > SIZE_RANGE[1] or sizes[-1] < SIZE_RANGE[0] or sizes[0] > MOST_STRETCH * sizes[-1]:
        reasons.append(
            f"The fitted brain is {sizes[-1]:.2f} to {sizes[0]:.2f} times the template's size, which is impossible."
            " Check the voxel size in the header."
        )
    needs = {WHOLE_CEREBELLUM: LEAST_REFERENCE_COVERAGE, reference: LEAST_REFERENCE_COVERAGE}
    for name, least in (needs | dict.fromkeys((COMPOSITE, CENTILOID_CORTEX), LEAST_CORTEX_COVERAGE)).items():
        if means[name].coverage < least:
            reasons.append(
                f"The {name.replace('-', ' ')} is cut off: only {means[name].coverage:.0%} of it was imaged."
            )
    if reasons:
        return reasons
    white, grey = (fit.uptake["white"] + fit.uptake["hindbrain white"]) / 2, fit.uptake["cerebellar grey"]
    if not white > (LEAST_IF_PERHAPS_MR if may_be_mr else LEAST_WHITE_TO_GREY) * grey > 0:
        return ["The scan lacks an amyloid scan's bright white matter. This may be MR, FDG or an early frame."]
    cerebellum = means[WHOLE_CEREBELLUM].mean
    if not SUVR_RANGE[0] * cerebellum < means[CENTILOID_CORTEX].mean < SUVR_RANGE[1] * cerebellum:
        return ["The cortex-to-cerebellum ratio is beyond anything that amyloid gives. Check the scan."]
    return []
