"""Generated data with known answers. Shapes are ray-traced exactly, by code of their own."""

import numpy as np
from scipy.spatial.transform import Rotation

from mat_gpu import mdl


def _slab(origin, direction, half):
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = (np.array([-half, half])[:, None, None] - origin) / direction
    return ends.min(axis=0), ends.max(axis=0)


def _round(origin, direction, radius):
    a = (direction**2).sum(axis=-1) + 1e-12
    b, c = (origin * direction).sum(axis=-1), (origin**2).sum(axis=-1) - radius**2
    with np.errstate(invalid="ignore"):
        root = np.sqrt(b * b - a * c)
    return (-b - root) / a, (-b + root) / a


def trace(solid, origin, direction):
    """Where rays first meet a box, a cylinder or a sphere; infinite if they miss."""
    o, d = (origin - solid.centre) @ solid.rotation, direction @ solid.rotation
    along, around = solid.exponents > 0.5
    if along:
        spans = [_round(o, d, solid.half_axes[0])]
    else:
        spans = [_slab(o[..., k], d[..., k], solid.half_axes[k]) for k in range(3)]
        if around:
            spans[:2] = [_round(o[..., :2], d[..., :2], solid.half_axes[0])]
    enter, leave = np.max([s[0] for s in spans], axis=0), np.min([s[1] for s in spans], axis=0)
    return np.where(enter < leave, enter, np.inf)


def box(half_axes, centre):
    return mdl.Superquadric(half_axes, (0.01, 0.01), centre)


def cylinder(radius, length, centre):
    return mdl.Superquadric((radius, radius, length / 2), (0.01, 1), centre)


def moved(solids, rotation, shift):
    return [
        mdl.Superquadric(
            s.half_axes, s.exponents, rotation @ s.centre + shift, rotation @ s.rotation
        )
        for s in solids
    ]


def turn(axes, *degrees):
    return Rotation.from_euler(axes, degrees if len(axes) > 1 else degrees[0], True).as_matrix()


def heights(solids, shape, noise=0.2, seed=0):
    """The view from above, with NaN for the background."""
    rows, columns = np.indices(shape)
    origin = np.stack([columns, rows, np.full(shape, 1000)], axis=-1)
    down = np.broadcast_to([0, 0, -1.0], origin.shape)
    z = 1000 - np.min([trace(solid, origin, down) for solid in solids], axis=0)
    return np.where(np.isfinite(z), z + np.random.default_rng(seed).normal(0, noise, shape), np.nan)


def depths(solids, shape, intrinsics, noise=0.2, seed=0):
    """The view of a pinhole camera, with 0 for the background."""
    (fx, fy, cx, cy), (rows, columns) = intrinsics, np.indices(shape)
    rays = np.stack([(columns - cx) / fx, (rows - cy) / fy, np.ones(shape)], axis=-1)
    z = np.min([trace(solid, 0 * rays, rays) for solid in solids], axis=0)
    return np.where(np.isfinite(z), z + np.random.default_rng(seed).normal(0, noise, shape), 0)


#: Two arms that share the corner, and then each arm without it.
L_SHAPE = [
    box((45, 12, 15), (0, -23, 0)),
    box((12, 35, 15), (-33, 0, 0)),
    box((33, 12, 15), (12, -23, 0)),
    box((12, 23, 15), (-33, 12, 0)),
]
#: The cylinder runs to where it enters the sphere.
SPHERE_ON_CYLINDER = [
    mdl.Superquadric((20, 20, 20), centre=(0, 0, 30)),
    cylinder(12, 64, (0, 0, -18)),
]
VIEW, CAMERA = (144, 144), (300, 300, 71.5, 71.5)


def two_parts_iou(solids, seed, camera):
    """The worse part's volume IoU in a random view; 0 unless exactly two solids are selected.

    Either arm of the L may hold its corner, or both.
    """
    rotation = Rotation.random(random_state=seed).as_matrix()
    truth = moved(solids, rotation, (0, 0, 300) if camera else (72, 72, 100))
    if camera:
        found = mdl.describe_range(depths(truth, VIEW, CAMERA, seed=seed), CAMERA)
    else:
        found = mdl.describe_range(heights(truth, VIEW, seed=seed))
    parts = [model for model in found.models if model.name == "superquadric"]
    if len(parts) != 2:
        return 0.0
    table = np.array([[part.iou(true, 24) for true in truth] for part in parts])
    pairs = [(0, 1), (0, 3), (2, 1)][: len(truth) - 1]
    return max(min(row[i], other[j]) for i, j in pairs for row, other in (table, table[::-1]))


def single_view(seed, outliers=0.0, count=1000, noise=0.01):
    """A random superquadric, and the points that a camera far above would see of it."""
    rng = np.random.default_rng(seed)
    rotation = Rotation.random(random_state=rng).as_matrix()
    solid = mdl.Superquadric(
        rng.uniform(0.5, 1.5, 3), rng.uniform(0.1, 1.9, 2), rng.uniform(-1, 1, 3), rotation
    )
    vertices, faces = solid.mesh(64)
    corners = vertices[faces]
    seen = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2].clip(0)
    chosen = corners[rng.choice(len(faces), count, p=seen / seen.sum())]
    points = np.einsum("ki,kij->kj", rng.dirichlet([1, 1, 1], count), chosen)
    points += rng.normal(0, noise, points.shape)
    stray = rng.choice(count, int(outliers * count), replace=False)
    points[stray] = solid.centre + rng.uniform(-2, 2, (len(stray), 3))
    return solid, points
