import threading

import numpy as np
import pytest
import quaternion
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from quatgrad import Diverged, Filter, InputError
from quatgrad.codegen.loops.support.driver import compiled_driver

NAMES = {"lms": (), "clms": (), "qlms": (4,), "xe-nlmf": (), "gngd": (), "aclms": ()}


def noise(name, *shape, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(*shape, *NAMES[name])) / 2
    return values + 1j * rng.normal(size=shape) / 2 if "clms" in name else values


def test_integers_do_not_overflow():
    f = Filter("nlms", taps=1, mu=0.5)
    y, _ = f(np.int16([200]), np.int16([200]))
    assert y.dtype == np.float64
    assert_allclose(f.w, [0.5])


def test_the_output_comes_before_the_update():
    f = Filter("lms", taps=1, mu=0.5)
    assert_array_equal([*f([1], [1]), f.w], [[0], [1], [0.5]])


def test_tap_zero_multiplies_the_newest_sample():
    x, f = noise("lms", 5000), Filter("lms", taps=3, mu=0.1)
    f(x, lfilter([1, 0.5, -0.25], 1, x))
    assert_allclose(f.w, [1, 0.5, -0.25])


def test_the_conjugate_is_on_the_weights():
    f = Filter("clms", taps=1, mu=0.5)
    f([1j], [1])
    assert f.w == [0.5j]
    assert f([1j], [1])[0] == [0.5]


def test_the_product_keeps_its_order():
    f = Filter("qlms", taps=1, mu=1)
    f([[0, 1, 0, 0]], [[0, 0, 1, 0]])
    assert_array_equal(f.w, [[0, 0, 0, -1]])


def test_complex_data_for_a_real_filter_names_the_complex_one():
    with pytest.raises(InputError, match="clms"):
        Filter("lms", taps=2)([1j], [1])


@pytest.mark.parametrize("name", NAMES)
@given(cuts=st.lists(st.integers(0, 1200), max_size=6), inputs=st.integers(1, 2))
def test_any_split_equals_one_call(name, cuts, inputs):
    x, d = noise(name, 1200, inputs), noise(name, 1200, 2, seed=1)
    x[700], d[100, 1] = np.nan, np.nan
    whole, split = (Filter(name, taps=7, mu=0.01) for _ in range(2))
    pieces = zip(np.split(x, sorted(cuts)), np.split(d, sorted(cuts)), strict=True)
    joined = np.concatenate([split(*piece)[1] for piece in pieces])
    assert_allclose(joined, whole(x, d)[1], atol=1e-11)
    assert_allclose(split.w, whole.w, atol=1e-11)


@pytest.mark.parametrize("scale", [1, 1e-3])
@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_nlms_converges_after_silence_in_any_units(scale, real):
    x = np.append(np.zeros(10**5), noise("lms", 3000) * scale).astype(real)
    f = Filter("nlms", taps=3)
    _, e = f(x, lfilter([1, 0.5, -0.25], 1, x).astype(real))
    assert np.isfinite(e).all()
    assert_allclose(f.w, [1, 0.5, -0.25], atol=1e-4)


def test_divergence_names_a_working_step_and_changes_nothing():
    x = (noise("lms", 4000) * 6000).astype(np.int16)
    f = Filter("lms", taps=4, mu=0.1)
    for _ in ("before the first call", "later"):
        before = f.copy()
        with pytest.raises(Diverged, match=r"sample \d+") as caught:
            f(x, x)
        assert_array_equal(f.w, before.w)
        assert_array_equal(f(x[:9] / 1e4, x[:9] / 1e4), before(x[:9] / 1e4, x[:9] / 1e4))
        _, e = f.copy(mu=caught.value.safe_step)(x, x)
        assert np.mean(e[-500:] ** 2) < np.mean(x**2.0) / 10


@pytest.mark.parametrize("samples", [1000, 600_000])
def test_divergence_is_found_at_its_sample_however_late(samples):
    x, f = np.ones(samples), Filter("lms", taps=1, mu=1.0)
    f(x[:5], x[:5] * 0.5)
    x[-20:] = 3  # Each of these multiplies the error by -8, from -2 at the first.
    with pytest.raises(Diverged) as caught:
        f(x, np.ones(samples))
    assert caught.value.sample == samples - 20 + 7
    assert f.w == [0.5]


def test_infinite_input_is_not_a_gap():
    with pytest.raises(Diverged, match="sample 2"):
        Filter("lms", taps=2)([1, 1, np.inf, 1], [1, 1, 1, 1])


