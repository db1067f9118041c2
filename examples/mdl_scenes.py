"""Generated data with known answers: the figures of Solina and Leonardis (1998), and a table top.

Run alone, it writes samples for `mat-gpu describe` to the current folder.
"""

import numpy as np
from PIL import Image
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


def dots(count):
    return np.array([20, 30]) + np.arange(count)[:, None] * [40, 15]


def roof(height):
    return height * (1 - np.abs(np.linspace(-1, 1, 200)))


def checkerboard(cell):
    return 8.0 - 16 * ((np.indices((64, 64)) // cell).sum(axis=0) % 2)


def square_wave(height, length):
    return height * (1.0 - 2 * (np.arange(length) // 4 % 2))


def three_cylinders():
    columns = np.indices((96, 96))[1]
    z = np.sqrt(400 - (columns % 32 - 15.5) ** 2) - (columns - 47.5) ** 2 / 100
    return z + np.random.default_rng(0).normal(0, 0.2, z.shape)


def sphere_on_cylinder():
    return heights(moved(SPHERE_ON_CYLINDER, turn("y", 90), (60, 30, 50)), (60, 120))


def l_shape():
    """Seen from the inner side, so that five faces show."""
    return heights(moved(L_SHAPE, turn("yx", -30, 35), (60, 52, 100)), (108, 120))


def mixed_scene():
    """Heights, and masks of the box, the cylinder, the saddle and the clutter."""
    shape, rng = (140, 160), np.random.default_rng(0)
    rows, columns = np.indices(shape)
    u, v = columns - 40, rows - 105
    saddle = 40 + (u * u - v * v) / 70 + rng.normal(0, 0.2, shape)
    parts = [
        heights(
            moved([box((22, 16, 13), (0, 0, 0))], turn("zyx", 20, 30, 30), (40, 38, 50)), shape
        ),
        heights(moved([cylinder(14, 50, (0, 0, 0))], turn("xz", 55, 30), (118, 38, 50)), shape),
        np.where((abs(u) < 28) & (abs(v) < 24), saddle, np.nan),
        np.where((abs(u - 78) < 22) & (abs(v) < 22), rng.uniform(10, 90, shape), np.nan),
    ]
    return np.fmax.reduce(parts), np.isfinite(parts)


TABLE_CAMERA = (262.5, 262.5, 159.5, 119.5)


def table_top(shift=0.0):
    """Depths in millimetres of a can, a ball and a wide box on a table, moved `shift` sideways."""
    solids = [
        box((450, 460, 10), (0, 60, -10)),
        cylinder(32, 120, (-150, -40, 60)),
        mdl.Superquadric((36, 36, 36), centre=(0, -110, 36)),
        *moved([box((90, 70, 55), (0, 0, 0))], turn("z", 35), (130, 70, 55)),
    ]
    solids = moved(solids, turn("x", 130), (shift, 0, 750))
    return np.rint(depths(solids, (240, 320), TABLE_CAMERA, noise=0.8)).astype(np.uint16)


if __name__ == "__main__":
    Image.fromarray(table_top()).save("table_top.png")
    np.save("mixed_scene.npy", mixed_scene()[0])
    steps = np.r_[np.full(300, 2.0), np.linspace(5, 1, 400), np.full(300, 3.0)]
    steps += np.random.default_rng(0).normal(0, 0.2, len(steps))
    np.savetxt("steps.csv", steps, "%.4f", header="volts", comments="")
    print("mat-gpu describe table_top.png -o out --intrinsics", *TABLE_CAMERA)
    print("mat-gpu describe mixed_scene.npy steps.csv -o out")
