"""From the Artist Scene drawings to a table, a figure and a folder of stimuli.

    python examples/contours_study.py FOLDER

FOLDER holds the MLV toolbox's six files, beaches_vecLD.mat to offices_vecLD.mat. The results go to
study/ in the current directory.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot

import mat_gpu as mg
from mat_gpu import contours

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=Path)
parser.add_argument("--stimuli", type=int, default=2, help="drawings of each category to split")
arguments = parser.parse_args()
files = sorted(arguments.folder.glob("*_vecLD.mat"))
out = Path("study")
if not files or out.exists():
    parser.error(f"{out} exists already" if files else f"no *_vecLD.mat in {arguments.folder}")
categories = {file.stem.removesuffix("_vecLD"): mg.read_contours(file) for file in files}
(out / "stimuli").mkdir(parents=True)

# A row for every drawing, with its category.
labels = np.repeat(list(categories), [len(drawings) for drawings in categories.values()])
table = contours.table([drawing for drawings in categories.values() for drawing in drawings])
contours.save_table(out / "properties.csv", table.add_column(0, "category", [labels]))

# A drawing of each category, above that category's orientations.
figure, panels = pyplot.subplots(
    2, len(files), figsize=(3 * len(files), 4), layout="constrained", squeeze=False, sharey="row"
)
lengths = np.array([table[f"orientation_bin{k}"] for k in range(1, 9)]).T
for (category, drawings), (above, below) in zip(categories.items(), panels.T, strict=True):
    last = above is panels[0, -1]
    contours.plot_contours(drawings[0], "separation", axes=above, width=0.6, colour_bar=last)
    above.set_title(category)
    totals = lengths[labels == category].sum(axis=0)
    below.bar(22.5 * np.arange(8), totals / totals.sum(), 20, color="0.4")
    below.set(xlabel="orientation (degrees)", xticks=[0, 45, 90, 135])
panels[1, 0].set_ylabel("share of length")
contours.save_figure(out / "figure.pdf", figure)

# The most and the least parallel half of the ink, and a random pair, at 1024 x 768.
chosen = [drawing for drawings in categories.values() for drawing in drawings[: arguments.stimuli]]
style = {"width": 2, "antialias": True, "aperture": True}
for seed, drawing in enumerate(chosen):
    made = contours.split(drawing.resized(768), "parallelism", control=True, seed=seed, **style)
    for part, stimulus in made._asdict().items():
        stimulus.save(out / "stimuli" / f"{drawing.name}.{part}.png")
    print(f"{drawing.name}: {made.top.ink:.0f} and {made.bottom.ink:.0f} pixels of ink")
