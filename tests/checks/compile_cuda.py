"""Take the workload through numba-cuda's real compiler and launcher, with only the driver faked.

Nothing executes, which also shows that no launch depends on a result. Prints a JSON report.
"""

import contextlib
import importlib.util
import json
import re
import weakref
from types import SimpleNamespace

import numpy as np
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba.cuda import codegen, dispatcher
from numba.cuda.cudadrv import devices

import mat_gpu as mg
from mat_gpu import batches
from mat_gpu.arrays import NumpyMemory, TorchMemory
from mat_gpu.devices import Worker
from mat_kernels.backends import cuda
from mat_kernels.backends.cpu_team import uses_atomics
from mat_kernels.compiler.stage import named_after
from tests import workload

kernels, launches, stays_on_one_thread = {}, [], {}


def naming(loop, *stages):
    loop = named_after(loop, *stages)
    if loop.__name__.startswith(("sweep", "each", "along")):
        stays_on_one_thread[loop.__name__] = uses_atomics(*stages)
    return loop


def inspect(library):
    """Stands in for loading a kernel: builds its machine code for both architectures."""
    if library not in kernels:
        ptx = library.get_asm_str()
        entry = re.search(r"\.entry \w+\((.*?)\)", ptx, re.S)[1]
        report = {
            "name": library.name,
            "parameters": [int(bits) for bits in re.findall(r"\.param \.[a-z](\d+)", entry)],
            "float64": ".f64" in ptx,
            "division64": bool(re.search(r"\b(div|rem)\.[su]64", ptx)),
            "atomic": bool(re.search(r"\b(atom|red)\.", ptx)),
            "stays_on_one_thread": stays_on_one_thread.get(library.name),
            "inexact": bool(re.search(r"\.approx|\.full|\bfma\.", ptx)),
        }
        for architecture in ("sm_80", "sm_90"):
            options = LinkerOptions(arch=architecture, ptxas_options="-v")
            linker = Linker(ObjectCode.from_ptx(ptx.encode()), options=options)
            linker.link("cubin")
            log = linker.get_info_log()
            report[architecture] = {
                "registers": int(re.search(r"Used (\d+) registers", log)[1]),
                "stack": sum(map(int, re.findall(r"(\d+) bytes (?:stack frame|spill)", log))),
            }
        kernels[library] = report
    return SimpleNamespace(kernel=kernels[library], module=None)


def launch(stream, config, kernel, *args):
    sizes = [64 if isinstance(arg, int) else 8 * len(bytes(arg)) for arg in args]
    assert sizes == kernel["parameters"], kernel["name"]
    assert np.prod(config.block) <= 1024 and max(config.grid[1:]) <= 65535, kernel["name"]
    launches.append(kernel["name"])


class CountingMemory(NumpyMemory):
    held = peak = 0

    def empty(self, shape, dtype):
        array = np.zeros(shape, dtype)
        self.held += array.nbytes
        self.peak = max(self.peak, self.held)
        weakref.finalize(array, self.release, array.nbytes)
        return array

    zeros = empty

    def release(self, size):
        self.held -= size


device = SimpleNamespace(compute_capability=(8, 0), id=0)
memory = CountingMemory()
dispatcher.get_current_device = lambda: device
dispatcher.launch = launch
dispatcher._Kernel.initialize_once = lambda self, module: None
devices.get_context = lambda *args: SimpleNamespace(device=device)
codegen.CUDACodeLibrary.get_cufunc = inspect
cuda.named_after = naming
cuda.activate = lambda index: contextlib.nullcontext(80e9)
batches.choose_worker = lambda home, device: Worker(memory, 0)


def measure(images):
    launches.clear()
    memory.peak = 0
    mg.contour_scores(mg.line_drawing(np.zeros((images, 256, 256, 3), np.uint8)))
    return {"launches": len(launches), "bytes_a_pixel": memory.peak / (images * 256 * 256)}


workload.all_results()
report = {"one": measure(1), "many": measure(256), "kernels": list(kernels.values())}
if importlib.util.find_spec("torch"):  # tensors as working memory must launch the same kernels
    import torch

    memory = TorchMemory("cpu:0")
    workload.all_results(convert=torch.from_numpy)
    assert {k["name"] for k in kernels.values()} == {k["name"] for k in report["kernels"]}
print(json.dumps(report))
