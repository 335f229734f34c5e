"""Whole-head label maps, reduced to the tissues that take up tracer differently."""

from enum import IntEnum
from functools import lru_cache
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from amyloidpet.errors import InputError, refusing
from amyloidpet.volume import Volume

TEMPLATE_ANATOMY = Path(__file__).with_name("template_labels.nii.gz")
"""The fallback head. Its coordinates are MNI's, so a subject made from it has a known true transform."""


class Tissue(IntEnum):
    AIR = 0
    FLUID = 1
    VENTRICLE = 2
    WHITE = 3
    NEAR_VENTRICLE = 4  # white matter that atrophy takes first
    CORTEX = 5
    OUTER_CORTEX = 6  # the layer that atrophy thins
    STRIATUM = 7
    THALAMUS = 8
    MEDIAL_TEMPORAL = 9
    CEREBELLAR_GREY = 10
    CEREBELLAR_WHITE = 11
    BRAINSTEM = 12
    LESION = 13
    SOFT = 14
    SKIN = 15
    MUCOSA = 16
    BONE = 17
    MARROW = 18
    BLOOD = 19
    EYE = 20


# FreeSurfer's numbers, and 502 to 530 for head tissues. Any other label counts as soft tissue.
_LABELS = {
    Tissue.AIR: (0, 501),
    Tissue.FLUID: (14, 15, 24, 30, 62, 72, 520),
    Tissue.VENTRICLE: (4, 5, 31, 43, 44, 63, 136, 137, 163, 164),
    Tissue.WHITE: (2, 41, 13, 52, 28, 60, 85, *range(251, 256)),
    Tissue.CORTEX: (3, 42, *range(1000, 3000)),
    Tissue.STRIATUM: (11, 12, 26, 50, 51, 58),
    Tissue.THALAMUS: (9, 10, 48, 49),
    Tissue.MEDIAL_TEMPORAL: (17, 18, 53, 54),
    Tissue.CEREBELLAR_GREY: (8, 47),
    Tissue.CEREBELLAR_WHITE: (7, 46),
    Tissue.BRAINSTEM: (16, 512),
    Tissue.LESION: (25, 57, 77),
    Tissue.SKIN: (511,),
    Tissue.MUCOSA: (509,),
    Tissue.BONE: (515,),
    Tissue.MARROW: (516,),
    Tissue.BLOOD: (502, 514),
    Tissue.EYE: (506,),
}


def find_anatomies(folder: Path | None) -> list[Path]:
    if folder is None:
        return [TEMPLATE_ANATOMY]
    paths = sorted(path for path in folder.iterdir() if path.name.lower().endswith((".nii", ".nii.gz", ".mgz")))
    if not paths:
        raise InputError("the anatomy folder holds no label map; give a folder of .nii, .nii.gz or .mgz files")
    return paths


@lru_cache(maxsize=32)
def load_anatomy(path: Path) -> Volume:
    """A map of `Tissue` numbers with a rim of air."""
    with refusing(f"the label map {path.name} cannot be read", "give a 3-D map of FreeSurfer labels"):
        image = nib.load(path)
        labels = Volume(np.asarray(image.dataobj).astype(np.uint16), image.affine).canonical()
    lookup = np.full(2**16, Tissue.SOFT, np.uint8)
    for tissue, numbers in _LABELS.items():
        lookup[list(numbers)] = tissue
    tissues = np.pad(np.ascontiguousarray(lookup[labels.data]), 1)
    if not all((tissues == needed).any() for needed in (Tissue.CORTEX, Tissue.WHITE, Tissue.CEREBELLAR_GREY)):
        raise InputError(f"{path.name} lacks cortex, white matter or cerebellum; give a map of FreeSurfer labels")
    tissues[ndimage.binary_dilation(tissues == Tissue.FLUID) & (tissues == Tissue.CORTEX)] = Tissue.OUTER_CORTEX
    near_ventricle = ndimage.binary_dilation(tissues == Tissue.VENTRICLE, iterations=4)
    tissues[near_ventricle & (tissues == Tissue.WHITE)] = Tissue.NEAR_VENTRICLE
    affine = labels.affine.copy()
    affine[:3, 3] -= affine[:3, :3].sum(axis=1)
    return Volume(tissues, affine)
