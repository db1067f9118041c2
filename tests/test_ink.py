"""Drawings as people save them."""

import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage

import mat_gpu as mg
from tests import shapes, slow

INK = shapes.scribble(3, 200, 260)


def paint(ink, paper, dtype=np.uint8):
    mask = INK[..., None] if np.ndim(ink) else INK
    return np.where(mask, ink, paper).astype(dtype)


PICTURES = {
    "black on white": paint(0, 255),
    "grey on white": paint(200, 255),
    "white on black": paint(255, 0),
    "zeros and ones": paint(1, 0),
    "one bit": ~INK,
    "16 bits": paint(100, 900, np.uint16),
    "yellow on white": paint([255, 255, 0], [255, 255, 255]),
    "blue on cream": paint([0, 0, 160], [250, 240, 200]),
    "black on transparent": paint([0, 0, 0, 255], [0, 0, 0, 0]),
    "white on transparent": paint([255, 255, 255, 255], [255, 255, 255, 0]),
    "grey and alpha": paint([0, 128], [0, 0]),
    "opaque alpha": paint([0, 0, 0, 255], [255, 255, 255, 255]),
    "pale ink, opaque alpha": paint([240, 240, 240, 255], [255, 255, 255, 255]),
}


@pytest.mark.parametrize("name", PICTURES)
def test_every_way_of_saving_gives_the_same_ink(tmp_path, name):
    Image.fromarray(PICTURES[name]).save(tmp_path / "drawing.png")
    np.testing.assert_array_equal(mg.read_drawing(tmp_path / "drawing.png"), INK)


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("P", "a.gif", {}),
        ("P", "a.png", {"transparency": 0}),
        ("RGB", "a.jpg", {"quality": 85}),
        ("CMYK", "a.jpg", {"quality": 85}),
        ("1", "a.tif", {"compression": "group4"}),
        ("L", "a.bmp", {}),
    ],
)
def test_other_formats(tmp_path, mode, name, options):
    Image.fromarray(paint(0, 255)).convert(mode).save(tmp_path / name, **options)
    np.testing.assert_array_equal(mg.read_drawing(tmp_path / name), INK)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float64])
def test_arrays_of_any_dtype_and_either_polarity(dtype):
    both = np.stack([INK, ~INK]).astype(dtype)
    np.testing.assert_array_equal(mg.as_ink(both), [INK, INK])


def test_antialiased_lines_keep_their_course():
    soft = 1 - ndimage.shift(INK.astype(float), (0.4, 0.3), order=1)
    assert slow.f_measure(mg.contour_scores(mg.as_ink(soft)).ink, INK, tolerance=1) > 0.98


def test_unevenly_lit_paper():
    y, x = np.mgrid[-1:1:200j, -1:1:260j]
    light = 0.75 + 0.15 * x - 0.15 * (x * x + y * y)
    scan = light * np.where(INK, 0.3, 1) + np.random.default_rng(0).normal(0, 0.008, INK.shape)
    assert slow.f_measure(mg.as_ink(scan), INK) > 0.99 and mg.looks_like_drawing(scan)


def test_very_little_ink():
    ink = np.zeros((900, 900), bool)
    ink[400, 400:430] = True
    scan = np.where(ink, 0.3, 0.9) + np.random.default_rng(0).normal(0, 0.01, ink.shape)
    np.testing.assert_array_equal(mg.as_ink(scan), ink)
    assert mg.looks_like_drawing(scan)


def test_blank_paper_has_no_ink():
    assert not mg.as_ink(np.random.default_rng(0).normal(0.9, 0.01, (200, 200))).any()
    assert not mg.as_ink(np.zeros((9, 9), np.uint8)).any()


def test_the_side_can_be_chosen():
    picture = np.full((30, 30), 128, np.uint8)
    picture[5], picture[20, :9] = 0, 255
    np.testing.assert_array_equal(mg.as_ink(picture), picture == 0)
    np.testing.assert_array_equal(mg.as_ink(picture, ink="light"), picture == 255)
    hatched = np.broadcast_to(np.arange(30) % 4 > 0, (30, 30))
    np.testing.assert_array_equal(mg.as_ink(hatched, ink="light"), hatched)


