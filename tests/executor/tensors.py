"""Torch's CPU tensors in the part of CUDA ones, since its CUDA code needs a real driver."""

import contextlib
from unittest import mock

import torch

from mat_gpu import arrays, devices
from mat_gpu.store import decoding, pipeline
from tests.executor import memory


class TensorMemory(arrays.TorchMemory):
    #: What the current stream's handle is said to be.
    handle = 0

    def __init__(self):
        super().__init__("cpu")
        self.name = "cuda:0"

    def stream(self):
        return self.handle


class CheckedTensorMemory(TensorMemory):
    """Tells the executor where its tensors are."""

    def address(self, array):
        storage = array.untyped_storage()
        if storage.data_ptr() not in memory.allocations:
            memory.register(storage, storage.data_ptr(), storage.nbytes(), gpu=0)
        return super().address(array)


@contextlib.contextmanager
def on_gpu(tensors, decode=lambda contents, device: decoding.decode_jpegs(contents, "cpu")):
    """Every tensor counts as being in this memory, and `decode` stands in for nvJPEG."""
    with contextlib.ExitStack() as patches:
        for module in (arrays, devices, pipeline):
            patches.enter_context(mock.patch.object(module, "torch_memory", lambda name: tensors))
        patches.enter_context(mock.patch.object(torch.cuda, "is_available", lambda: True))
        patches.enter_context(mock.patch.object(pipeline, "decode_jpegs", decode))
        yield
