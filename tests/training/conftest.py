import pytest

from tests.datasets import run, stripes

pytest.importorskip("timm")

#: The smallest network that timm has, so that nothing is downloaded.
TINY = ("--model", "test_resnet", "--weights", "random", "--device", "cpu")


@pytest.fixture(scope="session")
def bars(tmp_path_factory):
    """A root with train/ and test/ photos, and beside it a store of each."""
    root = tmp_path_factory.mktemp("bars")
    for seed, (split, count) in enumerate((("train", 25), ("test", 11))):
        stripes(root / "photos" / split, count, seed)
        run(
            "preprocess",
            root / "photos" / split,
            root / split,
            "--size",
            40,
            "--photos",
            "--device",
            "cpu",
        )
    return root