def test_a_gap_blanks_the_samples_that_it_reaches():
    x, d = noise("lms", 12, 2), noise("lms", 12, 2, seed=1)
    x[2, 1] = d[8, 0] = np.nan
    y, e, history = Filter("lms", taps=3)(x, d, history=True)
    assert [np.flatnonzero(np.isnan(column)).tolist() for column in y.T] == [
        [2, 3, 4, 8],
        [2, 3, 4],
    ]
    assert_array_equal(np.isnan(y), np.isnan(e))
    assert_array_equal(history[1], history[4])
    assert [np.array_equal(*history[7:9, output]) for output in (0, 1)] == [True, False]


def test_masked_samples_are_gaps():
    x = np.ma.masked_equal([1, -9999, 2, 3], -9999)
    assert np.isnan(Filter("lms", taps=1)(x, [1, 1, 1, 1])[0]).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("name", "x", "d", "y", "w"),
    [
        ("lms", (9,), (9,), (9,), (5,)),
        ("lms", (9, 2), (9,), (9,), (2, 5)),
        ("lms", (9,), (9, 3), (9, 3), (3, 5)),
        ("aclms", (9, 1), (9, 3), (9, 3), (3, 1, 10)),
        ("qlms", (9, 3), (9, 3), (9, 4), (5, 4)),
        ("qlms", (9, 2, 3), (9, 3, 4), (9, 3, 4), (3, 2, 5, 4)),
    ],
)
def test_shapes(name, x, d, y, w):
    f = Filter(name, taps=5)
    output, error, history = f(np.ones(x), np.ones(d), history=True)
    assert (output.shape, error.shape, f.w.shape, history.shape) == (y, y, w, (9, *w))
    assert_array_equal(history[-1], f.w)
    assert f(np.ones(x)[:0], np.ones(d)[:0])[0].shape == (0, *y[1:])


@pytest.mark.parametrize(("name", "single"), [("lms", np.float32), ("clms", np.complex64)])
def test_precision_follows_the_data_and_is_never_lost(name, single):
    x, f = noise(name, 50), Filter(name, taps=4)
    f([], [])
    assert f(x.astype(single), x.astype(single))[0].dtype == f.w.dtype == single
    assert f(x, x)[0].dtype == f.w.dtype == x.dtype
    assert f(x.astype(single), x.astype(single))[0].dtype == single
    assert f.w.dtype == x.dtype


def test_the_layout_of_an_array_in_memory_does_not_matter():
    x = noise("lms", 200, 4)
    frozen = x[::2, :2].copy()
    frozen.flags.writeable = False
    forms = [x[::2, :2], np.asfortranarray(frozen), frozen.astype(">f8"), frozen.tolist()]
    expected = Filter("lms", taps=3)
    expected(frozen, frozen)
    for form in forms:
        f = Filter("lms", taps=3)
        f(form, form)
        assert_array_equal(f(form, form), expected.copy()(frozen, frozen))


@pytest.mark.parametrize("name", ["lms", "aclms", "qlms"])
def test_ready_regressors_equal_the_delay_line(name):
    x, d = noise(name, 60), noise(name, 60, 2, seed=1)
    rows = np.stack([np.concatenate([0 * x[:k], x[: 60 - k]]) for k in range(3)], axis=1)
    start = noise(name, 2, 6 if name == "aclms" else 3, seed=2)
    delayed, ready = Filter(name, taps=3, w=start), Filter(name, taps=3, w=start, regressors=True)
    assert_array_equal(ready.w, start)
    for mine, theirs in zip(ready(rows, d, history=True), delayed(x, d, history=True), strict=True):
        assert_allclose(mine, theirs, atol=1e-13)
    assert_allclose(ready.w, delayed.w, atol=1e-13)


def test_filtering_without_adapting_is_a_fixed_filter():
    x, f = noise("lms", 100), Filter("xe-nlmf", taps=3, w=[1, 0.5, -0.25])
    y = np.concatenate([f(piece, piece, adapt=False)[0] for piece in np.split(x, [41])])
    assert_allclose(y, lfilter([1, 0.5, -0.25], 1, x))
    assert_array_equal(f.w, [1, 0.5, -0.25])


def test_reset_returns_to_the_start():
    x, f = noise("lms", 100), Filter("gngd", taps=2, w=[1, 2])
    first = f(x, x)
    f.reset()
    assert_array_equal(f(x, x), first)


def test_weights_and_parameters_change_between_calls():
    f = Filter("q-lms", taps=2, mu=0.5, q=1)
    f([1], [1])
    f.w, f.mu = [0, 0], 1
    f.set(q=[1, 3])
    f([1], [1])
    assert_array_equal(f.w, [1, 2])
    with pytest.raises(ValueError, match="read-only"):
        f.w[0] = 0
    with pytest.raises(AttributeError):
        f.q = 2


