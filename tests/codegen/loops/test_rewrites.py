"""Filters drawn at random give the same results on the fast schedules as on the plain one."""

import math
import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from quatgrad import Diverged, Filter
from quatgrad.codegen.loops.numba_source import numba_source
from quatgrad.codegen.loops.rewrites.blocks import Choice, candidates
from quatgrad.derive.core.algebra import Algebra
from quatgrad.runtime.designs import find_design, import_source

# Each piece invites one rewrite or more: views, derived lines, running sums, split sums, and so on.
REGRESSORS = [
    "x",
    "previous(x)",
    "previous(previous(x))",
    "(x / (1 + abs(x)) + x)",
    "previous(x * exp(-abs(x)))",
    "(q * x)",
    "(x * window(e, L))",
    "((1 + abs(w) / (1 + sum(abs(w)))) * x)",
    "(x / (1 + sqrt(abs(w))))",
    "(window(x, K) @ window(d, K))",
    "(x * atan(re(H(x) @ window(e, L))))",
]
GAINS = [
    "conj(e)",
    "conj(previous(e))",
    "where(abs(e) > 0.3, conj(e), 0)",
    "where(abs(e) > 0.9, conj(e) / (1 + abs2(x)), 0)",
    "conj(e) / (1 + abs2(x))",
    "conj(e) / (1 + abs2(window(e, L)) + abs(sum(window(d, K))))",
    "conj(e) / (1 + abs(H(x) @ previous(x)))",
    "conj(e) / (1 + max(abs(w)) + re(H(x) @ ((1 + abs(w) * abs(e)) * x)))",
]
UPDATES = [
    "w += {change}",
    "w += {change} - w / 50",
    "w += {change} - sign(re(w)) / 500",
    "w += {change} - w * exp(-abs(w)) / 100",
    "v: {algebra}[L]\nv.next = v / 2 + {change}\nw += v.next",
    "P: Hermitian({algebra}[L, L]) = eye(L)\n"
    "P.next = P * 0.9 + x @ H(x) / 10\nw += P.next @ ({change}) / (1 + re(trace(P)) / L)",
    "A: {algebra}[L, L] = eye(L)\nA += x @ H(previous(x)) / 50 - A / 50\nw += A @ ({change})",
    "w.next = (w + {change}) / (1 + abs2(e) / 100)",
    "P: Hermitian({algebra}[L, L]) = eye(L)\ng = P @ x\n"
    "P.next = (P - g @ H(g) / (0.9 + re(H(x) @ g))) / (0.9 + re(trace(P)) / L / 50)\n"
    "w += P.next @ ({change})",
    "B: {algebra}[L, K]\nB.next = 0.8 * B + x @ H(window(e, K)) / 9\n"
    "w += {change} + B @ window(d, K) / 50",
    "X = window(x / (1 + abs(x)), K)\nw += X @ inv(eye(K) + H(X) @ X) @ H(X) @ ({change})",
]
# Taps, inputs and outputs. The lengths fall on both sides of each change of routine.
SIZES = [(1, 1, 1), (8, 1, 1), (13, 1, 2), (5, 2, 2), (50, 1, 1), (130, 1, 1)]


def drawn_filter(seed):
    rng = random.Random(seed)
    algebra = rng.choice(["Real", "Real", "Complex", "Quaternion"])
    change = f"mu * {rng.choice(REGRESSORS)} * {rng.choice(GAINS)}"
    return (
        f"x: {algebra}[L]; w: {algebra}[L]; d: {algebra}; K: Length = 3\n"
        "mu: Positive = 0.01; q: Positive[L] = 1.5\n"
        f"e = d - H(w) @ {rng.choice(['x', 'x', rng.choice(REGRESSORS[:6])])}\n"
        + UPDATES[seed % len(UPDATES)].format(change=change, algebra=algebra)
    )


