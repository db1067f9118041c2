"""Random problems with known answers, and the scores that the tests and benchmarks share."""

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from examples.mdl_scenes import depths, heights, moved
from mat_gpu import mdl

VIEW, CAMERA = (144, 144), (300, 300, 71.5, 71.5)
KINECT = (525, 525, 319.5, 239.5)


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


def steps(length, pieces, seed=0):
    """Levels of uneven lengths that differ by 2 to 6 deviations of the noise, and their starts."""
    rng = np.random.default_rng(seed)
    starts = ((np.arange(1, pieces) + rng.uniform(-0.3, 0.3, pieces - 1)) * length / pieces).astype(
        int
    )
    levels = np.cumsum(rng.uniform(2, 6, pieces) * rng.choice([-1, 1], pieces))
    return levels.repeat(np.diff([0, *starts, length])) + rng.normal(size=length), starts


def real_scene(shared, name):
    """Depths and labels from the Object Segmentation Database."""
    stem = shared / "data/range/mosd" / name
    return tuple(np.array(Image.open(f"{stem}_{part}.png")) for part in ("depth", "label"))


def real_scene_names(shared):
    return sorted(path.name.split("_")[0] for path in shared.glob("data/range/mosd/*_depth.png"))


def mask_iou(one, other):
    return (one & other).sum() / (one | other).sum()


def table_iou(found, labels):
    """Of the largest model's pixels."""
    return mask_iou(found.labels == 0, (labels > 0) & (labels < 10))


def planes_found(found, labels):
    """By Hoover's rule: one region shares 80% of its own and of the true plane's pixels."""
    count, sizes = 0, found.sizes()
    for plane in np.unique(labels[labels >= 10]):
        own = found.labels[labels == plane]
        shared = np.bincount(own[own >= 0], minlength=len(sizes))
        count += (shared >= 0.8 * np.maximum(sizes, len(own))).any()
    return int(count)


def objects_found(found, labels):
    """The objects that one solid matches with a pixel IoU of 0.7, and all the objects."""
    solids = [found.labels == k for k, m in enumerate(found.models) if m.name == "superquadric"]
    objects = [labels // 10 == number for number in np.unique(labels[labels >= 20] // 10)]
    return sum(any(mask_iou(s, one) >= 0.7 for s in solids) for one in objects), len(objects)
