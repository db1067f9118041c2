"""The package's peers by name, and a few more. A row whose peer is not installed is skipped."""

import functools

import pytest

from mat_gpu.benchmark.peers import PEERS

_BY_NAME = {peer.name: peer for peer in PEERS}


def names(stage):
    return [peer.name for peer in PEERS if peer.stage == stage]


@functools.cache
def function(name):
    pytest.importorskip(_BY_NAME[name].module)
    return _BY_NAME[name].function()


def prepared(name, image):
    """What the peer takes, of what ours takes."""
    return _BY_NAME[name].prepare(image)


def call(name, image):
    """The peer with its preparation, for rows in which that is small beside the rest."""
    return function(name)(prepared(name, image))


def laplacian_of_distance(ink):
    """The usual stand-in for the flux."""
    cv2 = pytest.importorskip("cv2")
    return cv2.Laplacian(call("OpenCV", ink), cv2.CV_32F)
