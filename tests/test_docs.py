"""The examples in the manual and the docstrings run. Blocks marked `py` are only fragments."""

import doctest
import re
import sys

import matplotlib
import pytest

import mat_gpu as mg
from tests.conftest import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)), names)
    assert names["scores"].scored.any()


def test_the_pytorch_pages_examples_run():
    transforms = pytest.importorskip("mat_gpu.transforms")
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pytorch.md").read_text(), re.S)
    exec(code, {})
    assert doctest.testmod(transforms) == (0, 2)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            text = (page.parent / file if file else page).read_text().lower()
            titles = [re.sub(r"[^\w -]", "", t) for t in re.findall(r"^#+ (.*)", text, re.M)]
            assert not anchor or anchor in [t.replace(" ", "-") for t in titles], (page, anchor)


def test_docstring_examples():
    modules = {getattr(getattr(mg, name), "__module__", "mat_gpu") for name in mg.__all__}
    results = [doctest.testmod(sys.modules[module]) for module in modules]
    assert sum(r.attempted for r in results) > 0 and not any(r.failed for r in results)
