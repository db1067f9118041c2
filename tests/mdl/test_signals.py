import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mat_gpu import mdl
from tests.mdl.scenes import steps


def piece_bits(samples, degree, raw):
    t = np.arange(len(samples))
    sigma = np.std(samples - np.polyval(np.polyfit(t, samples, degree), t))
    each = np.log2(max(sigma, 1e-9) * np.sqrt(2 * np.pi * np.e))
    return 8 + (raw, 2 * raw + 16)[degree] + (len(t) * each + 8 if each > 0 else 0)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_shortest_code(seed):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(0, 9) + rng.choice([0, 2]) * np.arange(n) for n in rng.integers(1, 16, 5)]
    samples = np.concatenate(parts) + rng.normal(0, rng.choice([0.1, 1]), sum(map(len, parts)))
    best = [0]
    for j in range(1, len(samples) + 1):
        options = [best[i] + piece_bits(samples[i:j], d, 8) for d in (0, 1) for i in range(j - d)]
        best.append(min(*options, *(best[i] + 8 * (j - i) + 8 * (i > 0) for i in range(j))))
    found = mdl.describe_signal(samples, 1)
    # A cut may give up two bits for a smaller squared error.
    assert best[-1] - 0.01 <= found.bits <= best[-1] + 2
    for model, bits in zip(found.models, found.model_bits, strict=True):
        own = samples[model.start : model.stop]
        assert bits == pytest.approx(piece_bits(own, int(model.name == "linear"), 8), abs=0.01)


@pytest.mark.parametrize(("length", "pieces"), [(600, 5), (10_000, 20), (100_000, 100)])
def test_change_points_are_those_of_least_squares(length, pieces):
    samples, starts = steps(length, pieces)
    found = mdl.describe_signal(samples)
    assert found.counts() == {"constant": pieces} and found.noise == pytest.approx(1, abs=0.1)
    assert np.abs([model.start for model in found.models[1:]] - starts).max() <= 6
    for a, b in zip(found.models, found.models[1:], strict=False):
        cuts = range(a.stop - 10, a.stop + 11)
        parts = [(samples[a.start : cut], samples[cut : b.stop]) for cut in cuts]
        assert np.argmin([sum(len(p) * p.var() for p in pair) for pair in parts]) == 10


@given(st.floats(-9, 9), st.floats(-1e4, 1e4))
def test_the_unit_does_not_matter(power, offset):
    samples = steps(400, 4)[0]
    found = mdl.describe_signal((samples + offset) * 10**power)
    assert (found.labels == mdl.describe_signal(samples).labels).all()


def test_a_long_signal_keeps_its_ramps_and_its_brief_pulses():
    clean = np.r_[np.zeros(3000), np.arange(2000) * 0.05, np.full(3000, 100.0)]
    clean[1001:1006] = 12
    found = mdl.describe_signal(clean + np.random.default_rng(0).normal(size=len(clean)))
    assert [m.name[0] for m in found.models] == list("ccclc")
    assert (found.models[1].start, found.models[1].stop) == (1001, 1006)
    assert np.abs(np.concatenate([m.values() for m in found.models]) - clean).max() < 1.5


def test_noise_finer_than_the_rounding_is_still_noise():
    noise = np.random.default_rng(0).normal(0, 0.25, 6000)
    for scale in (1, 1.6):
        found = mdl.describe_signal(np.rint(np.repeat([0, 3, 1], 2000) + scale * noise))
        assert [model.start for model in found.models] == [0, 2000, 4000]


def test_gaps_are_spanned_and_spikes_left_unexplained():
    samples = steps(900, 3)[0]
    samples[[5, 6, 7, 450]], samples[800] = [np.nan, np.inf, -np.inf, np.nan], 1e30
    found = mdl.describe_signal(samples)
    assert np.flatnonzero(found.labels < 0).tolist() == [5, 6, 7, 450, 800]
    assert found.counts() == {"constant": 4}
    masked = np.ma.masked_invalid(samples)
    masked.data[masked.mask] = 77
    assert mdl.describe_signal(masked).models == found.models


def test_domains_and_sizes_hold():
    samples, [start] = steps(5000, 2)
    searches = [
        mdl.Search("constant", domain=np.s_[:1003], max_size=300),
        mdl.Search(mdl.Linear, domain=np.arange(5000) >= 1500, min_size=200),
    ]
    found = mdl.describe_signal(samples, task=mdl.Task(searches))
    assert (np.flatnonzero(found.labels < 0) == np.arange(1003, 1500)).all()
    assert [m.name[0] for m in found.models] == list("ccccll") and found.sizes()[:4].max() <= 300
    assert abs(found.models[-1].start - start) <= 3


