"""Run the vector code with an unreadable page against each array, so that an overshoot is a crash.

guard_pages before|after RESULTS.npz    the workload and more; it prints how many images it ran
guard_pages before|after                a stage that reads one byte too many
"""

import ctypes
import mmap
import sys

import numpy as np

import mat_gpu as mg
from mat_gpu import batches
from mat_kernels.backends.cpu import CpuBackend
from mat_kernels.compiler.stage import stage
from mat_kernels.program import lay_out
from tests import workload

SIDE = sys.argv[1]
libc = ctypes.CDLL(None)


def guarded(nbytes):
    usable = -(-nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    block = np.frombuffer(mmap.mmap(-1, usable + 2 * mmap.PAGESIZE), np.uint8)
    for guard in (0, mmap.PAGESIZE + usable):
        assert libc.mprotect(ctypes.c_void_p(block.ctypes.data + guard), mmap.PAGESIZE, 0) == 0
    start = mmap.PAGESIZE + (usable - nbytes if SIDE == "after" else 0)
    block[start : start + nbytes] = 0x7F  # as an index, this is far out of range
    return block[start : start + nbytes]


class GuardedBackend:
    """Every working buffer becomes an external one, and so gets an array of its own."""

    runs = 0

    def __init__(self, program, external):
        self.external = external
        self.backend = CpuBackend(
            program, [*external, *lay_out(program.launches, external).offsets]
        )

    def run(self, arrays, images, threads):
        for image in range(images):
            GuardedBackend.runs += 1
            own = [array.reshape(images, -1)[image].view(np.uint8) for array in arrays]
            copies = [guarded(buffer.nbytes) for buffer in self.backend.external]
            for copy, values in zip(copies, own, strict=False):
                copy[:] = values
            self.backend.run(copies, 1)
            for copy, values in zip(copies, own, strict=False):
                if values.flags.writeable:
                    values[:] = copy


@stage
def read_beside(y, x, grid, ink, step, out):
    out[x] = ink[x + step]


def overshoot(program, ink):
    program.for_each_pixel(
        read_beside, ink, 1 if SIDE == "after" else -1, out := program.image(bool)
    )
    return out


batches.CpuBackend = GuardedBackend
if len(sys.argv) == 2:
    batches.run_on_maps(overshoot, [np.ones((1, 5), bool)], "cpu")
    sys.exit()
np.savez(sys.argv[2], **workload.all_results())
random = np.random.default_rng(0)
for height in (1, 2, 3, 19):
    for width in (1, 2, 11, 12, 13, 16, 26, 27, 28, 31, 32, 33, 58, 63, 64, 65):
        for density in (0.03, 0.2, 0.6, 1):
            workload.ink_results(random.random((height, width)) < density)
        photo = random.integers(0, 256, (height, width, 3), np.uint8)
        mg.line_drawing(photo, min_pixels=1)
        mg.line_drawing(photo, size=width, aspect="stretch")
        mg.logical_linear(photo)
checkered = np.indices((150, 150)).sum(axis=0) % 2 == 0  # the most rays that a tile can have
diamonds = np.tile([[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]], (9, 9)) == 1
for ink in (checkered, diamonds, workload.small_ink()):
    mg.contour_scores(ink, window=1000)
    mg.MedialAxis(ink, ink, ink, ink).branches()
print(GuardedBackend.runs)
