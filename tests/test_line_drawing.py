import numpy as np
import pytest
import skimage.data
from PIL import Image

import mat_gpu as mg
from mat_gpu.drawing import batcher
from tests import slow


@pytest.fixture(scope="module")
def photo():
    return skimage.data.astronaut()[40:230:2, 120:330:2]


@pytest.mark.parametrize("kind", ["edge", "line"])
@pytest.mark.parametrize(("border", "mode"), [("replicate", "nearest"), ("zero", "constant")])
def test_responses_equal_the_formulas(photo, kind, border, mode):
    grey = photo[:37, :45, 1]
    expected = slow.responses(grey / 255, kind, mode)
    np.testing.assert_allclose(mg.logical_linear(grey, kind, border=border), expected, atol=2e-5)


def test_known_responses():
    step, line = np.zeros((2, 40, 40), np.uint8)
    step[:20] = line[20] = 255
    assert mg.logical_linear(step)[0, 19:21, 20] == pytest.approx([0.5005, 0.5015], abs=1e-4)
    assert mg.logical_linear(step // 255 * 26)[0].max() == pytest.approx(0.0144, abs=2e-4)
    assert mg.logical_linear(line, "line")[0, 20, 20] == pytest.approx(0.9988, abs=1e-4)


@pytest.mark.parametrize(
    ("feature", "kind", "directions"),
    [
        ("edges", "edge", range(16)),
        ("bright_lines", "line", range(8)),
        ("dark_lines", "line", range(8, 16)),
    ],
)
def test_the_drawing_follows_the_recipe(photo, feature, kind, directions):
    responses = slow.responses(photo @ [0.299, 0.587, 0.114] / 255, kind)
    responses[~np.isin(range(16), directions)] = 0
    ink = mg.line_drawing(photo, feature=feature, raise_contrast=False)
    assert slow.f_measure(ink, slow.drawing(responses, 0.012, 0.03, 10)) >= 0.998


@pytest.mark.parametrize("contrast", [0.1, 0.4, 1])
def test_weak_contrast_is_raised(photo, contrast):
    grey = np.rint(photo[..., 1] * contrast).astype(np.uint8)
    gain = np.clip(0.6 * 255 / np.ptp(np.percentile(grey, [1, 99])), 1, 4)
    expected = mg.line_drawing(grey / 255 * gain, raise_contrast=False)
    assert slow.f_measure(mg.line_drawing(grey), expected) >= 0.99


def test_every_encoding_of_a_photo_gives_one_drawing(photo):
    expected = mg.line_drawing(photo)
    opaque = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    deep = photo.astype(np.uint16) * 257
    for same in (photo / 255, deep, deep.astype(">u2"), opaque, Image.fromarray(photo)):
        np.testing.assert_array_equal(mg.line_drawing(same), expected)
    np.testing.assert_array_equal(
        mg.line_drawing(photo.transpose(2, 0, 1), channel_axis=0), expected
    )
    np.testing.assert_array_equal(
        mg.line_drawing(photo.transpose(0, 2, 1), channel_axis=1), expected
    )
    grey = photo[..., 0]
    np.testing.assert_array_equal(mg.line_drawing(np.dstack([grey] * 3)), mg.line_drawing(grey))


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (40, 40)])
def test_a_flat_photo_has_no_ink_and_no_frame(shape):
    for level in (0, 128, 255):
        ink = mg.line_drawing(np.full(shape, level, np.uint8))
        assert ink.shape == shape and not ink.any()


@pytest.mark.parametrize(
    ("size", "aspect", "shape", "box"),
    [
        (60, "keep", (60, 66), None),
        (150, "keep", (150, 166), None),
        (60, "stretch", (60, 60), None),
        (60, "crop", (60, 60), (5, 0, 100, 95)),
    ],
)
def test_resizing_is_pillows_bilinear(photo, size, aspect, shape, box):
    grey = (photo[..., 1] / 255).astype(np.float32)
    resized = Image.fromarray(grey).resize(shape[::-1], Image.Resampling.BILINEAR, box)
    ink = mg.line_drawing(grey, size=size, aspect=aspect)
    assert slow.f_measure(ink, mg.line_drawing(np.asarray(resized))) >= 0.995


