import gzip
import os
import shutil

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu.store import places365
from mat_gpu.store.labels import classes_agree
from mat_gpu.store.layouts import find_source, find_split
from mat_gpu.store.trees import SourceError
from tests.datasets import encoded, pack, photo, write

#: Sorting "desert_road" and "desert_sand" gets these two the wrong way round.
OFFICIAL = {"airfield": 0, "desert/sand": 116, "desert_road": 118, "zen_garden": 364}
LABELS = list(OFFICIAL.values())
TRAIN = [f"{name[0]}/{name}/00000001.jpg" for name in OFFICIAL]
VAL = [f"Places365_val_{k:08}.jpg" for k in range(1, 5)]
LISTS = {
    "places365_train_standard.txt": "\n".join(
        f"/{p} {k}" for p, k in zip(TRAIN, LABELS, strict=True)
    ),
    "places365_val.txt": "\n".join(f"{p} {k}" for p, k in zip(VAL, LABELS, strict=True)),
    "places365_test.txt": "Places365_test_00000001.jpg",
}


def found(*args, **options):
    """File -> class, after checking that every file can be read."""
    source = find_source(*args, **options)
    assert all(source.read(k) for k in range(len(source)))
    names = [source.labels.classes[t] if t >= 0 else None for t in source.labels.targets]
    return dict(zip(map(source.path, range(len(source))), names, strict=True))


def assert_official(*args, **options):
    source = find_source(*args, **options)
    assert source.labels.classes == places365.CLASSES
    assert sorted(source.labels.targets) == LABELS
    for path, name in found(*args, **options).items():
        spelt = path.replace("-", "_").replace("/", "_")
        assert name.replace("/", "_") in spelt or OFFICIAL[name] == LABELS[VAL.index(path[-26:])]


def places(root, train="data_256", val="val_256"):
    write(root, [f"{train}/{p}" for p in TRAIN] + [f"{val}/{p}" for p in VAL])
    return write(write(root, ["test_256/Places365_test_00000001.jpg"]), LISTS)


@pytest.mark.parametrize("train", ["data_256", "data_256_standard", "data_large_standard"])
def test_places365_as_unpacked(tmp_path, train):
    root = places(tmp_path / "root", train)
    for split, folder in (("train", train), ("val", "val_256")):
        assert_official(root, split)
        assert_official(root / folder)
    assert_official(root, file_list=root / "places365_val.txt")
    assert_official(root / "places365_train_standard.txt")
    assert list(found(root, "test").values()) == [None]
    with pytest.raises(SourceError, match="train, val, test; choose with --split"):
        find_source(root)


def test_places365_still_packed(tmp_path):
    root, downloads = places(tmp_path / "root"), tmp_path / "downloads"
    downloads.mkdir()
    pack(downloads / "filelist_places365-standard.tar", root, *LISTS)
    train = pack(downloads / "train_256_places365standard.tar", root, "data_256")
    val = pack(downloads / "val_256.tar", root, "val_256")
    for args in ((downloads, "train"), (downloads, "val"), (train,), (val,), (val, "val")):
        assert_official(*args)
    with pytest.raises(SourceError, match="--split"):
        find_source(downloads)
    shutil.copytree(root / "data_256", downloads / "data_256_standard")
    assert_official(downloads, "train")
    assert_official(downloads, "val")


@pytest.mark.parametrize("joint", "-_")
@pytest.mark.parametrize("with_lists", [False, True])
def test_places365_easy_format(tmp_path, joint, with_lists):
    folders = [name.replace("/", joint) for name in OFFICIAL]
    train = [f"train/{folder}/00000001.jpg" for folder in folders]
    val = [f"val/{folder}/{name}" for folder, name in zip(folders, VAL, strict=True)]
    root = write(tmp_path / "downloads" / "easy", train + val)
    if with_lists:
        write(root, {"train.txt": "\n".join(train), "val.txt": "\n".join(val)})
    archive = pack(tmp_path / "easy.tar", root.parent, "easy")
    for split in ("train", "val"):
        for args in ((root, split), (root / split,), (root.parent, split), (archive, split)):
            assert_official(*args)


def test_what_places365_lacks_is_named(tmp_path):
    root = places(tmp_path / "root")
    shutil.copytree(root / "data_256", root / "data_large")
    with pytest.raises(SourceError, match=r"data_256 and .*data_large both hold"):
        find_source(root, "train")
    shutil.rmtree(root / "data_256")
    shutil.rmtree(root / "data_large")
    with pytest.raises(SourceError, match=r"tried .*data_256, .*data_256_standard"):
        find_source(root, "train")
    (root / "places365_val.txt").unlink()
    with pytest.raises(SourceError, match=r"places365_val\.txt"):
        find_source(root, "val")


def test_own_classes_that_places365_also_has_keep_their_own_labels(tmp_path):
    root = write(tmp_path / "mine", ["beach/x.jpg", "street/y.jpg"])
    assert find_source(root).labels.classes == ("beach", "street")


