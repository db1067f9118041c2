import csv
import json
import runpy
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy.io import loadmat, savemat

import mat_gpu as mg
from mat_gpu import contours
from mat_gpu.contours.value_files import ValueTable
from tests.conftest import ROOT
from tests.contours.drawings import assert_same_geometry, lines, scene
from tests.slow import f_measure
from tests.test_cli import in_empty_folder, run, save, table  # noqa: F401

A, B, C = (scene(seed, name=name) for seed, name in enumerate("abc"))


@pytest.fixture
def folder(tmp_path):
    """Two drawings in a MATLAB file, one in an SVG and one in a PNG."""
    save(tmp_path / "in" / "d.png", ~scene(3).render())
    contours.save_contours(tmp_path / "in" / "set.mat", [A, B])
    C.save(tmp_path / "in" / "c.svg")
    savemat(tmp_path / "in" / "ratings.mat", {"ratings": np.eye(2)})
    return tmp_path


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_score_draws_vectors_at_the_asked_size(folder):
    assert "ratings.mat" in run("score", "in", "-o", "out", "--size", "64", "--no-figures")
    assert sorted(table(folder / "out")) == ["c.svg", "d.png", "set/a", "set/b"]
    expected = mg.contour_scores(B.render(64))
    np.testing.assert_array_equal(mg.load_scores("out/set/b.npz").mirror, expected.mirror)


def test_vectors_stay_drawings_among_photos(folder):
    save(folder / "in" / "d.png", skimage.data.camera()[:150, :200])
    run("score", "in", "-o", "in", "--no-figures")
    kinds = {name: row["kind"] for name, row in table(folder / "in").items()}
    assert kinds == {"c.svg": "drawing", "d.png": "photo", "set/a": "drawing", "set/b": "drawing"}


@pytest.mark.parametrize("suffix", ["svg", "mat"])
def test_trace_traces_pixels_and_converts_vectors(folder, suffix):
    run("trace", "in", "-o", "out", "--format", suffix)
    assert_same_geometry(mg.read_contours(f"out/set/a.{suffix}")[0], A, 1e-5)
    [traced] = mg.read_contours(f"out/d.png.{suffix}")
    assert f_measure(traced.render(), scene(3).render(), 1.5) > 0.98


def test_trace_turns_and_cuts(folder):
    run("trace", "in/c.svg", "-o", "out", "--rotate", "90", "--aperture", "--size", "300")
    expected = C.resized(300).rotated(90).within_aperture()
    assert_same_geometry(mg.read_contours("out/c.svg.svg")[0], expected, 1e-4)


def test_split_writes_stimuli_and_their_table(folder):
    options = ["--by", "mirror", "--by", "length=-1,curvature=2", "--control", "--width", "2"]
    run("split", "in", "-o", "out", *options, "--aperture", "--antialias")
    found = rows(folder / "out" / "stimuli.csv")
    assert len(found) == 4 * 2 * 5 and len(list((folder / "out").rglob("*.svg"))) == 4 * 9
    for row in found:
        ink = (255 - np.array(Image.open(folder / "out" / row["stimulus"]))).sum() / 255
        assert ink == pytest.approx(float(row["ink"]), abs=1)
        share = 1 if row["part"] == "intact" else 0.5
        assert float(row["ink_share"]) == pytest.approx(share, abs=1e-3)
    run("split", "in/set.mat", "--only", "b", "-o", "one", *options, "--aperture", "--antialias")
    name = "set/b.mirror.control_top.png"
    assert (folder / "one" / name).read_bytes() == (folder / "out" / name).read_bytes()


def test_split_takes_a_column_added_to_the_measured_table(folder):
    run("measure", "in/set.mat", "-o", "t.csv", "--per", "contour")
    found = rows(folder / "t.csv")
    with (folder / "mine.csv").open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, [*found[0], "Rating"])
        writer.writeheader()
        writer.writerows(row | {"Rating": row["contour"]} for row in reversed(found))
    run("split", "in/set.mat", "-o", "out", "--values", "mine.csv", "--by", "Rating")
    expected = contours.split(A, np.arange(len(A))).top.image
    assert f_measure(mg.read_drawing("out/set/a.Rating.top.png"), expected) > 0.98


@pytest.mark.parametrize(
    ("text", "status", "cause"),
    [
        ("My ratings\ndrawing,contour,v\n", 2, "it has 'My ratings'"),
        ("drawing,contour,v\nx,0,0,5\n", 2, "line 2 of v.csv has 4 cells"),
        ("drawing;contour;v\nx;0;0,5\nx;1;1\n", 1, "line 2 of v.csv has '0,5'"),
        ("drawing,contour,v\nx,1,1\nx,2,1\n", 1, "numbered from 0 to 1"),
        ("drawing,contour,w\nx,0,1\n", 2, "neither a measure nor a column"),
        ("file,drawing,contour,v\ny.mat,x,0,1\ny.mat,x,1,2\n", 1, "x of y.mat, not of x.svg"),
    ],
)
def test_faults_in_a_table_of_values(tmp_path, text, status, cause):
    lines([(0, 0), (9, 0)], [(0, 5), (9, 5)]).save("x.svg")
    (tmp_path / "v.csv").write_text(text)
    assert cause in run(
        "split", "x.svg", "-o", "o", "--values", "v.csv", "--by", "v", status=status
    )


def test_a_measured_column_does_not_stand_in_for_the_measure(folder):
    run("measure", "in/c.svg", "-o", "t.csv", "--per", "contour")
    options = ["--values", "t.csv", "--by", "segments", "--by", "mirror"]
    assert "both a measure and" in run("split", "in/c.svg", "-o", "out", *options, status=2)


