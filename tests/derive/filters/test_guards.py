"""The defaults survive pauses, wind-up, lost symmetry and any units."""

import numpy as np
import padasip
import pytest
import quaternion
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from quatgrad import Filter
from quatgrad.runtime.catalogue import shipped

SCALES = [1, 1e-3, 32768]
PRECISIONS = [np.float64, np.float32]
NORMALISED = ["nlms", "nclms", "nqlms", "nlmf", "xe-nlmf", "ipnlms"]


def call(seed=0, lead=0, pause=8000, hiss=0.0, samples=80_000):
    """A far end that talks and pauses, and a microphone with its echo and faint noise."""
    rng, time = np.random.default_rng(seed), np.arange(samples) - lead
    talks = (time % (8000 + pause) < 8000) & (time >= 0)
    far = lfilter([1], [1, -0.9], rng.normal(size=samples)) * 0.04
    far *= np.convolve(talks, np.hanning(801) / 400, "same")
    room = 0.2 * rng.normal(size=64) * np.exp(-np.arange(64) / 12)
    noise = 1e-3 * rng.normal(size=samples)
    far = np.round((far + hiss * rng.normal(size=samples)) * 32768) / 32768
    return far, lfilter(room, 1, far) + noise


def removed(name, x, d, **parameters):
    e = Filter(name, 64, **parameters)(x, d)[1]
    return 10 * np.log10(np.sum(np.square(d, dtype=float)) / np.sum(np.square(e, dtype=float)))


@pytest.mark.parametrize("real", PRECISIONS)
@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(
    "kind",
    [{}, {"lead": 4000}, {"lead": 400, "seed": 1}, {"pause": 56_000, "hiss": 1e-4, "seed": 1}],
)
def test_nlms_takes_20_db_out_of_a_call(kind, scale, real):
    far, microphone = ((scale * signal).astype(real) for signal in call(**kind))
    assert removed("nlms", far, microphone) > 20


def test_the_textbook_makes_that_call_louder():
    assert removed("nlms", *call(), floor=0) < -10


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("name", ["gngd", "ipnlms", "apa", "rls"])
def test_the_others_cancel_it_too(name, scale):
    assert removed(name, *(scale * signal for signal in call(lead=4000))) > 15


@pytest.mark.parametrize("lead", [0, 4000])
def test_rls_starts_without_a_burst(lead):
    far, microphone = call(lead=lead, samples=8000)
    assert np.abs(Filter("rls", 64)(far, microphone)[1]).max() < np.abs(microphone).max()


def signals(name, samples, seed=0):
    rng, parts = np.random.default_rng(seed), shipped()[name].parts
    x, d = rng.normal(size=(2, samples, parts)) / np.sqrt(parts)
    d = lfilter([0.5, 0.25], 1, x, axis=0) + d / 10
    return (x, d) if parts == 4 else (x @ [1, 1j][:parts], d @ [1, 1j][:parts])


@pytest.mark.parametrize("name", NORMALISED)
def test_a_steady_signal_gets_the_textbook_filter(name):
    x, d = signals(name, 5000)
    assert_allclose(Filter(name, 16)(x, d), Filter(name, 16, floor=0)(x, d), atol=1e-12)


def rows_of(x, taps):
    return np.stack([np.concatenate([0 * x[:k], x[: len(x) - k]]) for k in range(taps)], axis=1)


@pytest.mark.parametrize(
    ("name", "parameters", "peer", "theirs"),
    [
        ("rls", {"lam": 0.99, "delta": 0.01}, "RLS", {"mu": 0.99, "eps": 0.01}),
        (
            "apa",
            {"mu": 0.3, "eps": 0.1, "K": 4, "floor": 0},
            "AP",
            {"mu": 0.3, "ifc": 0.1, "order": 4},
        ),
    ],
)
def test_agrees_with_padasip(name, parameters, peer, theirs):
    (x, d), start = signals(name, 1000), np.linspace(-1, 1, 6)
    other = getattr(padasip.filters, f"Filter{peer}")(6, w=start.copy(), **theirs)
    ours = Filter(name, 6, w=start, **parameters)
    wanted = (*other.run(d, rows_of(x, 6))[:2], other.w)
    for got, want in zip((*ours(x, d), ours.w), wanted, strict=True):
        assert_allclose(got, want, rtol=0, atol=1e-8)


def test_a_short_silence_leaves_rls_the_textbooks():
    x, d = signals("rls", 300)
    x[:3] = x[100:150] = 0
    guarded, plain = (Filter("rls", 2, lam=0.99, delta=0.1, **more) for more in ({}, {"floor": 0}))
    assert_allclose(guarded(x, d), plain(x, d), atol=1e-12)


def as_quaternions(values, parts):
    if parts < 4:
        values = np.stack([values.real, values.imag, 0 * values.real, 0 * values.real], axis=-1)
    return quaternion.as_quat_array(values)


