"""A simulated ASL study as BIDS files."""

import numpy as np

from amyloidpet.io.write_image import write_volume
from amyloidpet_training.simulation.anatomy import Tissue
from amyloidpet_training.simulation.asl import AslHead
from support.heads import write_frames

SIDECAR = {
    "ArterialSpinLabelingType": "PCASL",
    "PostLabelingDelay": 1.8,
    "LabelingDuration": 1.8,
    "LabelingEfficiency": 0.85,
    "MagneticFieldStrength": 3,
}
FLOW_PER_SIGNAL = 8629.99  # 6000 · 0.9 · e^(1.8/1.65) / (2 · 0.85 · 1.65 · (1 − e^(−1.8/1.65)))


def write_study(folder):
    """Flow is 60 in grey matter, and 36 in that of the left hemisphere's front. The maps are on a finer grid."""
    rng = np.random.default_rng(5)
    head = AslHead(rng)
    x, y, _ = np.moveaxis(head.grid.points_mm(), -1, 0)
    subject = head.subject(rng, atrophy=0.0, flow_share=np.where((x < 0) & (y > 15), 0.6, 1), repeats=8, noise=20)
    m0 = 1000 * (1 - head.placed.fraction(Tissue.AIR, Tissue.BONE, Tissue.MARROW, Tissue.SOFT, Tissue.SKIN).data)
    frames = [m0]
    for flow in subject.repeats:
        frames += [0.2 * m0 - flow * m0 / FLOW_PER_SIGNAL, 0.2 * m0]
    series = write_frames(folder / "sub-01_asl.nii.gz", frames, head.grid.affine, **SIDECAR)
    (folder / "sub-01_aslcontext.tsv").write_text("volume_type\nm0scan\n" + "label\ncontrol\n" * 8)
    fine = head.placed.tissues
    is_white = np.isin(fine.data, (Tissue.WHITE, Tissue.NEAR_VENTRICLE, Tissue.CEREBELLAR_WHITE, Tissue.BRAINSTEM))
    is_grey = (fine.data >= Tissue.CORTEX) & (fine.data <= Tissue.CEREBELLAR_GREY)
    for name, mask in (("grey", is_grey), ("white", is_white)):
        write_volume(fine.with_data(mask.astype(np.uint8) * 255), folder / f"{name}.nii.gz")
    write_volume(fine.with_data((3 * is_grey + 41 * is_white).astype(np.int16)), folder / "aseg.nii.gz")
    return series
