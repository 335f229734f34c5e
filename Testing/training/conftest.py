import numpy as np
import pytest
from scipy import ndimage

from amyloidpet.io.tables import write_table
from amyloidpet.io.write_image import write_volume
from amyloidpet.volume import Volume


@pytest.fixture(scope="session")
def tiny_manifest(tmp_path_factory):
    """Nine small textured heads in two domains, 6 : 3."""
    folder, rng, rows = tmp_path_factory.mktemp("tiny"), np.random.default_rng(0), []
    grid = Volume(np.zeros((28, 32, 16)), np.diag([6.0, 6, 7, 1]))
    inside = np.linalg.norm((grid.points_mm() - (81, 93, 52)) / (70, 82, 46), axis=-1) < 1
    for number in range(9):
        full = ndimage.gaussian_filter(inside * rng.gamma(0.3, 300, inside.shape), 1.3)
        for kind, image in (("short", rng.poisson(full / 4) * 4), ("full", full)):
            write_volume(grid.with_data(image.astype(np.float32)), folder / f"{number}_{kind}.nii")
        rows.append(
            {
                "subject": f"s{number}",
                "domain": "FMM" if number % 3 == 2 else "Site A",
                "short": f"{number}_short.nii",
                "full": f"{number}_full.nii",
            }
        )
    write_table(folder / "manifest.csv", rows)
    return folder / "manifest.csv"
