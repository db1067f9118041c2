"""The code and the commands in the manual run, and its links and API reference are current."""

import doctest
import glob
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import skimage.data
import typer
from PIL import Image

import mat_gpu as mg
from mat_gpu.cli import app
from tests.conftest import ROOT
from tests.contours.drawings import scene
from tests.datasets import class_folders, run

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
NEED_TORCH = ("docs/pytorch.md", "docs/training.md", "docs/line-drawings.md", "docs/gpu.md")
#: These need a GPU, a large data set or hours.
ONLY_PARSED = re.compile(r"^(train|evaluate|predict|experiment|benchmark) |cuda|places365")
API = runpy.run_path(ROOT / "scripts/api_reference.py")


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", "")
    in_tables = re.findall(r"\| `mat-gpu (.*?)` \|$", (ROOT / page).read_text("utf-8"), re.M)
    return re.findall(r"(?:^mat-gpu|-m mat_gpu) (.*)", lines, re.M) + in_tables * (page == PAGES[0])


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The files that the manual's examples name."""
    root = tmp_path_factory.mktemp("samples")
    class_folders(root / "photos", 6)
    for name in ("street.jpg", "photos/a/city_00115.jpg"):
        Image.fromarray(skimage.data.coffee()[:150, :200]).save(root / name)
    drawings = [scene(0, name="city_00115"), scene(1, name="beach_00001")]
    for folder in ("sketches", "scenes", "frames"):
        (root / folder).mkdir()
    for name in ("scenes.mat", "scenes/scenes.mat"):
        mg.contours.save_contours(root / name, drawings)
    for name in ("drawing.svg", "sketches/a.png", "extra.png"):
        drawings[0].save(root / name)
    floor = np.linspace(2000, 1000, 60)[:, None] * np.ones(80)
    for name in ("depth.png", "frames/1.png", "frames/2.png"):
        Image.fromarray(floor.astype(np.uint16)).save(root / name)
    return root


@pytest.fixture
def workspace(samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")


def surroundings(page):
    """What a page's fragments take for granted."""
    if page in ("docs/store.md", "docs/pytorch.md", "docs/training.md"):
        run("preprocess", "photos", "store", "--photos", "--device", "cpu")
    if page not in NEED_TORCH:
        return {}
    torch, torchvision = map(pytest.importorskip, ("torch", "torchvision"))
    if page == "docs/training.md":
        tiny = ("--model", "test_resnet", "--weights", "random", "--device", "cpu")
        run("train", "store", "--val", "store", "-o", "run", "--epochs", 1, *tiny)
    photos = torch.from_numpy(skimage.data.astronaut()[::4, ::4]).permute(2, 0, 1)[None]
    names = {"mg": mg, "photos": photos, "batch": photos, "my_network": torch.nn.Conv2d(3, 1, 1)}
    return names | {
        "datasets": torchvision.datasets,
        "transforms": torchvision.transforms,
        "normalize": torchvision.transforms.Normalize([0.5] * 3, [0.2] * 3),
    }


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.gpu] * (page == "docs/gpu.md"))
        for page in PAGES
        if blocks(page, "python")
    ],
)
def test_a_pages_code_runs(workspace, page):
    names = surroundings(page) | {"__name__": "__main__"}
    files = set(Path().iterdir())
    for code in blocks(page, "python"):
        folder = "photos" if "ImageFolder" in code else "store"
        names |= {"traindir": folder, "valdir": folder}
        exec(code, names)
        if "train_dataset" in code:
            shapes = [names[name][0][0].shape for name in ("train_dataset", "val_dataset")]
            assert shapes == [(3, 224, 224)] * 2
    if page in ("README.md", "docs/library.md"):
        assert names["scores"].scored.any()
    elif page == "docs/mdl.md":
        assert names["scene"].counts() == {"plane": 1, "superquadric": 1}
    elif page in ("docs/contours.md", "docs/stimuli.md", "docs/tables-and-figures.md"):
        assert set(Path().iterdir()) - files


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_a_pages_commands_run(workspace, page, python):
    if any("mdl_scenes.py" in block for block in blocks(page, "sh")):
        python(ROOT / "examples/mdl_scenes.py", cwd=Path.cwd())
    for line in commands(page):
        words = shlex.split(line, comments=True)
        words = [name for word in words for name in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        if ONLY_PARSED.search(line):
            command = typer.main.get_command(app)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            command.make_context("mat-gpu", words)
        else:
            run(*words)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page, anchor)


@pytest.mark.parametrize("module", API["MODULES"])
def test_the_api_reference_is_current(module):
    pytest.importorskip(module)
    written = (ROOT / f"docs/api/{module}.md").read_text("utf-8")
    assert written == API["page"](module), "run python scripts/api_reference.py"


def test_the_transforms_docstring_examples():
    assert doctest.testmod(pytest.importorskip("mat_gpu.transforms")) == (0, 2)


def test_docstring_examples():
    modules = {getattr(getattr(mg, name), "__module__", "mat_gpu") for name in mg.__all__}
    results = [doctest.testmod(sys.modules[module]) for module in modules]
    assert sum(r.attempted for r in results) > 0 and not any(r.failed for r in results)