def test_a_silhouette_becomes_its_outline():
    horse = ~skimage.data.horse()
    expected = horse & ~ndimage.binary_erosion(horse, border_value=1)
    np.testing.assert_array_equal(mg.outline(horse), expected)
    assert slow.f_measure(mg.as_ink(horse), expected) > 0.99


def test_solids_are_hollowed_and_thick_strokes_are_not():
    thick = ndimage.binary_dilation(shapes.segments(400, 30, [(-150, 0), (150, 0)]), iterations=3)
    np.testing.assert_array_equal(mg.as_ink(thick), thick)
    both = thick.copy()
    both[20:90, 300:380] = True
    ink = mg.as_ink(both)
    assert ink[thick].all() and ink[20, 300:380].all() and not ink[30:80, 310:370].any()


@pytest.mark.parametrize("size", [50, 77, 300])
def test_resizing_loses_no_line(size):
    ink = mg.as_ink(INK, size=size)
    assert ink.shape == (size, round(size * 1.3))
    y, x = ((np.argwhere(INK) + 0.5) / INK.shape * ink.shape).astype(int).T
    assert ndimage.binary_dilation(ink, slow.EIGHT)[y, x].all()
    assert slow.topology(ink)[0] <= slow.topology(INK)[0]


def test_photos_and_drawings_are_told_apart():
    assert all(
        mg.looks_like_drawing(p, channel_axis=-1) for p in map(np.atleast_3d, PICTURES.values())
    )
    assert mg.looks_like_drawing(skimage.data.horse())
    for photo in (skimage.data.camera(), skimage.data.astronaut(), skimage.data.moon()):
        assert mg.looks_like_drawing(photo) is False
    assert mg.looks_like_drawing(np.zeros((9, 9))) is None


@pytest.mark.parametrize("dark", [np.s_[:40, :40], np.s_[:4], np.s_[:, -9:]])
def test_a_dark_patch_or_scanner_edge_does_not_hide_pencil_lines(dark):
    picture = paint(170, 255)
    picture[dark] = 0
    assert mg.as_ink(picture)[picture == 170].all()


@pytest.mark.parametrize("margin", [20, 100])
@pytest.mark.parametrize(("ink", "paper"), [(0, 200), (90, 220), (0, 120)])
def test_a_white_margin_does_not_hide_the_lines(margin, ink, paper):
    found = mg.as_ink(np.pad(paint(ink, paper), margin, constant_values=255))
    inside = np.s_[margin + 3 : -margin - 3, margin + 3 : -margin - 3]
    np.testing.assert_array_equal(found[inside], INK[3:-3, 3:-3])


def test_lines_over_a_coloured_fill_stay():
    picture = paint([0, 0, 0], [255, 255, 255])
    picture[50:150, 60:200][~INK[50:150, 60:200]] = 90, 160, 230
    np.testing.assert_array_equal(mg.as_ink(picture)[53:147, 63:197], INK[53:147, 63:197])


def test_strokes_of_any_colours_on_transparency():
    picture = paint([255, 255, 255, 255], [0, 0, 0, 0])
    picture[:60, :, 1:3] = picture[-60:, :, :3] = 0
    np.testing.assert_array_equal(mg.as_ink(picture), INK)


def test_faint_strokes_and_wide_pens_can_be_kept():
    picture = paint(0, 255)
    picture[:20][INK[:20]] = 210
    np.testing.assert_array_equal(mg.as_ink(picture, ink_level=0.1), INK)
    horse = ~skimage.data.horse()
    np.testing.assert_array_equal(mg.as_ink(horse, outline_solids=False), horse)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "CMYK", "RGBA", "I;16"])
def test_pil_images_are_read_by_their_mode(mode):
    image = Image.fromarray(paint(0, 255)).convert(mode)
    np.testing.assert_array_equal(mg.as_ink(image, ink="dark"), INK)
    assert mg.line_drawing(image).shape == INK.shape


@pytest.mark.parametrize(("name", "side"), [("white", "light"), ("black", "dark")])
def test_naming_the_side_of_strokes_on_transparency(name, side):
    np.testing.assert_array_equal(mg.as_ink(PICTURES[f"{name} on transparent"], ink=side), INK)
