import dataclasses
import gzip
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mat_gpu as mg
from tests.contours import slow
from tests.contours.drawings import assert_same_geometry, circle, lines, scene

# scripts/gpu-check collects every test, also on a machine without svgelements.
outlines = pytest.importorskip("mat_gpu.contours.svg.outlines")
svg_scene = pytest.importorskip("mat_gpu.contours.svg.scene")

NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
INKSCAPE = f"""<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<svg width="31.75mm" height="26.458333mm" viewBox="0 0 31.75 26.458333" {NAMESPACES}
   xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape"
   xmlns:sodipodi="http://sodipodi.sourceforge.net/DTD/sodipodi-0.dtd">
  <sodipodi:namedview id="namedview1" pagecolor="#ffffff" />
  <defs><marker id="Arrow"><path d="M 0,0 5,-5 -12,0 Z" /></marker></defs>
  <g inkscape:groupmode="layer" style="display:none"><path style="stroke:red" d="M 0,0 9,9" /></g>
  <g inkscape:groupmode="layer" transform="matrix(0.26458333,0,0,0.26458333,-2.6458333,0)">
    <image width="120" height="100" xlink:href="photo.jpg" />
    <path style="fill:none;stroke:#000000;stroke-width:1px;marker-end:url(#Arrow)"
       d="m 20.5,10.5 h 50 v 20" clip-path="url(#deleted)" sodipodi:nodetypes="ccc" />
    <text x="5" y="5"><tspan>label</tspan></text>
  </g>
</svg>"""
OLD_ILLUSTRATOR = f"""<?xml version="1.0" encoding="iso-8859-1"?>
<!-- Generator: Adobe Illustrator 16.0.0, SVG Export Plug-In. Zoë -->
<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd" [
    <!ENTITY ns_ai "http://ns.adobe.com/AdobeIllustrator/10.0/">
    <!ENTITY st0 "fill:none;stroke:#000000;">
]>
<svg version="1.1" xmlns:i="&ns_ai;" {NAMESPACES} x="0px" y="0px" width="120px" height="100px"
   viewBox="-200 300 120 100" enable-background="new 0 0 120 100" xml:space="preserve">
<switch>
  <foreignObject requiredExtensions="&ns_ai;" width="1" height="1"><i:pgfRef /></foreignObject>
  <g i:extraneous="self"><polyline style="&st0;" points="-189.5,310.5 -139.5,310.5
     -139.5,330.5 	"/></g>
</switch><i:pgf id="adobe_illustrator_pgf"><![CDATA[ eJzs ]]></i:pgf>
</svg>"""
ILLUSTRATOR = f"""<svg id="Layer_1" data-name="Layer 1" {NAMESPACES} viewBox="0 0 120 100">
<defs><style>.cls-1{{fill:#fff;}}.cls-2,.cls-3{{fill:none;}}
  .cls-3{{stroke:#231f20;stroke-miterlimit:10;}}.cls-4{{clip-path:url(#clip);}}</style>
<rect id="board" class="cls-2" width="120" height="100"/>
<clipPath id="clip"><use xlink:href="#board" style="overflow:visible;"/></clipPath></defs>
<rect class="cls-1" width="120" height="100"/><rect class="cls-2" width="50" height="50"/>
<g class="cls-4"><path class="cls-3" d="M.5.5h50v20" transform="translate(10 10)"/></g></svg>"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("svg")

    def read(body, page='viewBox=".5 .5 120 100"', style='fill="none" stroke="black"'):
        """With this view box, the numbers in the file are our coordinates plus one."""
        if isinstance(body, str):
            moved = f'<g transform="translate(1,1)" {style}>{body}</g>'
            body = f"<svg {NAMESPACES} {page}>{moved}</svg>".encode()
        (folder / "x.svg").write_bytes(body)
        return mg.read_contours(folder / "x.svg")[0]

    return read


@pytest.mark.parametrize(
    "data",
    [
        INKSCAPE.encode(),
        OLD_ILLUSTRATOR.encode("latin-1"),
        ILLUSTRATOR.encode("utf-8-sig"),
        ILLUSTRATOR.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["Inkscape", "old Illustrator", "Illustrator", "UTF-16"],
)
def test_files_as_editors_save_them(read, data):
    assert_same_geometry(read(data), lines([(10, 10), (60, 10), (60, 30)]), 1e-3)


def test_compressed_files(tmp_path):
    (tmp_path / "x.SVGZ").write_bytes(gzip.compress(INKSCAPE.encode()))
    assert len(mg.read_contours(tmp_path / "x.SVGZ")[0].segments) == 2


@pytest.mark.parametrize(
    ("body", "length", "arcs"),
    [
        ('<line x1="10%" x2="50%" y1="5" y2="5"/>', 48, 0),
        ('<polygon points="0,0 30,0 30,40"/>', 120, 0),
        ('<rect width="50" height="30" rx="10"/>', 80 + 20 * np.pi, 4),
        ('<circle r="10" transform="rotate(30) scale(-2,2)"/>', 40 * np.pi, 4),
        ('<path d="M0,0 A1,1 0 0 1 20,0 A0,0 0 0 0 20,5"/>', 10 * np.pi + 5, 1),
        ('<ellipse rx="40" ry="20"/>', 193.769, None),
        ('<circle r="20" transform="scale(2,1)"/>', 193.769, None),
        ('<path d="M0,0 Q20,40 40,0"/>', 59.158, None),
        ('<defs><path id="a" d="M0,0H9"/></defs><use href="#a"/><use xlink:href="#a"/>', 18, 0),
        ('<symbol id="s" viewBox="0 0 1 1"><path d="M0,0H1"/></symbol>', 0, 0),
        ('<use href="#s" width="30" height="40"/><symbol id="s" viewBox="0 0 1 1"><path d="M0,0H1"/></symbol>', 30, 0),  # noqa: E501
        ('<path d="M0,0H9" visibility="hidden"/><path d="M0,0H9" style="opacity:0"/>', 0, 0),
        ('<path id="a" class="b" d="M0,0H9"/><style>#a{stroke:red} .b{stroke:none}</style>', 9, 0),
    ],
)  # fmt: skip
def test_shapes(read, body, length, arcs):
    drawing = read(body)
    assert drawing.lengths.sum() == pytest.approx(length, abs=0.02)
    assert arcs in (None, np.count_nonzero(drawing.sweeps))


def test_mirrored_arcs_bend_the_other_way(read):
    arc = read('<path d="M-90,50 A30,30 0 0 1 -30,50" transform="scale(-1,1)"/>')
    assert arc.points(np.array([0]), np.array([0.5])) == pytest.approx(60 + 20j)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), min_size=4, max_size=4))
def test_any_bezier_curve_is_followed_closely(read, control):
    drawing = read('<path d="M{},{} C{},{} {},{} {},{}"/>'.format(*np.ravel(control)))
    curve, t = np.array(control, float)[:, None], np.linspace(0, 1, 100)[:, None]
    while len(curve) > 1:
        curve = curve[:-1] * (1 - t) + curve[1:] * t
    assert slow.distance_to_lines(curve[0], drawing.flattened(0.005).segments).max() < 0.1


@pytest.mark.parametrize(
    ("page", "shape", "end"),
    [
        ('width="1in" height="36pt"', (48, 96), (10.5, 10.5)),
        ('width="100%" height="100%" viewBox="0 0 40 20"', (20, 40), (10.5, 10.5)),
        ('width="80" viewBox="0 0 40 20"', (40, 80), (21.5, 21.5)),
        ('width="80" height="80" viewBox="0 0 40 20"', (80, 80), (21.5, 41.5)),
        ('width="80" height="80" viewBox="0,0,40,20" preserveAspectRatio="none"', (80, 80), (21.5, 43.5)),  # noqa: E501
    ],
)  # fmt: skip
def test_pages(read, page, shape, end):
    drawing = read('<path d="M0,0 10,10"/>', page)
    assert drawing.shape == shape and drawing.segments[0, 2:] == pytest.approx(end)


def test_fills_hide_what_is_behind_them_and_clips_cut(read):
    line, disc = '<path d="M0,50H119"/>', '<circle cx="60" cy="50" r="20" fill="white" {}/>'
    hidden = read(line + disc.format(""))
    assert hidden.contour_lengths == pytest.approx([40, 39, 40 * np.pi], abs=0.1)
    assert hidden.junctions.types.tolist() == ["T", "T"]
    assert len(read(disc.format("") + line)) == len(read(line + disc.format('opacity=".5"'))) == 2
    assert len(read(line + disc.format('stroke="none"'))) == 2  # an eraser, with no outline
    ring = '<path d="M20,20H100V80H20Z M40,40H80V60H40Z" fill="red" fill-rule="evenodd"/>'
    assert read(line + ring).contour_lengths[:3] == pytest.approx([20, 40, 19], abs=0.1)
    clipped = read(
        f'<clipPath id="c">{disc.format("")}</clipPath><g clip-path="url(#c)">{line}</g>'
    )
    assert clipped.contour_lengths == pytest.approx([40], abs=0.1)


def test_silhouettes_give_outlines_and_brush_strokes_centre_lines(read):
    solid = read('<rect x="10" y="10" width="60" height="60"/><circle cx="40" cy="40" r="9" fill="#FFF"/>', style="")  # noqa: E501  # fmt: skip
    assert solid.contour_lengths == pytest.approx([240, 18 * np.pi])
    assert read('<path d="M10,10h30v40"/>', style="").contour_lengths == pytest.approx([120])
    ring = read('<path d="M10,10h61v61h-61z m1,1h59v59h-59z" fill-rule="evenodd"/>', style="")
    assert ring.contour_lengths == pytest.approx([240], rel=0.01)  # thinning cuts corners
    brush = read('<path d="M10,49.5H110v1H10Z"/>', style="")
    assert len(brush) == 1 and brush.segments[0] == pytest.approx([10, 50, 110, 50], abs=0.7)


@pytest.mark.parametrize("drawing", [scene().rotated(40), circle(), lines(), lines([(3, 4)])])
def test_writing_and_reading_keeps_the_geometry(tmp_path, drawing):
    drawing.save(tmp_path / "x.svg")
    assert_same_geometry(mg.read_contours(tmp_path / "x.svg")[0], drawing, 1e-5)


def test_names_stay_text(tmp_path):
    name = '"><script>&\x00'
    dataclasses.replace(circle(), name=name, photo=name).save(tmp_path / "x.svg")
    root = ElementTree.parse(tmp_path / "x.svg").getroot()
    assert root[0].text == root.get("data-photo") == name.replace("\x00", r"\x00")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not well-formed"),
        (INKSCAPE[:-40].encode(), "not well-formed.*line"),
        (b"<html/>", "not SVG"),
        (b"<svg/>", "no page size"),
        (b'<svg width="1e6" height="9"/>', "over the limit"),
        (b'<svg viewBox="0 0 0 9"/>', "viewBox"),
        (b'<svg viewBox="0 0 9 9" data-mat-gpu-version="2"/>', "upgrade"),
        ('<path id="p7" d="M0,0 L5,5 L7"/>', "<path id='p7'>: its coordinates break off"),
        ('<path d="M0,0 L5,5 NaN,3"/>', "break off near .*NaN"),
        ('<path d="M0,0 L1e999,3"/>', "infinite"),
        ('<path d="M0,0 C0,1e300 5,5 9,3"/>', "coordinate"),
        ('<circle r="wide"/>', "not a length"),
        ('<g transform="turn(5)"/>', "not a transform"),
        ('<g transform="matrix(1,2)"/>', "malformed"),
        ('<g mask="url(#m)"/>', "release the mask"),
        ("<style>g > path {stroke: none}</style>", "inline styles"),
        ('<image href="a.png"/>', "only pictures"),
        ('<circle r="9" fill="white" stroke="none"/>', "white on white"),
    ],
)
def test_faults_are_named(read, body, cause):
    with pytest.raises(mg.ImageError, match=cause):
        read(body)


def test_other_files_are_never_read(read, tmp_path):
    other = tmp_path / "other.svg"
    other.write_text('<path id="a" d="M0,0H9" stroke="red"/>')
    with pytest.raises(mg.ImageError, match="another file"):
        read(f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{other}">]><svg>&e;</svg>'.encode())
    with pytest.raises(mg.ImageError, match="another file"):
        read(f'<use href="{other}#a"/>')
    other.write_text('<!ENTITY e \'<path d="M0,0H9" stroke="red"/>\'>')
    assert not len(
        read(f'<!DOCTYPE svg SYSTEM "{other}"><svg viewBox="0 0 9 9">&e;</svg>'.encode())
    )


def test_nothing_expands_without_bound(read, monkeypatch):
    monkeypatch.setattr(svg_scene, "MAX_ELEMENTS", 2000)
    monkeypatch.setattr(outlines, "MAX_CURVES", 2000)
    nested = '<!ENTITY a "ha"><!ENTITY b "&a;&a;">', "&b;"
    repeated = f'<!ENTITY a "{"x" * 10_000}">', "&a;" * 10_000
    for declarations, text in (nested, repeated):
        with pytest.raises(mg.ImageError, match="without bound"):
            read(f"<!DOCTYPE svg [{declarations}]><svg>{text}</svg>".encode())
    doubling = "".join(
        f'<g id="g{k + 1}">' + f'<use href="#g{k}"/>' * 2 + "</g>" for k in range(30)
    )
    for body, cause in (
        (doubling, "too large"),
        (f'<path d="M0,0 {"h1z" * 2000}"/>', "too many segments"),
        ('<g id="a"><use href="#a"/></g>', "contain themselves"),
        ('<clipPath id="c" clip-path="url(#c)"/><g clip-path="url(#c)"/>', "contain themselves"),
        ("<g>" * 5000 + "</g>" * 5000, "too deeply"),
    ):
        with pytest.raises(mg.ImageError, match=cause):
            read(body)


def test_a_fill_without_area_shows_nothing(read):
    assert (
        len(read('<path d="M0,50H99"/><path d="M0,9 40,29 80,49" fill="red" stroke="none"/>')) == 1
    )


def test_lobes_that_run_opposite_ways_are_no_brush_stroke(read):
    squares = read('<path d="M5,5h40v40h-40z M60,5v39h40v-39z"/>', style="")
    assert squares.contour_lengths == pytest.approx([160, 158])


def test_white_on_white_is_no_contour(read):
    line, white = '<path d="M0,50H119"/>', '<path d="M60,10V90" stroke="white"/>'
    eraser = '<rect x="40" y="40" width="20" height="20" fill="white" stroke="#fff"/>'
    assert read(line + eraser).contour_lengths == pytest.approx([40, 59], abs=0.1)
    with pytest.raises(ValueError, match="ink or an eraser"):
        read(line + white)
    assert len(read(white)) == 1  # meant for a dark screen
    assert len(read('<image href="photo.jpg"/>' + line + white)) == 2
    assert len(read('<rect x="40" y="5" width="40" height="90" fill="red"/>' + white)) == 2


def test_a_nested_svg_cuts_its_content(read):
    nested = '<svg x="10" y="10" width="30" height="30" {}><path d="M5,5H90"/></svg>'
    assert read(nested.format("")).lengths == pytest.approx([25], abs=0.1)
    assert read(nested.format('style="overflow:visible"')).lengths == pytest.approx([85])