def test_the_class_names_are_the_official_ones(shared):
    lines = (shared / "data/places365/categories_places365.txt").read_text().splitlines()
    assert [f"/{n[0]}/{n} {k}" for k, n in enumerate(places365.CLASSES)] == lines


def test_mit67(tmp_path):
    train, test = (
        ["bar/it's a bar.1.jpg", "gym/a_gif.jpg", "mall/b.JPG"],
        ["gym/c.jpg", "mall/d.jpg"],
    )
    root = write(tmp_path / "mit", [f"Images/{p}" for p in [*train, *test, "bar/unlisted.jpg"]])
    write(root, {"TrainImages.txt": "\n".join(train), "TestImages.txt": "\n".join(test)})
    archive = pack(root / "indoorCVPR_09.tar", root, "Images")
    for source in (root, root / "Images", archive):
        assert list(found(source, "train").values()) == ["bar", "gym", "mall"]
        assert find_source(source, "test").labels.targets.tolist() == [1, 2]
    assert find_source(root / "TestImages.txt").labels.targets.tolist() == [1, 2]
    assert len(found(root / "Images")) == len(found(archive)) == 6
    with pytest.raises(SourceError, match="train, test"):
        find_source(root)
    shutil.rmtree(root / "Images")
    assert find_source(root, "test").labels.targets.tolist() == [1, 2]


def test_splits_agree_though_one_lacks_a_class(tmp_path):
    root = write(tmp_path, ["train/a/1.jpg", "train/b/1.jpg", "val/b/2.jpg", "test/unknown/3.jpg"])
    for source in (find_source(root, "val"), find_source(root / "val")):
        assert (source.labels.classes, source.labels.targets.tolist()) == (("a", "b"), [1])


def test_a_class_may_be_called_train(tmp_path):
    root = write(tmp_path, ["bus/1.jpg", "train/2.jpg"])
    assert found(root) == {"bus/1.jpg": "bus", "train/2.jpg": "train"}


def test_strays_are_not_images_and_images_need_no_suffix(tmp_path):
    root = write(tmp_path / "set", ["a/1.jpg", "a/deeper/2", "b/3.JPEG", "a/._1.jpg", ".git/4.jpg"])
    write(root, {".DS_Store": b"\0", "a/Thumbs.db": b"\0", "__MACOSX/a/1.jpg": b"", "README": "x"})
    expected = {"a/1.jpg": "a", "a/deeper/2": "a", "b/3.JPEG": "b"}
    assert found(pack(tmp_path / "set.tar", root, ".")) == expected
    (root / "b" / "loop").symlink_to(root)
    pack(root / "backup.tar", root, "a")
    assert found(root) == expected
    assert found(root / "b") == {"3.JPEG": None}
    with pytest.raises(SourceError, match=r"cover\.jpg lies beside class folders"):
        find_source(write(root, ["cover.jpg"]))


