"""Figs 2 to 11 of Solina and Leonardis (1998), recovered from generated data.

Writes paper_figures.png to the current folder.
"""

import mdl_scenes as scenes
import numpy as np
from matplotlib.figure import Figure

from mat_gpu import mdl

PATCHES = ["constant", "plane", "biquadric"]
figure = Figure((20, 15), layout="constrained")
panels = iter(figure.subplots(4, 5).ravel())


def show(caption, describe, data, precision=1, **options):
    description = describe(data, precision=precision, **options)
    axes = mdl.plot(description, data, axes=next(panels))
    axes.set_title(f"{caption}\n{axes.get_title()}", fontsize=11)
    print(f"{caption}: {description.account()}")
    return axes


def crossover(axes):
    """Each language is forced in turn, by limits on the length of a piece."""
    lengths = np.arange(8, 137, 8)

    def excess(height, **limits):
        models = [mdl.Search("constant", **limits)]
        return [
            mdl.describe_signal(scenes.square_wave(height, n), 1, models=models).bits - 4 * n
            for n in lengths
        ]

    axes.plot(lengths, excess(3, max_size=4), "k", linewidth=3, label="pieces, any h")
    for height in (2, 3, 4):
        waves = (scenes.square_wave(height, n) for n in lengths)
        one = [
            mdl.describe_signal(wave, 1, models=[mdl.Search("constant", min_size=len(wave))]).bits
            for wave in waves
        ]
        axes.plot(lengths, one - 4 * lengths, "--", label=f"one level, h = {height}")
        if height == 3:
            crossing = np.interp(0, 4 * lengths - one, lengths)
    axes.plot(crossing, 0, "o", color="C1")
    title = f"Fig. 4: for h = 3, one level wins from N = {crossing:.1f}"
    axes.set(xlabel="length N", ylabel="bits, less 4 N", title=title)
    axes.legend()
    print(title)


for count in (2, 3):
    show(f"Fig. 2a: {count} dots", mdl.describe_dots, scenes.dots(count))
for height in (0.5, 2):
    axes = show(
        f"Fig. 2b: h = {height}", mdl.describe_signal, scenes.roof(height), models=["linear"]
    )
    axes.set_ylim(-1, 3)
for cell in (2, 8):
    board = scenes.checkerboard(cell)
    axes = show(f"Fig. 2c: {cell}-pixel cells", mdl.describe_range, board, models=PATCHES)
    axes.imshow(board, cmap="gray", alpha=0.2)
for length in (64, 72):
    show(f"Fig. 3: h = 3, N = {length}", mdl.describe_signal, scenes.square_wave(3, length))
crossover(next(panels))
for precision in (1, 16):
    cylinders = scenes.three_cylinders()
    axes = show("Fig. 5: three cylinders", mdl.describe_range, cylinders, precision, models=PATCHES)
    axes.contour(cylinders, 8, colors="white", linewidths=0.4)
for precision in (1, 8.3, 14):
    show("Fig. 6: sphere on cylinder", mdl.describe_range, scenes.sphere_on_cylinder(), precision)
steps = mdl.sweep(mdl.describe_range, scenes.sphere_on_cylinder(), [1, 2, 4, 8, 16])
mdl.plot(steps, axes=next(panels)).set_title("Fig. 6: where the scale changes")
show("Fig. 7: planes alone", mdl.describe_range, scenes.l_shape(), models=["plane"])
show("Fig. 7: all types", mdl.describe_range, scenes.l_shape())
mixed = scenes.mixed_scene()[0]
show("Fig. 11a: surfaces", mdl.describe_range, mixed, models=["plane", "biquadric"])
show("Fig. 11b: volumes", mdl.describe_range, mixed, models=["superquadric"])
show("Fig. 11c: both", mdl.describe_range, mixed)
figure.savefig("paper_figures.png", dpi=90)
