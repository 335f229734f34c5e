"""The consensus single-delay formulas (Alsop et al. 2015), in mL/100 g/min:

pCASL   CBF = 6000 λ ΔM exp(PLD / T1b) / (2 α T1b M0 (1 − exp(−τ / T1b)))
PASL    CBF = 6000 λ ΔM exp(TI / T1b) / (2 α TI1 M0)
"""

from dataclasses import dataclass

import numpy as np

from amyloidpet.volume import Array

PARTITION_ML_PER_G = 0.9
BLOOD_T1_S = {1.5: 1.35, 3.0: 1.65}
EFFICIENCY = {"pcasl": 0.85, "pasl": 0.98}
SUPPRESSION_PULSE_EFFICIENCY = 0.95
GREY_T1_S = 1.3
FULL_RECOVERY_S = 5.0  # an M0 image with a shorter repetition time is corrected


@dataclass(frozen=True)
class Protocol:
    labelling: str
    delay_s: float
    duration_s: float
    efficiency: float
    blood_t1_s: float = BLOOD_T1_S[3.0]

    def flow_per_signal(self, later_s: Array | float = 0.0) -> Array:
        """CBF for ΔM / M0 = 1, in a slice that is read out `later_s` after the first."""
        t1 = self.blood_t1_s
        bolus_s = self.duration_s if self.labelling == "pasl" else t1 * -np.expm1(-self.duration_s / t1)
        return 6000 * PARTITION_ML_PER_G * np.exp((self.delay_s + later_s) / t1) / (2 * self.efficiency * bolus_s)


def recovered_share(repetition_s: float | None) -> float:
    """How much of the equilibrium magnetisation an M0 image shows."""
    return float(-np.expm1(-repetition_s / GREY_T1_S)) if repetition_s and repetition_s < FULL_RECOVERY_S else 1.0
