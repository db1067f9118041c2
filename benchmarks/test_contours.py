"""Vector contours: speed, and the surveys behind the manual's figures. Pass -s to see those."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.measure import approximate_polygon

import mat_gpu as mg
from mat_gpu import contours
from tests.contours import slow
from tests.slow import f_measure


@pytest.fixture(scope="module")
def files(shared):
    return sorted(shared.glob("data/artist_scenes/vecLD/*.mat"))


@pytest.fixture(scope="module")
def drawings(files):
    return [drawing for file in files for drawing in mg.read_contours(file)]


def fresh(drawings):
    """Without what earlier rounds worked out."""
    return map(mg.Contours.from_paths, drawings)


@pytest.mark.parametrize("threads", [1, 2])
def test_files_to_table(clock, python, files, tmp_path, threads):
    options = ("-o", tmp_path / "t.csv", "--threads", threads, "--overwrite")

    def work():
        python("-m", "mat_gpu", "measure", *files, *options)

    clock(f"mat-gpu measure, 475 drawings, {threads} thread(s)", "ours", work, unit="run", rounds=1)


@pytest.mark.parametrize(
    ("width", "smooth", "contender"),
    [(1, False, "Pillow")]
    + [(*style, name) for style in ((1, False), (3, True)) for name in ("ours", "OpenCV")],
)
def test_rendering(clock, drawings, width, smooth, contender):
    cv2, some = pytest.importorskip("cv2"), drawings[::12]
    corners = [
        [
            np.vstack([s[:1, :2], s[:, 2:]]).astype(np.int32)
            for s in np.split(d.segments, d.offsets[1:-1])
        ]
        for d in some
    ]
    lists = [[polyline.ravel().tolist() for polyline in polylines] for polylines in corners]

    def ours():
        for drawing in some:
            drawing.render(width=width, antialias=smooth)

    def opencv():
        kind = cv2.LINE_AA if smooth else cv2.LINE_8
        for polylines in corners:
            cv2.polylines(np.zeros((600, 800), np.uint8), polylines, False, 255, width, kind)

    def pillow():
        for polylines in lists:
            pen = ImageDraw.Draw(Image.new("L", (800, 600)))
            for polyline in polylines:
                pen.line(polyline, 255)

    work = {"ours": ours, "OpenCV": opencv, "Pillow": pillow}[contender]
    clock(f"render 800x600, {width} px{', anti-aliased' * smooth}", contender, work, len(some))


@pytest.mark.parametrize("contender", ["ours", "approximate_polygon, given the chains"])
def test_tracing(clock, drawings, contender):
    inks = [drawing.render() for drawing in drawings[::48]]
    chains = [chain for ink in inks for chain in slow.chains_of(ink)]

    def work():
        if contender == "ours":
            return [mg.trace(ink) for ink in inks]
        return [approximate_polygon(chain, 1.5) for chain in chains]

    clock("trace 800x600", contender, work, len(inks), rounds=3)


@pytest.mark.parametrize("unit", ["pixels", "contours"])
def test_stimuli(clock, drawings, unit):
    some, style = drawings[::48], {"width": 2, "antialias": True, "aperture": True}

    def work():
        return [contours.split(d, "mirror", unit=unit, control=True, **style) for d in fresh(some)]

    clock(f"five stimuli by {unit}, 800x600", "ours", work, len(some), rounds=3)


def test_survey_of_agreement_with_the_toolbox(shared):
    [mountain] = mg.read_contours(shared / "reference/medial_axis/mountain_vecLD.mat")
    raster = f_measure(
        mountain.render(), np.load(shared / "reference/medial_axis/mountain.npz")["ink"]
    )
    held_out = slow.stored_features(shared)[1::2]  # the others chose the gap
    precision, recall, alike = slow.junction_agreement(held_out)
    f = 2 * precision * recall / (precision + recall)
    print(f"\nraster F {raster:.4f}; junctions P {precision:.3f} R {recall:.3f} F {f:.3f}")
    print(f"same type {alike:.3f}")
    assert raster >= 0.99 and f >= 0.9


def test_survey_of_tracing(drawings):
    scores = []
    for drawing in drawings:
        ink = drawing.render()
        pair = ink, mg.trace(ink).render()
        # Within 1.5 px is within the 3 x 3 neighbourhood.
        p, r = (ndimage.maximum_filter(a, 3)[b].mean() for a, b in (pair, pair[::-1]))
        scores.append(2 * p * r / (p + r))
    print(f"\nF at 1.5 px: mean {np.mean(scores):.4f}, least {min(scores):.4f}")
    counts, errors = np.zeros(2, int), ([], [])
    for ink in (drawing.render() for drawing in drawings[::8]):
        chains = slow.chains_of(ink)
        for k, described in enumerate([mg.trace(ink), slow.polygons(chains, 1.5, ink.shape)]):
            counts[k] += slow.parameters(described)
            errors[k].extend(slow.errors(chains, described))
    rms, worst = np.sqrt(np.mean(np.square(errors), axis=1)), np.max(errors, axis=1)
    print(f"ours, polygons: parameters {counts}, RMS {rms.round(3)}, worst {worst.round(2)}")
    assert min(scores) >= 0.98 and counts[0] < counts[1] and rms[0] <= rms[1]


@pytest.mark.parametrize("unit", ["pixels", "contours"])
def test_survey_of_stimuli(drawings, unit):
    rows = []
    for seed, drawing in enumerate(fresh(drawings[3::6])):
        style = {"unit": unit, "width": 2, "aperture": True, "control": True, "seed": seed}
        _, *parts = contours.split(drawing, "mirror", **style)
        ink, score = [p.ink for p in parts], [p.score for p in parts]
        length = [p.contours.contour_lengths.mean() for p in parts]
        left = (score[2] - score[3]) / (score[0] - score[1])
        gap = abs(ink[0] - ink[1])
        rows.append([gap, gap / ink[0], left, length[2] / length[0], length[3] / length[1]])
    pixels, shares, *control = np.array(rows).T
    print(f"\nink by {unit}: at most {pixels.max():.0f} px apart, median {np.median(shares):.2%}")
    print(f"control: share of the gap, and of fragment lengths {np.median(control, 1).round(3)}")
    assert pixels.max() <= 1 if unit == "pixels" else np.median(shares) < 0.005