@pytest.mark.parametrize(
    ("bad", "error", "advice"),
    [
        (np.full((9, 9), np.nan), ValueError, "NaN"),
        (np.full((9, 9), 200.0), ValueError, "divide by 255"),
        (np.full((9, 9), -2.1), ValueError, "normalise only afterwards"),
        (np.zeros((9, 9), np.int64), TypeError, "convert it to uint8"),
        (np.zeros((9, 9), complex), TypeError, "convert it to uint8"),
        (np.zeros(9, np.uint8), ValueError, r"\(\.\.\., H, W\)"),
        (np.zeros((0, 9), np.uint8), ValueError, "at least one"),
        (np.zeros((1, 16385), np.uint8), ValueError, "shrink it"),
        ("street.jpg", ValueError, "read_image"),
    ],
)
def test_bad_photos_get_advice(bad, error, advice):
    with pytest.raises(error, match=advice):
        mg.line_drawing(bad)


@pytest.mark.parametrize(
    "change", [{"method": "sobel"}, {"low": float("nan")}, {"size": 0}, {"window": 2.5}]
)
def test_bad_settings_are_named(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        mg.Settings(**change)


def mixed_photos():
    whole = skimage.data.astronaut()
    rgba = np.dstack([whole[:90, 200:260], whole[:90, :60, 0]])
    deep = whole[300:350, 100:290, 1].astype(np.uint16) * 257
    return [whole[40:230:2, 120:330:2], whole[::7, ::5] / 255, rgba, deep, whole[100:148, 200:248]]


@pytest.mark.parametrize("method", ["logical_linear", "canny", lambda rgb: rgb.std(axis=-1)])
@pytest.mark.parametrize("aspect", ["crop", "stretch"])
def test_a_list_of_any_sizes_equals_single_calls(method, aspect):
    photos = [*mixed_photos(), Image.fromarray(skimage.data.camera()[:200, 150:280])]
    options = {"size": 48, "aspect": aspect, "method": method}
    ink = mg.line_drawing(photos, **options)
    assert ink.dtype == bool and ink.any(axis=(1, 2)).sum() >= 5
    np.testing.assert_array_equal(ink, [mg.line_drawing(photo, **options) for photo in photos])


def test_a_long_list_goes_in_parts(monkeypatch):
    whole = mg.line_drawing(mixed_photos(), size=48, aspect="crop")
    monkeypatch.setattr(batcher, "_PIXELS_PER_PART", 9000)
    np.testing.assert_array_equal(mg.line_drawing(mixed_photos(), size=48, aspect="crop"), whole)


def test_a_list_of_tensors_gives_a_tensor():
    torch = pytest.importorskip("torch")
    photos = [mixed_photos()[k].copy() for k in (0, 2, 4)]
    tensors = [torch.from_numpy(photo).permute(2, 0, 1) for photo in photos]
    tensors[0] = tensors[0].contiguous()
    ink = mg.line_drawing(tensors, size=40, aspect="crop")
    assert torch.equal(ink, torch.from_numpy(mg.line_drawing(photos, size=40, aspect="crop")))


def test_a_list_that_would_not_stack_says_what_to_pass():
    with pytest.raises(ValueError, match=r'shapes \(48, 48\) and .* aspect="crop"'):
        mg.line_drawing(mixed_photos(), size=48)
    with pytest.raises(ValueError, match="single photos"):
        mg.line_drawing([np.zeros((2, 9, 9, 3)), np.zeros((9, 9, 3))])


@pytest.mark.parametrize("axis", [0, 2, -3])
def test_a_lists_channel_axis_is_that_of_each_photo(photo, axis):
    photos = [np.moveaxis(np.roll(photo, 9 * k, 0), -1, axis) for k in range(3)]
    singles = [mg.line_drawing(one, channel_axis=axis) for one in photos]
    np.testing.assert_array_equal(mg.line_drawing(photos, channel_axis=axis), singles)
