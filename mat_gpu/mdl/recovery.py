"""What the recovery of every model type in a range image starts from."""

import dataclasses
import math
from typing import Any

import numpy as np

from mat_gpu.mdl.description import Description
from mat_gpu.mdl.patches import ConstantPatch, Patch
from mat_gpu.mdl.scene import Scene, scattered
from mat_gpu.mdl.superquadric import Superquadric
from mat_gpu.mdl.task import Deadline, Search
from mat_kernels.mdl import patch
from mat_kernels.mdl.code import PARAMETER_BITS
from mat_kernels.mdl.pixels import EDGE_BITS

#: A cell seen more nearly edge-on than this cosine may be a jump in depth.
_GRAZING = 0.12
#: It is a steep surface after all if it fits better than a jump can, in pixels' widths.
_EDGE_ON, _JUMP_RMS = 0.02, 0.3
_SIDES = (4, 24)


class Cells:
    """Squares that tile the image, each with a plane, for one tolerance."""

    def __init__(self, scene: Scene, tolerance: float, pitch: float) -> None:
        height, width = scene.shape
        # Wide enough that a cell's normal is sure although its points may be a tolerance off.
        side = min(math.ceil(1.3 * tolerance / pitch), _SIDES[1], min(scene.shape) // 12)
        self.tolerance, self.side = tolerance, max(side, _SIDES[0])
        rows, columns = np.arange(1, height - 1, self.side), np.arange(1, width - 1, self.side)
        self.shape = len(rows), len(columns)
        # The last cells overlap their neighbours rather than leave the image.
        rows = np.minimum(rows, max(height - 1 - self.side, 1))
        columns = np.minimum(columns, max(width - 1 - self.side, 1))
        self.corners = (rows[:, None] * width + columns).ravel()
        down, across = (
            ((np.arange(size, dtype=np.int32) - 1) // self.side).clip(0, count - 1)
            for size, count in zip(scene.shape, self.shape, strict=True)
        )
        self.of_pixel = (down[:, None] * np.int32(self.shape[1]) + across).ravel()
        window = scene.window(self.side, 1 + self.side // 9)
        self.table = scene.fit_windows(self.corners, window, patch.PLANE)
        self.centres, self.rms = self.table[:, :3], self.table[:, patch.WINDOW_RMS]
        normals = self.table[:, patch.WINDOW_NORMAL : patch.WINDOW_RMS]
        cosines = np.einsum("ij,ij->i", normals, scene.directions(self.centres))
        #: Toward the sensor.
        self.normals = normals * -np.sign(cosines)[:, None]
        self.seen = np.abs(cosines) > _GRAZING
        steep = (np.abs(cosines) > _EDGE_ON) & (self.rms < _JUMP_RMS * pitch)
        self.flat = (self.seen | steep) & (self.rms <= tolerance / 2)
        normals *= self.flat[:, None]

    def seeds(self, allowed: np.ndarray) -> np.ndarray:
        """The corners of the flat cells that touch a domain, the fullest and flattest first."""
        cells = np.flatnonzero(self.flat)
        inside = allowed[self.corners[cells]] | (self.table[cells, patch.WINDOW_SHARE] < 1)
        cells = cells[inside]
        merit = self.rms[cells] / self.tolerance - self.table[cells, patch.WINDOW_SHARE]
        return self.corners[cells[np.argsort((merit * 1000).astype(np.int16), kind="stable")]]


def outline(region: np.ndarray, scene: Scene) -> int:
    """The number of pixel edges around a region."""
    mask = np.zeros(len(scene.cloud), bool)
    mask[region] = True
    return 2 * sum(len(region) - int(mask[region - step].sum()) for step in (1, scene.width))


@dataclasses.dataclass(frozen=True, eq=False)
class Context:
    scene: Scene
    precision: float
    #: For a reading that no model explains.
    raw_bits: float
    #: The width of a pixel; for a camera, at a distance of 1.
    pitch: float
    deadline: Deadline
    previous: Description | None
    #: For each model type, the pixels that some search allows it.
    domains: dict[type, np.ndarray]

    def parameter_bits(self, model: Any) -> float:
        if isinstance(model, Superquadric):
            return model.bits
        return (
            self.raw_bits if isinstance(model, ConstantPatch) else PARAMETER_BITS * model.parameters
        )

    def outline_bits(self, edges: float) -> float:
        return math.log2(math.prod(side - 2 for side in self.scene.shape)) + EDGE_BITS * edges

    def squares(self, model: Any, pixels: np.ndarray) -> np.ndarray:
        """Weighted, squared distances."""
        if isinstance(model, Patch):
            return model.squares(self.scene.cloud, pixels)
        rows = self.scene.cloud.take(pixels, axis=0)
        squares = (model.distance(rows[:, :3]) * rows[:, 3]) ** 2
        return np.nan_to_num(squares, nan=1e38).clip(max=1e38).astype(np.float32)

    def admits(self, search: Search, region: np.ndarray) -> bool:
        """Whether a patch's longest side is within the limits."""
        if not search.limited:
            return True
        points = self.scene.points(region[scattered(len(region), 4000)])
        points = points - points.mean(axis=0)
        return search.admits(np.ptp(points @ np.linalg.eigh(points.T @ points)[1], axis=0).max())

    def earlier(self, kind: type, allowed: np.ndarray, tolerance: float) -> list[np.ndarray]:
        """For each model of a type in the previous frame, its pixels that it still fits."""
        if self.previous is None:
            return []
        labels = np.pad(self.previous.labels, 1, constant_values=-1).ravel()
        pixels = np.flatnonzero((labels >= 0) & allowed)
        pixels = pixels[np.argsort(labels[pixels], kind="stable")]
        bounds = np.searchsorted(labels[pixels], np.arange(1, len(self.previous.models)))
        regions = []
        for model, own in zip(self.previous.models, np.split(pixels, bounds), strict=False):
            if isinstance(model, kind) and len(own):
                kept = own[self.squares(model, own) <= tolerance**2]
                if len(kept) >= max(len(own) / 4, _SIDES[0] ** 2):
                    regions.append(kept)
        return regions
