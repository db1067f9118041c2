import csv
import re

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image
from pyarrow import parquet

import mat_gpu as mg
from mat_gpu import contours
from mat_gpu.contours import figures
from tests.contours.drawings import circle, lines, scene

TEE = lines([(10, 20), (110, 20)], [(60, 20), (60, 70)], name="tee")


def bins(row, name):
    return [row[f"{name}_bin{k}"] for k in range(1, 9)]


def test_a_row_of_known_values():
    [row] = contours.table([TEE]).to_pylist()
    assert (row["drawing"], row["contours"], row["total_length"]) == ("tee", 2, 150)
    assert row["length_mean"] == pytest.approx((100 * 100 + 50 * 50) / 150)
    assert (row["orientation_mean"], row["orientation_coherence"]) == pytest.approx((0, 1 / 3))
    assert bins(row, "orientation") == pytest.approx([100, 0, 0, 0, 50, 0, 0, 0])
    assert bins(row, "length") == pytest.approx([0, 0, 0, 50, 100, 0, 0, 0])
    assert (row["junctions"], row["junctions_T"], row["junction_max_angle_mean"]) == (1, 1, 180)
    assert bins(row, "junction_angle") == [0, 0, 0, 2, 0, 0, 1, 0]


def test_histograms_hold_all_the_length_and_follow_arcs():
    ring, row = contours.table([circle(), scene()]).to_pylist()
    assert bins(ring, "orientation") == pytest.approx([60 * np.pi / 8] * 8, abs=2)
    for name in ("orientation", "length", "curvature", *mg.MEASURES):
        slack = 0.05 if name in mg.MEASURES else 1e-9  # some ink has no score
        assert sum(bins(row, name)) == pytest.approx(row["total_length"], rel=slack)


def test_only_the_page_is_measured_and_at_the_settings_size():
    [row] = contours.table([lines([(20, 20), (900, 20)], [(0, -50), (9, -50)])]).to_pylist()
    assert (row["contours"], row["total_length"]) == pytest.approx((1, 100))
    [row] = contours.table([TEE], settings=mg.Settings(size=50)).to_pylist()
    assert (row["height"], row["total_length"], row["settings"]) == (50, 75, "size=50")


@pytest.mark.parametrize(
    ("per", "count"), [("drawing", 2), ("contour", 2), ("segment", 2), ("junction", 1)]
)
def test_csv_and_parquet_hold_the_same(tmp_path, per, count):
    rows = contours.table([lines(name="blank"), TEE], per)
    for name in ("t.csv", "t.parquet"):
        contours.save_table(tmp_path / name, rows)
    assert parquet.read_table(tmp_path / "t.parquet").equals(rows) and len(rows) == count
    with (tmp_path / "t.csv").open(newline="") as file:
        for text, row in zip(csv.DictReader(file), rows.to_pylist(), strict=True):
            assert all(re.fullmatch(r"[a-z]\w*", name) for name in text)  # R keeps such names
            assert all(
                text[k] == "" if v is None else type(v)(text[k]) == v for k, v in row.items()
            )
            assert "nan" not in text.values() and row["format_version"] == 1


def test_names_stay_text(tmp_path):
    names = ["=1+1", 'a,"b"', "漢", "bad\udcff"]
    contours.save_table(tmp_path / "t.csv", contours.table([lines(name=name) for name in names]))
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        found = [row["drawing"] for row in csv.DictReader(file)]
    assert found == ["./=1+1", 'a,"b"', "漢", r"bad\udcff"]


def drawn(plot, drawing, *args, **keywords):
    return plot(drawing, *args, axes=figures.new_axes(drawing, Figure()), **keywords)


def colours_at(figure, *places):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    x, y = figure.axes[0].transData.transform(places).astype(int).T
    return np.asarray(canvas.buffer_rgba())[::-1][y, x, :3] / 255


def test_colours_show_the_values_over_the_photo():
    photo = np.zeros((200, 240, 3), np.uint8)
    figure = drawn(contours.plot_contours, TEE, [0, 1], photo, cmap="jet", width=5)
    low, high, behind = colours_at(figure, (30, 20), (60, 50), (100, 80))
    np.testing.assert_allclose([low, high], colormaps["jet"]([0.0, 1.0])[:, :3], atol=0.01)
    assert 0.5 < behind[0] == behind[2] < 0.8
    figure = drawn(contours.plot_contours, TEE, [5, np.nan], limits=(5, 9), width=5)
    expected = [colormaps["viridis"](0.0)[:3], (0.7, 0.7, 0.7)]
    np.testing.assert_allclose(colours_at(figure, (30, 20), (60, 50)), expected, atol=0.01)


def test_every_property_has_a_labelled_figure():
    drawing = scene(count=12)
    for name in contours.PROPERTIES:
        for plot in (contours.plot_contours, contours.plot_density):
            assert name.split("_")[0] in drawn(plot, drawing, name).axes[1].get_ylabel()
    marks = drawn(contours.plot_contours, TEE, "junctions").axes[0].collections
    assert [m.get_offsets().tolist() for m in marks] == [[[60, 20]], [], [], [], []]
    assert len(drawn(contours.plot_density, lines(), "junctions").axes) == 2


def test_formats(tmp_path):
    figure = drawn(contours.plot_contours, scene(), "curvature")
    for suffix in figures.FORMATS:
        contours.save_figure(tmp_path / f"x{suffix}", figure)
    assert Image.open(tmp_path / "x.png").width > 1400
    pdf = (tmp_path / "x.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    assert ">curvature (degrees / px)</text>" in (tmp_path / "x.svg").read_text()


def test_a_photo_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="proportions"):
        drawn(contours.plot_contours, TEE, "length", np.zeros((50, 50)))