def test_values_find_their_drawing_by_name_and_file(tmp_path):
    text = "file,drawing,contour,v\nold/a/é.svg,é,0,1\nold/b/é.svg,é,0,2\n"
    (tmp_path / "v.csv").write_text(text, encoding="utf-8")
    values = ValueTable(tmp_path / "v.csv").values
    drawing = contours.Contours.from_polylines([[(0, 0), (5, 0)]], (9, 9), "e\u0301")
    assert values("v", drawing, "b/e\u0301.svg").tolist() == [2]
    with pytest.raises(ValueError, match="correct or delete"):
        values("v", drawing, "é.svg")


def test_traces_and_figures_record_how_they_were_made(folder):
    common = ["in/c.svg", "-o", "out", "--size", "64"]
    for suffix in ("svg", "mat", "png"):
        run("trace", *common, "--rotate", "5", "--format", suffix)
    run("figure", *common, "--show", "length")
    with Image.open("out/c.svg.png") as traced, Image.open("out/c.svg.length.png") as figure:
        texts = [figure.info["Description"], traced.info["Description"]]
    texts.append(ElementTree.parse("out/c.svg.svg").findtext("{*}desc"))
    texts.append(loadmat("out/c.svg.mat", simplify_cells=True)["vecLD"]["matGpuNotes"])
    notes = [json.loads(text) for text in texts]
    assert all(mg.Settings(**note["settings"]) == mg.Settings(size=64) for note in notes)
    assert [note["options"]["rotate"] for note in notes[1:]] == [5, 5, 5]


def test_unequal_pairs_are_pointed_out():
    lines([(0, 0), (99, 0)], [(0, 5), (9, 5)]).save("x.svg")
    assert "apart in ink" in run(
        "split", "x.svg", "-o", "o", "--by", "length", "--unit", "contours"
    )


def test_measure_names_bad_files_and_tabulates_the_rest(folder):
    (folder / "in" / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file")
    (folder / "in" / "cut.svg").write_text("<svg")
    output = run("measure", "in", "in/ratings.mat", "-o", "out/t.csv", status=1)
    assert all(cause in output for cause in ("'-v7'", "not well-formed", "no vecLD struct"))
    found = rows(folder / "out" / "t.csv")
    names = [("c.svg", "c"), ("d.png", "d"), ("set.mat", "a"), ("set.mat", "b")]
    assert [(row["file"], row["drawing"]) for row in found] == names
    assert float(found[2]["mirror_mean"]) == pytest.approx(
        contours.table([A])["mirror_mean"][0].as_py()
    )


def test_figure_finds_each_drawings_photo(folder):
    save(folder / "photos" / "a.jpg", skimage.data.camera()[:150, :200])
    options = ["--show", "mirror", "--over", "photos", "--format", "pdf"]
    assert "no photo named b.jpg" in run("figure", "in/set.mat", "-o", "out", *options, status=1)
    run("figure", "in/c.svg", "-o", "out", "--show", "T", "--density", "9", "--format", "svg")
    made = sorted(path.name for path in (folder / "out").rglob("*.*"))
    assert made == ["a.mirror.pdf", "c.svg.T.density.svg"]


@pytest.mark.parametrize(
    "command",
    [["trace", "-o", "out"], ["split", "-o", "out", "--by", "length"], ["measure", "-o", "t.csv"]],
)
def test_nothing_is_replaced_unasked(folder, command):
    run(*command, "in/c.svg")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert "--overwrite" in run(*command, "in/c.svg", "--size", "50", status=2)
    assert all(path.read_bytes() == data for path, data in before.items())
    run(*command, "in/c.svg", "--size", "50", "--overwrite")
    assert any(path.read_bytes() != data for path, data in before.items())


def test_inputs_are_never_replaced_and_never_share_an_output(folder):
    C.save("in/d.png.svg")
    assert "is an input" in run("trace", "in", "-o", "in", "--overwrite", status=2)
    save(folder / "in" / "set" / "a", ~A.render())
    assert "share outputs" in run("trace", "in", "-o", "out", status=2)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["split", "--by", "beauty"], "must be one of"),
        (["split", "--by", "mirror=x"], "not a mix"),
        (["split", "--by", "mirror", "--width", "0"], "line width"),
        (["split", "--by", "mirror", "--only", "z"], "no drawing is named 'z'"),
        (["trace", "--precision", "0"], "--precision"),
        (["measure"], "suffix"),
        (["figure", "--show", "mirror", "--cmap", "sunny"], "colour maps"),
        (["figure", "--show", "mirror", "--over", "nowhere"], "nowhere"),
    ],
)
def test_a_run_that_cannot_start_writes_nothing(folder, args, cause):
    assert cause in run(*args, "in", "-o", "out", status=2)
    assert not (folder / "out").exists()


def test_the_example_makes_a_table_a_figure_and_stimuli(tmp_path, monkeypatch):
    matplotlib.use("agg")
    (tmp_path / "data").mkdir()
    contours.save_contours("data/cities_vecLD.mat", [A, B])
    contours.save_contours("data/forests_vecLD.mat", [C])
    monkeypatch.setattr(sys, "argv", ["example", "data"])
    runpy.run_path(ROOT / "examples" / "contours_study.py", run_name="__main__")
    found = rows(tmp_path / "study" / "properties.csv")
    assert [row["category"] for row in found] == ["cities", "cities", "forests"]
    assert (tmp_path / "study" / "figure.pdf").stat().st_size > 5000
    assert len(list((tmp_path / "study" / "stimuli").glob("*.png"))) == 3 * 5
