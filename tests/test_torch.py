import numpy as np
import pytest

import mat_gpu as mg
from tests import shapes, workload

torch = pytest.importorskip("torch")


def test_tensors_come_back_as_tensors_with_the_same_values():
    ink = workload.small_ink()
    results = workload.ink_results(torch.from_numpy(ink))
    assert all(type(result) is torch.Tensor for result in results.values())
    workload.assert_same(results, workload.ink_results(ink))


def test_what_runs_on_the_host_returns_tensors_too():
    ink = shapes.scribble(0)
    tensor = torch.from_numpy(ink)
    scores = mg.contour_scores(tensor)
    assert torch.equal(mg.as_ink((~tensor).float().expand(3, -1, -1)), tensor)
    assert torch.equal(mg.outline(tensor), torch.from_numpy(mg.outline(ink)))
    assert scores.summary()["mirror_mean"].item() == mg.contour_scores(ink).summary()["mirror_mean"]
    assert torch.equal(
        scores.axis.branches()[3], torch.from_numpy(mg.medial_axis(ink).branches()[3])
    )


def test_colour_is_at_axis_minus_three():
    photos = workload.small_photos()
    tensor, expected = torch.from_numpy(photos).permute(0, 3, 1, 2), mg.line_drawing(photos)
    assert expected.any()
    for same in (tensor, (tensor / 255).requires_grad_(), tensor.double() / 255):
        np.testing.assert_array_equal(mg.line_drawing(same), expected)
    with pytest.raises(ValueError, match="channel_axis=-1"):
        mg.line_drawing(torch.from_numpy(photos))


def test_half_precision_and_autocast():
    photo = torch.from_numpy(workload.small_photos()[0]).permute(2, 0, 1).div(255).bfloat16()
    with torch.autocast("cpu"):
        assert torch.equal(mg.line_drawing(photo), mg.line_drawing(photo.float()))


def test_a_normalised_tensor_is_refused():
    with pytest.raises(ValueError, match="normalise only afterwards"):
        mg.line_drawing(torch.linspace(-2.1, 2.6, 300).reshape(3, 10, 10))
