import importlib.metadata
import sys

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu.extras import install_line


def test_a_missing_extra_gives_the_install_line(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "cv2", None)
    (tmp_path / "forest.yml").touch()
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[forest\]"'):
        mg.line_drawing(np.eye(9), method="structured_forest", edge_model=tmp_path / "forest.yml")


def test_the_line_names_the_packages_for_those_without_a_checkout(monkeypatch):
    listed = ["numpy>=2", 'timm>=1; extra == "torch"', 'torch; extra == "torch"', 'a; extra == "b"']
    monkeypatch.setattr(importlib.metadata, "requires", lambda name: listed)
    assert install_line("torch").endswith(', or pip install "timm>=1" "torch"')
