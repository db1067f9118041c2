"""Every command from start to finish, on one thread, against the library calls that it needs.

`preprocess` is in test_store.py, and `measure` in test_contours.py.
"""

import itertools
import shutil

import numpy as np
import pytest
from PIL import Image

import mat_gpu as mg
from tests.mdl import scenes

#: Each floor is a program with the input's files in `files`.
START = """
import pathlib, sys, numpy as np, mat_gpu as mg
mg.set_threads(1)
files = sorted(path for path in pathlib.Path(sys.argv[1]).rglob("*") if path.is_file())
"""
VECTORS = "for drawing in mg.read_contours(files[0]): "
INTRINSICS = ",".join(map(str, scenes.KINECT))
#: The arguments after the input, and the floor.
COMMANDS = {
    "score photos": ((), "for f in files: mg.contour_scores(mg.line_drawing(mg.read_image(f)))"),
    "score drawings": ((), "for f in files: mg.contour_scores(mg.read_drawing(f))"),
    "trace drawings": ((), "for f in files: mg.trace(mg.read_drawing(f))"),
    "split vectors": (("--by", "mirror"), VECTORS + "mg.contours.split(drawing, 'mirror')"),
    "figure vectors": (
        ("--show", "mirror"),
        VECTORS + "mg.contours.plot_contours(drawing, 'mirror').canvas.draw()",
    ),
    "describe depths": (
        ("--intrinsics", *scenes.KINECT),
        "from mat_gpu import mdl; from PIL import Image\n"
        f"for f in files: mdl.describe_range(np.array(Image.open(f)), ({INTRINSICS}))",
    ),
}


@pytest.fixture(scope="module")
def sources(shared, tmp_path_factory):
    """For each kind of input: its folder, and the number of images."""
    root, data = tmp_path_factory.mktemp("sources"), shared / "data"
    for kind, pattern in ("photos", "scenes8/test/*/*"), ("drawings", "artist_scenes/png/*/*"):
        for file in sorted(data.glob(pattern))[::2]:
            (root / kind / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, root / kind / file.parent.name)
    for kind in ("vectors", "depths"):
        (root / kind).mkdir()
    drawings = mg.read_contours(min(data.glob("artist_scenes/vecLD/*.mat")))[:40]
    mg.contours.save_contours(root / "vectors/some.mat", drawings)
    for name in ("test46", "test54"):
        depth = scenes.real_scene(shared, name)[0]
        Image.fromarray(depth.astype(np.uint16)).save(root / f"depths/{name}.png")
    counts = {kind.name: sum(p.is_file() for p in kind.rglob("*")) for kind in root.iterdir()}
    return {kind: (root / kind, n) for kind, n in (counts | {"vectors": len(drawings)}).items()}


@pytest.fixture
def command(python, tmp_path):
    """Runs mat-gpu. `...` stands for an output that does not exist yet."""
    names = itertools.count()

    def run(*args):
        args = [tmp_path / str(next(names)) if arg is ... else arg for arg in args]
        python("-m", "mat_gpu", *args, cwd=tmp_path, NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1")

    return run


@pytest.mark.parametrize("contender", ["ours", "floor: the library, writing nothing"])
@pytest.mark.parametrize("case", COMMANDS)
def test_on_files(clock, python, command, sources, case, contender):
    (name, kind), (options, floor) = case.split(), COMMANDS[case]
    folder, count = sources[kind]

    def work():
        if contender == "ours":
            command(
                name, *(folder.iterdir() if name == "describe" else [folder]), "-o", ..., *options
            )
        else:
            python("-c", START + floor, folder)

    clock(f"mat-gpu {case}", contender, work, count, rounds=1)


@pytest.mark.parametrize("name", ["inspect", "train", "evaluate", "predict", "experiment splits"])
def test_on_a_store(clock, command, sources, tmp_path_factory, name):
    """With a small network, so that our own part shows."""
    pytest.importorskip("timm")
    photos, count = sources["photos"]
    store, run = (tmp_path_factory.getbasetemp() / folder for folder in ("store", "run"))
    network = ("--model", "resnet18", "--weights", "random")
    training = (store, "--val", store, *network, "--epochs", 1, "--batch-size", 32, "--workers", 0)
    if not store.exists():
        command("preprocess", photos, store)
        command("train", *training, "-o", run)
    args = {
        "inspect": (store,),
        "train": (*training, "-o", ...),
        "evaluate": (run, store),
        "predict": (run, photos),
        "experiment splits": (store, *network, "--measures", "mirror", "-o", ...),
    }[name]
    clock(f"mat-gpu {name}", "ours", lambda: command(*name.split(), *args), count, rounds=1)


@pytest.mark.parametrize("contender", ["ours", "floor: importing Numba"])
@pytest.mark.parametrize("case", ["mat-gpu --help", "mat-gpu doctor", "photo to scores"])
def test_a_new_process(clock, python, case, contender):
    code = "import mat_gpu as mg, numpy as np; mg.contour_scores(mg.line_drawing(np.eye(256)))"
    args = ("-c", code) if case == "photo to scores" else ("-m", "mat_gpu", case.split()[1])
    if contender != "ours":
        args = ("-c", "import numba" + "; numba.njit(lambda: 0)()" * ("help" not in case))
    clock(f"new process, {case}", contender, lambda: python(*args), unit="run", rounds=3)


def test_compiling_from_cold(clock, python, tmp_path):
    def work():
        shutil.rmtree(tmp_path)
        args = ("score", "--sample", "-o", tmp_path)
        python("-m", "mat_gpu", *args, NUMBA_CACHE_DIR=str(tmp_path / "cache"))

    clock("mat-gpu score --sample, compiling from cold", "ours", work, unit="run", rounds=1)