@dataclasses.dataclass(frozen=True)
class Parabola(mdl.Shape):
    name = "parabola"
    parameters = 3
    coefficients: np.ndarray

    @classmethod
    def fit(cls, points):
        return cls(np.polyfit(*points.T, 2))

    def distance(self, points):
        return points[:, 1] - np.polyval(self.coefficients, points[:, 0])


def test_a_new_type_wins_only_where_it_is_shorter():
    clean = np.r_[np.zeros(300), 30 + np.linspace(-10, 10, 400) ** 2, np.full(300, 60)]
    samples = clean + np.random.default_rng(0).normal(size=1000)
    found = mdl.describe_signal(samples, models=["constant", "linear", Parabola])
    assert [model.name for model in found.models] == ["constant", "parabola", "constant"]
    assert found.sizes().tolist() == [300, 400, 300]
    assert found.bits < mdl.describe_signal(samples).bits


@pytest.mark.parametrize(
    ("samples", "models"),
    [([], 0), ([np.nan] * 9, 0), ([4], 0), ([4, 9], 0), ([0] * 50, 1), (np.arange(9e4) / 7, 1)],
)
def test_trivial_signals(samples, models):
    found = mdl.describe_signal(samples)
    assert len(found.models) == models and found.labels.shape == (len(samples),)
    assert found.bits <= found.raw_bits


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (np.ones((4, 4)), {}, r"shape \(n,\)"),
        (["a"], {}, "real numbers"),
        ([1j], {}, "real numbers"),
        ([1], {"precision": 0}, "precision must be a positive"),
        ([1], {"models": ["plane"]}, "'constant', 'linear'"),
        ([1], {"models": []}, "at least one"),
        ([1], {"models": [mdl.Search("linear", domain=[1])]}, "bool mask"),
        ([1], {"models": [mdl.Shape]}, "needs name"),
    ],
)
def test_bad_input_is_named(samples, options, message):
    with pytest.raises(ValueError, match=message):
        mdl.describe_signal(samples, **options)


def test_a_sweep_finds_each_scale():
    levels = np.repeat([0, 2, 0, 2, 40, 42, 40, 42], 100)
    found = mdl.sweep(
        mdl.describe_signal,
        levels + np.random.default_rng(0).normal(0, 0.1, 800),
        models="constant",
    )
    counts = [len(run[0].models) for run in found.scales() if len(run) > 2]
    assert counts == [8, 2] and len(found.descriptions[-1].models) == 1


def test_rows_are_found_among_loose_dots():
    rng = np.random.default_rng(0)
    rows = np.linspace((5, 5), (200, 90), 14), np.linspace((10, 240), (240, 200), 9)
    points = np.concatenate([*rows, rng.uniform(0, 250, (12, 2)), [(np.nan, 0)]])
    for unit in (1, 1e-6):
        found = mdl.describe_dots((points + rng.normal(0, 0.2, points.shape)) * unit)
        assert found.labels.tolist() == [0] * 14 + [1] * 9 + [*range(2, 14), -1]
    assert len(mdl.describe_dots(rng.random((2000, 2))).models) > 1980
    assert mdl.describe_dots([]).models == ()
    assert mdl.describe_dots([(1, 1)] * 3).counts() == {"dot": 3}


@pytest.mark.parametrize("samples", [[1, 1, 1, 5, 5, 5], [1, 1.1, 0.9, 5, 5.1, 4.9]])
def test_a_step_in_a_few_samples_is_not_noise(samples):
    assert mdl.describe_signal(samples).labels.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_noise_is_found_where_its_square_is_no_float(unit):
    found = mdl.describe_signal(steps(400, 4)[0] * unit)
    assert len(found.models) == 4 and found.noise / unit == pytest.approx(1, abs=0.2)


def test_a_sweep_reaches_a_scale_far_above_the_noise():
    samples = np.repeat([0, 2, 4e4, 4e4 + 2], 100) + np.random.default_rng(0).normal(0, 0.1, 400)
    found = mdl.sweep(mdl.describe_signal, samples, models="constant")
    assert [len(run[0].models) for run in found.scales()] == [4, 2, 1]
