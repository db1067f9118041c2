"""A new model type is one small class. This sphere competes with the built-in types.

Writes new_model.png to the current folder.
"""

import dataclasses

import mdl_scenes as scenes
import numpy as np
from matplotlib.figure import Figure

from mat_gpu import mdl


@dataclasses.dataclass(frozen=True)
class Sphere(mdl.Shape):
    name = "sphere"
    parameters = 4
    centre: np.ndarray
    radius: float

    @classmethod
    def fit(cls, points):
        mean = points.mean(axis=0)
        own = points - mean
        squares = (own**2).sum(axis=1)
        offset = np.linalg.lstsq(2 * own, squares - squares.mean())[0]
        return cls(mean + offset, np.sqrt(squares.mean() + offset @ offset))

    def distance(self, points):
        return np.linalg.norm(points - self.centre, axis=1) - self.radius


depth, camera = scenes.table_top(), scenes.TABLE_CAMERA
found = mdl.describe_range(depth, camera, models=["plane", "biquadric", Sphere])
print(found.account())
for sphere in (model for model in found.models if isinstance(model, Sphere)):
    print(f"A ball of radius {sphere.radius:.0f} mm")
figure = Figure((7, 6), layout="constrained")
mdl.plot(found, depth, camera, axes=figure.add_subplot())
figure.savefig("new_model.png", dpi=100)