@pytest.mark.parametrize("name", ["rls", "crls", "qrls", "wl-qrls"])
def test_rls_solves_the_normal_equations(name):
    """In real components: each column of the design matrix is the output for one unit weight."""
    (x, d), parts, lam, delta = signals(name, 200), shipped()[name].parts, 0.98, 0.1
    f = Filter(name, 3, lam=lam, delta=delta)
    f(x, d)
    units, rows = quaternion.as_quat_array(np.eye(4)), as_quaternions(rows_of(x, 3), parts)
    if name == "wl-qrls":
        rows = np.hstack([unit * rows * unit.conjugate() for unit in units])
    outputs = quaternion.as_float_array(units[:parts].conjugate() * rows[..., None])
    weights = np.sqrt(lam ** np.arange(199, -1, -1))[:, None]
    design = (np.moveaxis(outputs, -1, 1).reshape(200, 4, -1) * weights[..., None]).reshape(800, -1)
    target = (quaternion.as_float_array(as_quaternions(d, parts)) * weights).ravel()
    gram = design.T @ design + lam**200 * delta * np.eye(design.shape[1])
    found = quaternion.as_float_array(as_quaternions(f.w.copy(), parts))[:, :parts]
    assert_allclose(found.ravel(), np.linalg.solve(gram, design.T @ target), atol=1e-9)


@pytest.mark.parametrize("real", PRECISIONS)
@pytest.mark.parametrize("taps", [8, pytest.param(32, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("spell", ["noise", "silence", "tone", "constant"])
def test_rls_finds_a_new_channel_after_a_million_samples(spell, taps, real):
    rng, time = np.random.default_rng(0), np.arange(10**6)
    old, new = rng.normal(size=(2, taps)) / np.sqrt(taps)
    spells = {"silence": 0 * time, "tone": np.sin(0.3 * time), "constant": 1 + 0 * time}
    first = np.append(rng.normal(size=1000), spells.get(spell, rng.normal(size=10**6)))
    # Even the exact least-squares weights need this long to forget a constant at 32 taps.
    x = np.append(first, rng.normal(size=12_000))
    d = np.append(lfilter(old, 1, x)[: len(first)], lfilter(new, 1, x)[len(first) :])
    d += 1e-3 * rng.normal(size=len(d))
    f = Filter("rls", taps)
    e = f(x.astype(real), d.astype(real))[1]
    assert np.abs(e[2000 : len(first)]).max() < 0.02
    assert np.linalg.norm(f.w - new) < 1e-3
    assert_array_equal(f.state["P"], f.state["P"].T)


@pytest.mark.parametrize("real", PRECISIONS)
@pytest.mark.parametrize("scale", [1e-9, *SCALES, 1e9])
@pytest.mark.parametrize("name", ["rls", "crls", "qrls"])
def test_rls_converges_as_fast_in_any_units(name, scale, real):
    x, d = (
        s.astype(np.result_type(real, 1j) if name == "crls" else real) for s in signals(name, 600)
    )
    e = Filter(name, 8)(x * scale, d * scale)[1] / scale
    assert np.sum(np.abs(e[100:]) ** 2) / 500 < 0.0125


@pytest.mark.parametrize("real", PRECISIONS)
def test_rls_survives_a_dead_channel_and_a_fade_to_nothing(real):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150_000, 2)) * [1, 0]
    x[5000:-8000] *= np.logspace(0, -44, 137_000)[:, None]
    x[-8000:, 1] = rng.normal(size=8000)
    f = Filter("rls", 2)
    f(x.astype(real), (x @ [0.5, -1]).astype(real))
    assert_allclose(f.w, [[0.5, 0], [-1, 0]], atol=1e-3)


@pytest.mark.parametrize("name", ["crls", "qrls"])
def test_hermitian_state_stays_exactly_so(name):
    f = Filter(name, 4, lam=0.9)
    f(*signals(name, 3000))
    matrix = as_quaternions(f.state["P"].copy(), shipped()[name].parts)
    assert (matrix == matrix.T.conjugate()).all()


def test_cma_opens_a_qpsk_channel():
    symbols = np.exp(1j * np.pi * (np.random.default_rng(0).integers(4, size=20_000) / 2 + 0.25))
    y, _ = Filter("cma", 11)(lfilter([1, 0.5j, 0.25], 1, symbols))
    turn = np.mean(y[-2000:] / symbols[-2005:-5])
    assert np.abs(y[-2000:] / turn - symbols[-2005:-5]).max() < 0.5  # errors start at 0.7


def test_qngd_follows_the_exact_gradient_even_on_the_real_axis():
    rng = np.random.default_rng(0)
    x, d = rng.normal(size=(2, 1, 4)) / 2
    for w in (rng.normal(size=(1, 4)) / 2, np.zeros((1, 4)), x):
        moved = (
            Filter("qngd", 1, w=w + step) for step in 1e-5 * np.vstack([np.eye(4), -np.eye(4)])
        )
        up, down = np.split(np.array([np.sum(f(x, d)[1] ** 2) for f in moved]), 2)
        f = Filter("qngd", 1, w=w, mu=1)
        f(x, d)
        assert_allclose(f.w - w, [-(up - down) / 4e-5], atol=1e-7)
