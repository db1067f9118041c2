import io

import numpy as np
import pytest
from scipy.io import loadmat, savemat

import mat_gpu as mg
from mat_gpu.contours import mat_file, save_contours
from tests.contours.drawings import assert_same_geometry, circle, lines, scene


def cells(*arrays):
    array = np.empty((1, len(arrays)), object)
    for k, item in enumerate(arrays):
        array[0, k] = item
    return array


def vecld(**changes):
    rows = np.array([[9, 5, 2, 5], [2, 5, 2, 1]], np.uint8)
    fields = {
        "originalImage": "C:\\a\\b.jpg",
        "imsize": [12, 10],
        "contours": cells(rows),
    } | changes
    return {name: value for name, value in fields.items() if value is not None}


def read(tmp_path, **variables):
    savemat(tmp_path / "x.mat", variables)
    return mg.read_contours(tmp_path / "x.mat")


def test_every_file_of_the_data_set(shared):
    counts = [len(mg.read_contours(p)) for p in sorted(shared.glob("data/artist_scenes/*/*.mat"))]
    assert counts == [80, 79, 80, 80, 76, 80, 76]


def test_coordinates_count_from_one_and_may_be_unsigned(tmp_path):
    [drawing] = read(tmp_path, vecLD=vecld())
    assert (drawing.name, drawing.shape) == ("b", (10, 12))
    assert drawing.segments.tolist() == [[8, 4, 1, 4], [1, 4, 1, 0]]


def test_other_arrangements(tmp_path):
    gap = np.array([[1.0, 1, 2, 2], [5, 5, 6, 6]])
    odd = vecld(contours=cells(np.empty((0, 0)), gap).T, originalImage=None, imsize=[12, 10, 3])
    bare, blank = vecld(contours=gap[:1]), vecld(contours=np.empty((0, 0)))
    found = read(tmp_path, mine=cells(odd, bare), study={"inner": blank}, other=np.eye(2))
    assert [(d.name, len(d)) for d in found] == [("x_1", 2), ("b", 1), ("b_3", 0)]


def test_names_are_safe_and_distinct(tmp_path):
    names = ["../../up.jpg", "UP.png", "..", "a:b\x1b.png", "x" * 300]
    found = read(tmp_path, vecLD=cells(*(vecld(originalImage=name) for name in names)))
    assert [d.name for d in found] == ["up", "UP_2", "x_3", "b_", "x" * 50]


def test_writing_and_reading_keeps_everything(tmp_path):
    drawings = [scene(0, name="é 漢"), circle(), lines(), lines([(3, 4)], name="dot")]
    save_contours(tmp_path / "x.mat", drawings)
    found = mg.read_contours(tmp_path / "x.mat")
    for before, after in zip(drawings, found, strict=True):
        assert_same_geometry(before, after, 1e-9)
    assert (found[0].name, found[0].photo) == ("é 漢", "é 漢.jpg")


def test_the_toolbox_sees_lines_and_its_edits_count(tmp_path):
    circle().save(tmp_path / "x.mat")
    structs = loadmat(tmp_path / "x.mat")["vecLD"]
    rows = structs[0, 0]["contours"][0, 0]
    assert structs[0, 0]["imsize"].tolist() == [[120, 100]]
    np.testing.assert_allclose(np.hypot(rows[:, 0] - 61, rows[:, 1] - 51), 30)
    rows[:, ::2] *= 0.5
    [edited] = read(tmp_path, vecLD=structs)
    assert not edited.sweeps.any() and np.array_equal(edited.segments, rows - 1)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"weights": np.eye(2)}, "no vecLD struct.*weights"),
        ({"v": vecld(imsize=None)}, "drawing 1 of 1: it has no field imsize"),
        ({"v": vecld(imsize=[1e6, 1e6])}, "over the limit"),
        ({"v": vecld(contours=cells(np.ones((2, 3))))}, r"contour 1 has the size \(2, 3\)"),
        ({"v": vecld(contours=cells("text"))}, "contour 1 does not hold real numbers"),
        ({"v": vecld(contours=cells(np.full((1, 4), np.nan)))}, "NaN"),
        ({"v": vecld(matGpuVersion=2)}, "upgrade"),
    ],
)
def test_malformed_structs(tmp_path, variables, cause):
    with pytest.raises(mg.ImageError, match=cause):
        read(tmp_path, **variables)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM".ljust(400) + b"\x89HDF", "v7.3.*'-v7'"),
        (b"# Created by Octave 7.3.0\n# name: vecLD\n" * 9, "not a binary MATLAB file.*'-v7'"),
        (b"", "not a binary MATLAB file"),
    ],
)
def test_other_formats_name_the_way_out(tmp_path, data, cause):
    (tmp_path / "x.mat").write_bytes(data)
    with pytest.raises(mg.ImageError, match=cause):
        mg.read_contours(tmp_path / "x.mat")


@pytest.mark.parametrize("compressed", [False, True])
def test_damage_anywhere_is_an_error_and_never_a_crash(tmp_path, compressed):
    file, rng, refused = io.BytesIO(), np.random.default_rng(0), 0
    savemat(file, {"vecLD": vecld()}, do_compression=compressed)
    for at in range(128, file.tell()):
        for value in (0, 14, rng.integers(256), None):
            data = bytearray(file.getvalue())
            data[at : None if value is None else at + 1] = [] if value is None else [value]
            (tmp_path / "x.mat").write_bytes(data)
            try:
                mg.read_contours(tmp_path / "x.mat")
            except mg.ImageError:
                refused += 1
            else:
                assert value is not None
    assert refused > file.tell() - 128


def test_a_small_file_cannot_unpack_without_bound(tmp_path, monkeypatch):
    monkeypatch.setattr(mat_file, "MAX_BYTES", 1 << 20)
    savemat(tmp_path / "x.mat", {"zeros": np.zeros(1 << 18)}, do_compression=True)
    with pytest.raises(mg.ImageError, match="over 1 MiB"):
        mg.read_contours(tmp_path / "x.mat")