@pytest.mark.parametrize(
    "text",
    [
        "a/my photo 1.jpg 0\nb/é.jpg 1\n",
        "\ufeffa/my photo 1.jpg 0\r\n\r\nb/é.jpg 1",
        "/a/my photo 1.jpg\t0 \r/b/é.jpg  1\r  \r",
        "a\\my photo 1.jpg\n.\\b\\é.jpg\n",
        '"a/my photo 1.jpg",0\n"b/é.jpg",1\n',
        "a/my photo 1.jpg,0.0,\n,,\nb/é.jpg,1.0,\n",
        "set/a/my photo 1.jpg\nset/b/é.jpg",
        "{root}/a/my photo 1.jpg\n{root}/b/é.jpg",
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    root = write(tmp_path / "set", ["a/my photo 1.jpg", "b/é.jpg", "b/other.jpg"])
    write(tmp_path, {"list.txt": text.format(root=root)})
    classes = found(root, file_list=tmp_path / "list.txt")
    assert [(p.rpartition("/")[2], c) for p, c in classes.items()] == [
        ("my photo 1.jpg", "a"),
        ("é.jpg", "b"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"path,label\na/1.jpg,0", "line 1 .* does not"),
        ("a/1.jpg".encode("utf-16"), "UTF-8"),
        (b"\n\n", "lists no files"),
        (b"a/1.jpg 99999999999", "number the classes from 0"),
        (b"elsewhere/1.jpg", r"no file of .* was found; tried"),
    ],
)
def test_a_bad_list_names_its_fault(tmp_path, content, cause):
    write(write(tmp_path, ["a/1.jpg"]), {"list.txt": content})
    with pytest.raises(SourceError, match=cause):
        find_source(tmp_path / "list.txt")


def test_archives(tmp_path):
    root = write(tmp_path / "set", ["a/" + "long" * 40 + ".jpg", "b/2.jpg"])
    os.link(root / "b/2.jpg", root / "b/3.jpg")
    (root / "b/4.jpg").symlink_to("2.jpg")
    (parts := tmp_path / "parts").mkdir()
    pack(parts / "1.tar", root, "a")
    whole = pack(parts / "2.tar", root, "b").read_bytes()
    source = find_source(parts)
    assert [source.read(k) for k in range(4)] == [
        (root / source.path(k)).read_bytes() for k in range(4)
    ]
    for size in (1536, 3500):  # at a header, and inside a file
        with pytest.raises(SourceError, match="cut short"):
            find_source(write(tmp_path, {"cut.tar": whole[:size]}) / "cut.tar")
    with pytest.raises(SourceError, match="decompress"):
        find_source(write(tmp_path, {"b.tar.gz": gzip.compress(whole)}) / "b.tar.gz")
    with pytest.raises(SourceError, match="another archive"):
        find_source(write(parts, {"3.tar": whole}))


def test_vector_drawings(tmp_path):
    from mat_gpu.contours.saving import save_contours

    lines = [mg.Contours.from_polylines([[(k, 2), (20, 25)]], (30, 30), f"d{k}") for k in range(4)]
    save_contours(tmp_path / "beaches_vecLD.mat", lines[:2])
    save_contours(tmp_path / "cities_vecLD.mat", lines[2:])
    write(tmp_path, {"photos/a.png": encoded(photo(0), "png")})
    lines[0].save(tmp_path / "photos" / "b.svg")
    assert list(found(tmp_path).values()) == ["beaches"] * 2 + ["cities"] * 2 + ["photos"] * 2
    source, settings = find_source(tmp_path), mg.Settings(size=60)
    for index, drawing in ((3, lines[3]), (5, lines[0])):
        ink = source.decode(index, source.read(index), settings, drawings=False)
        assert np.array_equal(ink, drawing.ink(settings))


@pytest.mark.parametrize(
    ("files", "classes"),
    [
        (["a/abbey/1.jpg", "b/bar/indoor/1.jpg"], ("abbey", "bar/indoor")),
        (["Images/x/1.jpg", "Images/y/1.jpg"], ("x", "y")),
        (["cat/images/1.jpg", "dog/images/1.jpg"], ("cat", "dog")),
        (["cat/tom/1.jpg", "dog/rex/1.jpg"], ("cat", "dog")),
    ],
)
def test_classes_at_other_depths(tmp_path, files, classes):
    root = write(write(tmp_path / "set", files), {"Annotations/x/1.xml": "<a/>"})
    write(root, {"list.txt": "\n".join(files), "out/experiment.json": "", "out/results.png": ""})
    assert (
        find_source(root).labels.classes == find_source(root / "list.txt").labels.classes == classes
    )


def test_splits_are_not_taken_for_classes(tmp_path):
    files = [f"{split}/{name}/1.jpg" for split in ("train", "eval") for name in "xy"]
    root = write(write(tmp_path / "one", files), {"all.txt": "\n".join(files)})
    assert find_source(root, "val").labels.classes == ("x", "y")
    assert find_source(root / "all.txt").labels.targets.tolist() == [0, 1, 0, 1]
    with pytest.raises(SourceError, match="may be splits"):
        find_source(write(tmp_path / "two", [f"seg_{path}" for path in files]))


def test_archives_of_classes_and_of_splits(tmp_path):
    root = write(tmp_path / "set", ["a/1.jpg", "b/2.jpg"])
    (splits := tmp_path / "splits").mkdir()
    pack(splits / "train.tar", root, "a", "b")
    pack(splits / "test.tar", root, "b")
    assert list(found(splits, "train")) == ["a/1.jpg", "b/2.jpg"]
    for name in "ab":
        pack(root / f"{name}.tar", root, name)
    shutil.rmtree(root / "b")
    assert found(root) == {"a/1.jpg": "a", "b/2.jpg": "b"}
    assert "without b.tar" in find_source(write(root, ["mine/3.jpg"])).summary()


def test_a_wanted_split_is_found_by_lists_beside_the_images(tmp_path):
    root = write(tmp_path / "mit", ["Images/a/1.jpg", "Images/b/2.jpg", "Images/b/3.jpg"])
    write(root, {"TrainImages.txt": "a/1.jpg\nb/2.jpg", "TestImages.txt": "b/3.jpg"})
    assert len(find_split(root / "Images", ["train"])) == 2
    assert find_split(root / "Images", ["val", "test"]).path(0) == "b/3.jpg"
    assert find_split(write(root / "unrelated", ["c/4.jpg", "d/5.jpg"]), ["train"]) is None


def test_numbered_classes_fit_named_ones():
    names = ("coast", "forest", "street")
    assert classes_agree(names, ("coast", "1", "street")) and classes_agree(names, ("0", "1"))
    for other in (names[:2], names[::-1], ("0", "1", "2", "3")):
        assert not classes_agree(names, other)
