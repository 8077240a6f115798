"""The functions that compiled filters compute for themselves, a vector at a time."""

import numpy as np
import pytest

from quatgrad import Filter
from quatgrad.codegen.loops.rewrites import schedules
from quatgrad.codegen.loops.rewrites.costs import waits_for_divider
from quatgrad.runtime.designs import find_design

FUNCTIONS = {
    "exp(v)": np.exp,
    "log(v)": np.log,
    "tanh(v)": np.tanh,
    "cosh(v)": np.cosh,
    "atan(v)": np.arctan,
    "round(v)": np.rint,
    "sin(v)": np.sin,
    "cos(v)": np.cos,
    "1 / sqrt(v)": lambda v: 1 / np.sqrt(v),
    "abs(v)**1.5": lambda v: np.abs(v) ** 1.5,
}


def points(real):
    limits = np.finfo(real)
    scales = np.geomspace(limits.smallest_subnormal, limits.max / 2, 2001)
    near_overflow = np.log(float(limits.max)) + np.linspace(-1, 1, 41)
    near_zeros_of_waves = np.pi / 2 * np.unique(np.rint(np.geomspace(1, 1e6, 4001)))
    given = np.concatenate([np.linspace(0, 25, 4001), scales, near_overflow, near_zeros_of_waves])
    return np.concatenate([given, -given]).astype(real)


def through_filter(formula, v):
    """Values that are not finite are replaced, since no filter may keep one."""
    text = f"""
x: Real[L]; w: Real[L]; d: Real; found: Real[L]
e = d - T(w) @ x
v = x + w
f = {formula}
found.next = where(f == f, where(abs(f) < 1e30, f, 7), 8)
w += 0 * x + e * w
"""
    f = Filter(text, taps=len(v), regressors=True)
    f(v[None], np.zeros(1, v.dtype))
    return f.state["found"].ravel()


@pytest.mark.parametrize("real", [np.float64, np.float32])
@pytest.mark.parametrize("formula", FUNCTIONS)
def test_each_is_accurate_everywhere(formula, real):
    v = points(real)
    v = v[np.abs(v) < np.sqrt(np.finfo(real).max)]
    with np.errstate(all="ignore"):
        wanted = FUNCTIONS[formula](v.astype(np.float64))
    wanted = np.where(np.isnan(wanted), 8, np.where(np.abs(wanted) < 1e30, wanted, 7))
    # The error of a power grows with the logarithm of its result.
    units = 1000 if "**" in formula else 6
    limits = np.finfo(real)
    found = through_filter(formula, v)
    np.testing.assert_allclose(found, wanted, rtol=units * limits.eps, atol=limits.tiny)


def test_the_tanh_of_one_number_is_accurate():
    text = "x: Real[L]; w: Real[L] = 1; d: Real\ny = tanh(T(w) @ x)\nw += y * x\n"
    x = np.concatenate([np.linspace(-2, 2, 20_001), 10.0 ** np.arange(-300, 150)])
    y, _ = Filter(text, taps=1)(x, x, adapt=False)
    np.testing.assert_array_max_ulp(y, np.tanh(x), 4)


@pytest.mark.parametrize("real", [np.float64, np.float32])
@pytest.mark.parametrize("power", [0.5, -0.5])
def test_a_root_that_spares_the_divider_is_accurate_everywhere(power, real):
    formula = "sqrt(x / (1 + w * e))" if power > 0 else "1 / sqrt(x + w * e)"
    text = f"x: Real[L]; w: Real[L]; d: Real\ne = d - T(w) @ x\nw += {formula}\n"
    assert waits_for_divider(schedules.single(find_design(text).kernel))
    v = np.abs(points(real))
    v = v[(v < np.sqrt(np.finfo(real).max)) & ((v > 0) | (power > 0))]
    f = Filter(text, taps=len(v), regressors=True)
    f(v[None], np.zeros(1, real))
    np.testing.assert_array_max_ulp(
        f.w.astype(real), (v.astype(np.float64) ** power).astype(real), 2
    )
