"""Two tasks on one depth image: find the surface to drive on, and find what can be grasped.

    python mdl_drive_and_grasp.py depth.png --intrinsics 525 525 319.5 239.5

The image is 16-bit, in millimetres; without one, a generated table top is used. Writes
drive_and_grasp.png to the current folder.
"""

import argparse

import mdl_scenes as scenes
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from mat_gpu import mdl

#: In millimetres: the room that the vehicle needs, the bumps that its wheels ignore, and the hand.
VEHICLE, WHEELS, OPENING, LONGEST = 400, 15, 90, 300

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("depth", nargs="?")
parser.add_argument("--intrinsics", nargs=4, type=float, default=(525, 525, 319.5, 239.5))
arguments = parser.parse_args()
if arguments.depth:
    depth, camera = np.array(Image.open(arguments.depth)), arguments.intrinsics
else:
    depth, camera = scenes.table_top(), scenes.TABLE_CAMERA

lower_half = np.s_[len(depth) // 2 :, :]
drive = mdl.Task([mdl.Search("plane", domain=lower_half, min_size=VEHICLE)], precision=WHEELS)
ground = mdl.describe_range(depth, camera, task=drive)
# The camera's y axis points down, so the ground's normal has a negative y.
level = [plane for plane in ground.models if plane.normal[1] < -0.3]
if level:
    print(f"Drive on the plane {level[0].distance([0, 0, 0]):.0f} mm below the camera.")
else:
    print("Nothing to drive on.")

grasp = mdl.Task([mdl.Search("superquadric", min_size=40, max_size=LONGEST)])
things = mdl.describe_range(depth, camera, task=grasp)
figure = Figure((18, 5.5), layout="constrained")
panels = figure.subplots(1, 3)
panels[0].imshow(np.ma.masked_equal(depth, 0))
panels[0].set(xticks=[], yticks=[], title="depth")
mdl.plot(ground, depth, camera, axes=panels[1]).set_title("to drive on")
mdl.plot(things, depth, camera, axes=panels[2]).set_title("to grasp")
for label, solid in enumerate(things.models):
    sides = 2 * solid.half_axes
    # No finger gets under a thing, so its height does not count.
    widths = np.delete(sides, np.abs(level[0].normal @ solid.rotation).argmax()) if level else sides
    verdict = "grasp" if widths.min() <= OPENING else "too wide"
    print(f"{verdict}: {' x '.join(f'{side:.0f}' for side in sides)} mm at {solid.centre.round()}")
    row, column = np.argwhere(things.labels == label).mean(axis=0)
    panels[2].text(column, row, verdict, ha="center", bbox={"color": "white", "alpha": 0.8})
figure.savefig("drive_and_grasp.png", dpi=100)
