"""The same work through NumPy, torch and the command line, on one thread."""

import numpy as np
import pytest

import mat_gpu as mg


@pytest.mark.parametrize("interface", ["NumPy", "torch"])
def test_photos_to_channels(clock, shared, interface):
    photos = np.stack([*map(mg.read_image, sorted(shared.glob("data/scenes8/test/*/*.jpg"))[::13])])
    if interface == "torch":
        photos = pytest.importorskip("torch").from_numpy(photos).permute(0, 3, 1, 2).contiguous()

    def work():
        return mg.contour_scores(mg.line_drawing(photos)).channels()

    clock(f"photos to channels, 256x256, {interface}", "ours", work, len(photos))


@pytest.mark.parametrize("folder", ["scenes8/test", "artist_scenes/png"])
def test_command_line(clock, shared, python, tmp_path, folder):
    source = shared / "data" / folder
    command = ("-m", "mat_gpu", "score", source, "-o", tmp_path, "--threads", "1")
    count = len(list(source.glob("*/*")))
    clock(f"mat-gpu score {folder}", "ours", lambda: python(*command), count, rounds=1)


def test_first_result_of_a_new_process(clock, python):
    code = "import mat_gpu as mg, numpy as np; mg.contour_scores(mg.line_drawing(np.eye(256)))"
    clock("new process, photo to scores", "ours", lambda: python("-c", code), unit="run", rounds=3)
