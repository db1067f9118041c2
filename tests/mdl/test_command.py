import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from examples import mdl_scenes as scenes
from mat_gpu import mdl
from mat_gpu.cli import app
from mat_gpu.mdl.signal_files import read_signal
from tests.mdl.scenes import single_view, steps


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        result = CliRunner().invoke(
            app, ["describe", *line.split(), "-o", "out"], catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result.output

    return run


def test_a_depth_image_gives_models_labels_meshes_and_a_figure(run, tmp_path):
    depth, out = scenes.table_top(), tmp_path / "out"
    Image.fromarray(depth).save("a.png")
    assert "1 plane, 3 superquadric" in run("a.png --intrinsics 262.5 262.5 159.5 119.5")
    expected = mdl.describe_range(depth, scenes.TABLE_CAMERA)
    record = json.loads((out / "a.png.json").read_text())
    assert record.items() >= expected.to_dict().items() and record["format_version"] == 1
    assert sorted(record["files"]) == sorted(path.name for path in out.iterdir())
    assert (np.array(Image.open(out / "a.png.labels.png")) == expected.labels + 1).all()
    assert np.array(Image.open(out / "a.png.figure.png")).std() > 10
    lines = [line.split() for line in (out / "a.png.superquadrics.obj").read_text().splitlines()]
    vertices, faces = (np.array([r[1:] for r in lines if r[0] == key], float) for key in "vf")
    for solid, own in zip(expected.models[1:], np.split(faces.astype(int) - 1, 3), strict=True):
        assert np.linalg.det(vertices[own]).sum() / 6 == pytest.approx(solid.volume, rel=0.02)

    assert "Assuming a Kinect" in run("a.png -m plane --min-size 400 --no-figures")
    assert sorted(path.name for path in out.iterdir()) == ["a.png.json", "a.png.labels.png"]


def test_every_kind_of_array_and_a_sweep(run, tmp_path):
    np.save("heights.npy", scenes.l_shape())
    np.save("cloud.npy", single_view(0)[1])
    np.savetxt("signal.csv", steps(500, 3)[0])
    said = run("heights.npy cloud.npy --no-figures") + run("cloud.npy") + run("signal.csv --sweep")
    for text in ("heights.npy: 2 superquadric", "cloud.npy: 1 superq", "signal.csv: 3 constant"):
        assert text in said
    sweep = json.loads((tmp_path / "out/signal.csv.json").read_text())["sweep"]
    assert sweep[0]["counts"] == {"constant": 3} and sum(sweep[-1]["counts"].values()) == 1


def test_inputs_of_one_name_are_kept_apart_and_strangers_files_are_safe(run, tmp_path):
    for folder, pieces in (("a", 2), ("b", 4)):
        (tmp_path / folder).mkdir()
        np.save(f"{folder}/x.npy", steps(500, pieces)[0])
    run("a/x.npy b/x.npy a/x.npy --no-figures")
    records = [json.loads((tmp_path / f"out/{f}/x.npy.json").read_text()) for f in "ab"]
    assert [len(record["models"]) for record in records] == [2, 4]
    run("a/x.npy --no-figures")
    assert "--overwrite" in run("b/x.npy", code=2)
    (tmp_path / "out/x.npy.figure.png").write_text("mine")
    run("a/x.npy --no-figures", code=2)
    assert (tmp_path / "out/x.npy.figure.png").read_text() == "mine"
    assert "4 constant" in run("b/x.npy --overwrite --no-figures")


def test_bad_files_are_named_and_the_rest_described(run, tmp_path):
    Image.new("RGB", (9, 9)).save("photo.png")
    np.save("objects.npy", np.array([{}]))
    np.save("pairs.npy", np.ones((9, 2)))
    np.save("good.npy", np.ones(50))
    for name in ("empty.npy", "empty.csv", "empty.png", "notes.doc"):
        (tmp_path / name).touch()
    said = run(
        " ".join(sorted(path.name for path in tmp_path.iterdir())) + " gone.csv --no-figures",
        code=1,
    )
    for text in ("16-bit grey", "not a whole .npy", "ambiguous", "no numbers", "Described 1 of 9"):
        assert text in said
    assert "precision must be" in run("good.npy --precision 0", code=2)
    assert "'constant', 'linear'" in run("good.npy -m plane", code=1)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1.5\n7\nnan\n-3\n", {}),
        ('\ufeffvolts\r\n1.5\r\n7\r\n""\r\n-3\r\n\r\n', {}),
        ("A title\n\nt;volts\n0.0;1.5\n0.1;7\n  \n0.2;NA\n0.3;-3\n;\n", {}),
        (",0\n0,1.5\n1,7\n2,\n3,-3\n", {}),
        ("day\tv\n2020-01-01\t1.5\n2020-01-02\t7\n2020-01-03\n2020-01-04\t-3\n", {}),
        ("v\n1,5\n7\nNaN\n-3\n", {"decimal_comma": True}),
        ("a, b\n5, 1.5\n2, 7\n9,\n1, -3\n", {"column": "b"}),
    ],
)
def test_csv_as_it_is_really_saved(text, options, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    np.testing.assert_equal(read_signal(tmp_path / "a.csv", **options), [1.5, 7, np.nan, -3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n5,1\n2,7\n9,3\n", "--column"),
        ("v\n1,5\n7,2\n", "line 2 has 2 cells.*--decimal-comma"),
        ("t;v\n0;1,5\n1;7\n2;3\n", "line 2 has '1,5'.*--decimal-comma"),
        ("t,v\n0,\n1,\n2,\n", "a clock"),
        ("t,v\n0,1\n1,oops\n2,3\n", "line 3 has 'oops'"),
    ],
)
def test_ambiguous_csv_is_refused(text, message, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_signal(tmp_path / "a.csv")


@pytest.mark.parametrize("cell", ["#DIV/0!", "\u22123.5", "(3.5)", "\uff13\uff0e\uff15"])
def test_a_bad_first_sample_is_not_taken_for_the_header(cell, tmp_path):
    (tmp_path / "a.csv").write_bytes(f"volts\n{cell}\n1\n2\n".encode())
    with pytest.raises(ValueError, match="line 2 has"):
        read_signal(tmp_path / "a.csv")


def test_an_input_is_never_replaced(run, tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("out/a.png", "out/a.png.labels.png"):
        Image.fromarray(np.full((20, 20), 900, np.uint16)).save(name)
    assert "is an input" in run("out/a.png out/a.png.labels.png --overwrite", code=2)
    assert (np.array(Image.open("out/a.png.labels.png")) == 900).all()


def test_an_output_that_cannot_be_written_ends_the_run(run, tmp_path):
    (tmp_path / "out").touch()
    np.save("a.npy", np.ones(50))
    assert "failed" not in run("a.npy", code=2)


def test_a_cloud_too_small_to_pay_for_a_solid_stays_unexplained(run):
    np.save("few.npy", np.random.default_rng(0).normal(size=(12, 3)))
    assert "no models" in run("few.npy")


def test_a_sweep_says_where_the_budget_ran_out(run, tmp_path):
    np.save("a.npy", scenes.l_shape())
    assert "; the budget ran out" in run("a.npy --sweep --budget 1e-9 --no-figures")
    assert not json.loads((tmp_path / "out/a.npy.json").read_text())["sweep"][1]["complete"]