def test_numpy_quaternion_arrays_go_in_and_come_out():
    x, start = noise("qlms", 30, 2), noise("qlms", 2, 2, 3)
    given = quaternion.as_quat_array(x)
    _, e = Filter("qlms", taps=3, w=quaternion.as_quat_array(start))(given, given)
    assert_array_equal(quaternion.as_float_array(e), Filter("qlms", taps=3, w=start)(x, x)[1])
    with pytest.raises(InputError, match="qlms"):
        Filter("lms", taps=3)(given[:, 0], given[:, 0])


def test_the_kernel_lets_other_threads_run():
    f, x = Filter("lms", taps=4096, mu=1e-5), noise("lms", 200_000)
    f(x[:1], x[:1])
    assert compiled_driver("float64").targetoptions["nogil"]
    twin, results = f.copy(), []
    worker = threading.Thread(target=lambda: results.append(twin(x, x)))
    worker.start()
    own = f(x, x)
    worker.join()
    assert_array_equal(results[0], own)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Filter("qlsm", taps=2), "did you mean `qlms`"),
        (lambda: Filter("absent.qg", taps=2), "absent.qg"),
        (lambda: Filter("lms", taps=0), "taps must be"),
        (lambda: Filter("lms", taps=2.5), "taps must be"),
        (lambda: Filter("lms", taps=10**12), "limit"),
        (lambda: Filter("lms", taps=2, mu=0), "must be positive"),
        (lambda: Filter("lms", taps=2, mu=np.nan), "must be positive"),
        (lambda: Filter("lms", taps=2, mu="0.1"), "real number"),
        (lambda: Filter("lms", taps=2, mu=[1, 2]), "real number"),
        (lambda: Filter("lms", taps=2, q=2), "unknown parameter `q`"),
        (lambda: Filter("xe-nlmf", taps=2, alpha=2), "from 0 to 1"),
        (lambda: Filter("q-lms", taps=2, q=[1, 2, 3]), "3 values"),
        (lambda: Filter("q-lms", taps=2, q=[1, 2, 3, 4])([1], [1]), "4 values"),
        (lambda: Filter("lms", taps=2, w=[1, 2, 3]), "shape of w"),
        (lambda: Filter("lms", taps=2, w=[1, np.nan]), "finite"),
        (lambda: Filter("lms", taps=2, w=[1, 1j]), "real"),
        (lambda: Filter("lms", taps=2, w=[1, 2])([[1, 2]], [1]), r"shape \(2, 2\)"),
        (lambda: Filter("lms", taps=2)([1, 2], [1]), "2 samples and d has 1"),
        (lambda: Filter("lms", taps=2)(1.0, 1.0), r"shape \(n,\)"),
        (lambda: Filter("lms", taps=2)(["1"], [1]), "numbers"),
        (lambda: Filter("qlms", taps=2)(np.ones((5, 2)), np.ones((5, 4))), r"\(n, 4\)"),
        (lambda: Filter("lms", taps=2, regressors=True)([1], [1]), "hold 2 values"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_the_channels_cannot_change():
    f = Filter("lms", taps=2)
    f([1.0], [1.0])
    with pytest.raises(InputError, match="1 input and 1 output channels"):
        f(np.ones((3, 2)), np.ones(3))


@pytest.mark.parametrize("name", ["nlms", "rls", "apa"])
def test_after_a_reset_it_is_as_a_new_filter_whatever_came_before(name):
    x, d = np.random.default_rng(0).normal(size=(2, 300))
    wanted = Filter(name, taps=9)(x, d)[0]
    f = Filter(name, taps=9)
    for before in (1e6 * x, x.astype(np.float32), np.column_stack([x, d])):
        f.reset()
        f(before, before)
        f.reset()
        assert f.peak == 0
        np.testing.assert_array_equal(f(x, d)[0], wanted)


def test_a_change_after_a_reset_is_kept():
    x, d = np.random.default_rng(0).normal(size=(2, 300))
    f = Filter("lms", taps=3, mu=0.01)
    f(x, d)
    f.reset()
    f.w = np.ones(3)
    np.testing.assert_array_equal(f(x, d)[0], Filter("lms", 3, mu=0.01, w=np.ones(3))(x, d)[0])
    f.reset()
    f.mu = 0.02
    np.testing.assert_array_equal(f(x, d)[0], Filter("lms", 3, mu=0.02)(x, d)[0])
