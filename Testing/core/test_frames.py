import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import amyloidpet
from amyloidpet import InputError, Metadata, Scan
from amyloidpet.frames import choose_frames, combine_frames
from amyloidpet.tracers import TRACERS
from amyloidpet.volume import transform_points
from amyloidpet_training.evaluation.metrics import nrmse


def timed(minutes, first_minute, frames=None, affine=None):
    durations = 60.0 * np.array(minutes)
    injection = None if first_minute is None else -60.0 * first_minute
    metadata = Metadata(
        frame_starts_s=tuple(np.cumsum(durations) - durations),
        frame_durations_s=tuple(durations),
        injection_s=injection,
    )
    return Scan(
        np.ones((len(minutes), 2, 2, 2)) if frames is None else np.stack(frames),
        np.eye(4) if affine is None else affine,
        metadata,
    )


@pytest.mark.parametrize(
    ("minutes", "first", "asked", "numbers", "is_fit"),
    [
        ([10] * 8, 0, {}, [6, 7], True),
        ([1] * 20, 50, {"minutes": 2}, [1, 2], True),
        ([10] * 8, 0, {"minutes": 10}, [6], True),
        ([10] * 8, 0, {"frames": "1"}, [1], False),
        ([10] * 8, 0, {"frames": "1-8"}, list(range(1, 9)), False),
        ([5] * 2, 0, {}, [1, 2], False),
        ([5] * 2, 120, {}, [1, 2], False),
        ([5] * 4, None, {}, [1, 2, 3, 4], True),
        ([10] * 8, None, {"frames": "6, 7-8"}, [6, 7, 8], True),
    ],
)
def test_choice(minutes, first, asked, numbers, is_fit):
    choice = choose_frames(timed(minutes, first), TRACERS["FBP"], **asked)
    assert (choice.numbers, not choice.unfit_for_centiloid) == (numbers, is_fit)


@pytest.mark.parametrize(
    "asked", [{}, {"minutes": 10}, {"frames": "0"}, {"frames": "9"}, {"frames": "3-2"}, {"frames": "1", "minutes": 2}]
)
def test_impossible_choices(asked):
    with pytest.raises(InputError, match="frames"):
        choose_frames(timed([10] * 8, None), TRACERS["FBP"], **asked)


def test_early_frames_never_reach_centiloid(subject):
    found = amyloidpet.quantify(
        timed([5], 2, [subject.short.data], subject.short.affine), tracer="FBB"
    ).findings.original
    assert found.centiloid is None
    assert "2 to 7 min" in found.centiloid_withheld


def test_frames_combine_by_duration(subject):
    head = subject.short
    combined, moved_mm = combine_frames(timed([1, 3], 90, [head.data, 2 * head.data], head.affine), (0, 1))
    np.testing.assert_allclose(combined.data, 1.75 * head.data, rtol=1e-5)
    assert moved_mm == 0


def test_a_moved_head_is_realigned(subject):
    head, move = subject.noise_free, np.eye(4)
    move[:3] = np.column_stack([Rotation.from_euler("xyz", (4, 0, -3), degrees=True).as_matrix(), (5, -3, 2)])
    moved = head.sample(transform_points(move, head.points_mm()), order=3, outside=0)
    combined, moved_mm = combine_frames(timed([5, 5], 90, [head.data, moved], head.affine), (0, 1))
    inner = np.zeros(moved.shape, bool)
    inner[:, :, 6:] = True
    assert 6 < moved_mm < 11
    assert nrmse(combined, head, inner) < 0.25 * nrmse(head.with_data((head.data + moved) / 2), head, inner)
