"""Small simulated heads, and other ways of storing the same head."""

import csv
import json

import nibabel as nib
import numpy as np

from amyloidpet.volume import Volume
from amyloidpet_training.simulation.placement import Pose
from amyloidpet_training.simulation.scanner import Scanner
from amyloidpet_training.simulation.subject import Recipe

QUICK = Recipe(
    scanner=Scanner(voxel_mm=3.0, slice_mm=3.0, radial_bin_mm=3.0, axial_field_mm=180, iterations=3, subsets=10),
    pose=Pose(tilt_degrees=(5, 0, 3), size=(0.9, 0.9, 0.9)),
)


def stored_as(volume, axes):
    order = nib.orientations.ornt_transform(nib.io_orientation(volume.affine), nib.orientations.axcodes2ornt(axes))
    image = nib.Nifti1Image(volume.data, volume.affine).as_reoriented(order)
    return Volume(np.ascontiguousarray(image.dataobj), image.affine)


def padded(volume, widths, value=0.0):
    affine = volume.affine.copy()
    affine[:3, 3] -= affine[:3, :3] @ [before for before, _ in widths]
    return Volume(np.pad(volume.data, widths, constant_values=value), affine)


def with_left_hot_spot(volume, gain=2.0):
    """In the left frontal lobe of a head that is centred on the origin."""
    distance = np.linalg.norm(volume.points_mm() - (-35, 45, 25), axis=-1)
    return volume.with_data(np.where(distance < 20, gain * volume.data, volume.data))


def write_frames(path, frames, affine, **sidecar):
    nib.Nifti1Image(np.stack(frames, axis=-1).astype(np.float32), affine).to_filename(path)
    if sidecar:
        path.with_name(path.name.split(".")[0] + ".json").write_text(json.dumps(sidecar))
    return path


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