def every_way(kernel):
    """A module for each block, whether or not it is ever judged the quickest."""
    found = list(candidates(kernel))
    if kernel.algebra is Algebra.REAL and not kernel.matrices:
        found += [replace(block, has_copies=True) for block in found]
    for block in found:
        with patch("quatgrad.codegen.loops.numba_source.blocks") as blocks:
            blocks.return_value = [Choice(block, math.inf)]
            yield import_source(numba_source(kernel, ""))


def as_chosen(kernel):
    return [import_source(numba_source(kernel, ""))]


def assert_the_same(text, sizes, real=np.float64, ways=as_chosen):
    kernel = find_design(text).kernel
    modules = [import_source(numba_source(kernel, "", optimise=False)), *ways(kernel)]
    spec, rng = modules[0].FILTER, np.random.default_rng(0)
    tolerance = np.sqrt(np.finfo(real).eps)
    for taps, inputs, outputs in sizes:
        x, d = (rng.normal(size=(700, n, spec.parts)) / spec.parts for n in (inputs, outputs))
        x /= np.sqrt(1 + taps / 16)
        x[100, 0, 0] = d[[0, 400], -1, 0] = np.nan
        x, d = spec.numbers(x.astype(real)), spec.numbers(d.astype(real))
        found = []
        for module in modules:
            first, _, state = module.run(x[:61], d[:61], taps)
            second, _, state = module.run(x[61:], d[61:], taps, state)
            found.append({"first": first, "second": second, **state})
        for fast in found[1:]:
            for key, wanted in found[0].items():
                np.testing.assert_allclose(fast[key], wanted, tolerance, tolerance, err_msg=key)


@pytest.mark.parametrize("seed", range(len(UPDATES)))
def test_a_drawn_filter(seed):
    assert_the_same(drawn_filter(seed), SIZES[2:4])


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_two_registers_from_shifted_copies(real):
    text = "x: Real[L]; w: Real[L]; d: Real\ne = d - T(w) @ x\nw += e * x / 100 - w * abs(w) / 9"
    assert_the_same(text, [(257, 1, 1)], real)


@pytest.mark.parametrize("keeps", [0, 1e-200, 0.5, 1, 1.01, -0.9])
def test_a_matrix_kept_as_a_scalar_times_a_matrix_takes_any_scalar(keeps):
    text = f"""x: Real[L]; w: Real[L]; d: Real; A: Real[L, L] = eye(L); keeps: Real = {keeps}
e = d - T(w) @ x
A.next = keeps * A + x @ T(previous(x)) / 9
w += e * x / 50 + A @ x / 1e6"""
    assert next(candidates(find_design(text).kernel)).schedule.step.factors
    assert_the_same(text, [(9, 1, 1)], ways=every_way)


def test_a_pending_product_of_regressors_adds_nothing_at_the_start():
    text = """x: Real[L]; w: Real[L]; d: Real; A: Real[L, L]
e = d - T(w) @ x
A.next = A / (1 + abs2(w)) + x @ T(x) / 9
w += e * x / 50"""
    assert_the_same(text, [(7, 1, 1)], ways=every_way)


@pytest.mark.parametrize("extreme", ["max", "min"])
@pytest.mark.parametrize("tap", [0, 8, 18])
def test_an_extreme_does_not_pass_over_what_is_not_a_number(extreme, tap):
    text = f"x: Real[L]; w: Real[L]; d: Real\ne = d - {extreme}(sqrt(w) * x)\nw += 0 * w + e * x"
    w = np.ones(19)
    w[tap] = -1
    with pytest.raises(Diverged):
        Filter(text, taps=19, w=w).attempt(np.ones(1), np.ones(1))


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(40, 40 + 2 * len(UPDATES)))
def test_a_drawn_filter_in_every_way(seed):
    assert_the_same(drawn_filter(seed), [(13, 1, 2), (70, 1, 1)], ways=every_way)


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(len(UPDATES), 40))
def test_a_drawn_filter_at_every_size(seed):
    assert_the_same(drawn_filter(seed), SIZES)
