"""From overlapping winners to one label a pixel, and the bits that this really takes."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from mat_gpu.mdl.model import Shape
from mat_gpu.mdl.patch_recovery import fit_to
from mat_gpu.mdl.recovery import Context
from mat_gpu.mdl.selection import Candidate
from mat_gpu.mdl.superquadric import Superquadric
from mat_kernels.mdl import pixels
from mat_kernels.mdl.code import FREE_RATIO, residual_bits

#: An error of one precision weighs as much as it would under the widest free Gaussian.
_ERROR_BITS = FREE_RATIO**2 / (2 * math.log(2))
#: In precisions. Where a patch and a solid coincide the solid wins, since it needs no outline.
_HEAD_START = 0.23
_MARGIN = 0.12
#: An unexplained pixel joins a winner beside it that is within this many precisions.
_STRAY = 2.0


class Shares(NamedTuple):
    winners: list[Candidate]
    labels: np.ndarray
    #: For each winner, on the pixels that it got.
    sizes: np.ndarray
    variances: np.ndarray
    bits: np.ndarray

    def saving(self, raw_bits: float) -> float:
        return float(self.sizes.sum() * raw_bits - self.bits.sum())


def _divide(context: Context, winners: list[Candidate]) -> Shares:
    scene = context.scene
    labels = np.full((2, len(scene.cloud)), pixels.UNEXPLAINED, np.int32)
    np.add(scene.valid, pixels.MISSING, out=labels[0])
    costs, totals = np.empty(labels.shape, np.float32), np.zeros((len(winners), 3))
    solid = np.array([isinstance(winner.model, Superquadric) for winner in winners], bool)
    margin = (_MARGIN * context.precision) ** 2
    head_starts = solid * (_HEAD_START * context.precision) ** 2
    for label, winner in enumerate(winners):
        squares = context.squares(winner.model, winner.region)
        if solid[label]:
            squares -= np.float32(head_starts[label])
        pixels.claim(label, winner.region, squares, margin, labels, costs)
    pixels.settle(labels, costs, scene.width, _ERROR_BITS / context.precision**2, totals)
    sizes, squares, edges = totals.T
    variances = (squares / np.maximum(sizes, 1) + head_starts).clip(0) / context.precision**2
    bits = [
        winner.parameter_bits
        + (
            winner.domain_bits
            if isinstance(winner.model, Superquadric)
            else context.outline_bits(n)
        )
        + residual_bits(size, variance)
        for winner, size, variance, n in zip(winners, sizes, variances, edges, strict=True)
    ]
    return Shares(winners, labels[0], sizes, variances, np.array(bits))


def _strays(context: Context, labels: np.ndarray) -> dict[int, np.ndarray]:
    """The unexplained pixels beside each winner."""
    left, width = np.flatnonzero(labels == pixels.UNEXPLAINED), context.scene.width
    beside = labels[left[:, None] + np.array([-1, 1, -width, width])].max(axis=1)
    left, beside = left[beside >= 0].astype(np.int32), beside[beside >= 0]
    order = np.argsort(beside, kind="stable")
    owners, starts = np.unique(beside[order], return_index=True)
    return dict(zip(owners.tolist(), np.split(left[order], starts[1:]), strict=False))


def share(context: Context, winners: list[Candidate]) -> Shares:
    """Shared pixels go to the nearest winner; patches are refitted to what they got.

    A winner that no longer pays for itself is dropped.
    """
    shares, refitted = _divide(context, winners), False
    while True:
        kept = np.flatnonzero(shares.sizes * context.raw_bits > shares.bits)
        if refitted and len(kept) == len(shares.winners):
            return shares
        winners, strays = [], {} if refitted else _strays(context, shares.labels)
        for label in kept[np.argsort(-shares.sizes[kept], kind="stable")]:
            winner = shares.winners[label]
            if isinstance(winner.model, Shape) and not refitted:
                some = winner.region[:: int(shares.sizes[label]) // 4096 | 1]
                own = some[shares.labels[some] == label]
                model = fit_to(context.scene, type(winner.model), own if len(own) > 8 else some)
                winner = dataclasses.replace(winner, model=model or winner.model)
            if label in strays:
                near = strays[label]
                near = near[
                    context.squares(winner.model, near) <= (_STRAY * context.precision) ** 2
                ]
                near = near[context.domains[type(winner.model)][near]]
                winner = dataclasses.replace(winner, region=np.concatenate([winner.region, near]))
            winners.append(winner)
        shares, refitted = _divide(context, winners), True
