"""Which rewrites apply. That they keep the results is tested in `test_rewrites.py`."""

import numpy as np
import pytest

from quatgrad.codegen.loops.graph.counts import lowered_operations
from quatgrad.codegen.loops.graph.idling import idle
from quatgrad.codegen.loops.graph.passes import early_passes, final_passes
from quatgrad.codegen.loops.graph.sample import TAPS
from quatgrad.codegen.loops.rewrites import schedules
from quatgrad.codegen.loops.rewrites.blocks import blocks
from quatgrad.derive.core.expression import walk
from quatgrad.runtime.designs import Design, find_design

START = """
x: Real[L]; w: Real[L]; d: Real; mu: Positive
y = T(w) @ x
e = d - y
"""


def kernel_of(update):
    return find_design(f"{START}w += {update}").kernel


def chosen(kernel, registers, inputs=1):
    suitable = (block for block, most in blocks(kernel) if registers <= most)
    return next(block for block in suitable if inputs == 1 or not block.needs_one_input)


def passes(schedule):
    return early_passes(schedule.step) + final_passes(schedule.step)


@pytest.mark.parametrize(
    ("update", "looks_ahead"),
    [
        ("-mu * diff(log(1 + e**2), w)", True),
        ("mu * e * x / (1 + sum(abs(x)))", True),
        ("mu * e * tanh(x) - mu * w / 100", True),
        ("mu * e * x / (1 + sum(abs(window(e, L))))", True),
        ("where(abs(e) > 1, mu * e * x / abs2(x), 0)", True),
        ("mu * previous(e) * previous(x)", True),
        ("mu * e * x - mu * sign(w) / 100", False),
        ("mu * e * x / sum((1 + abs(w) / (1 + sum(abs(w)))) * x**2)", False),
    ],
)
def test_a_users_filter_gets_one_pass_and_looks_ahead_where_that_is_exact(update, looks_ahead):
    kernel = kernel_of(update)
    assert len(passes(schedules.single(kernel))) == 1
    assert len(passes(schedules.plain(kernel))) >= 2
    assert (chosen(kernel, 30).schedule.samples > 1) == looks_ahead


def test_a_norm_reuses_the_correlations():
    assert len(chosen(Design("nlms").kernel, 30).schedule.correlations) == 1


def test_a_costly_function_of_x_is_computed_once_for_each_sample():
    schedule = schedules.single(kernel_of("mu * e * (cosh(tanh(x)) + x)"))
    assert len(schedule.lines) == 1
    assert not any(node.axes and node.is_costly for node in schedule.step.values())


def test_earlier_regressors_are_not_copied():
    schedule = chosen(kernel_of("mu * e * abs(w) * previous(previous(x))"), 30).schedule
    assert schedule.lead == 2
    assert [place.data.key for place in schedule.step.stores if place.axes] == ["w"]


def test_a_pass_that_cannot_look_ahead_does_not_wait_for_the_error_before_it():
    step = chosen(kernel_of("mu * e * x - mu * sign(w) / 100"), 2).schedule.step
    (new,) = (new for place, new in step.stores.items() if place.axes)
    assert not any(node.op == "desired" for node in walk(new))


@pytest.mark.parametrize("name", ["rls", "qrls"])
def test_least_squares_takes_one_pass_over_one_triangle(name):
    schedule = schedules.single(Design(name).kernel)
    assert [p.nest.is_triangular for p in passes(schedule) if len(p.nest.axes) > 1] == [True]
    assert not schedule.step.mirrors


def test_the_gram_matrix_of_a_projection_slides():
    schedule = chosen(Design("apa").kernel, 30).schedule
    assert max(len(found.nest.axes) for found in passes(schedule)) == 2


def test_a_projection_combines_its_columns_in_the_pass_that_updates():
    (update,) = (
        p for p in passes(chosen(Design("apa").kernel, 30).schedule) if p.nest.axes == (TAPS,)
    )
    assert any(node.op == "reduce" and node.axes for node in walk(*(j.body for j in update.jobs)))


def test_a_large_matrix_is_scaled_apart_and_a_small_one_is_left_pending():
    kernel = Design("rls").kernel
    assert chosen(kernel, 8).schedule.step.factors
    assert "pending" in {place.data.name for place in chosen(kernel, 1).schedule.step.stores}


def test_a_short_filter_that_seldom_updates_sums_its_norm_only_then():
    kernel = kernel_of("where(abs(e) > 1, mu * e * x / abs2(x), 0)")
    assert not chosen(kernel, 2).schedule.step.carried


@pytest.mark.parametrize(("leak", "rests"), [("", True), (" - w / 100", False)])
def test_the_weights_are_not_stored_while_nothing_changes_them(leak, rests):
    kernel = kernel_of(f"mu * where(abs(e) > 1, e, 0) * x{leak}")
    (last,) = final_passes(chosen(kernel, 30).schedule.step)
    assert (idle(last) is not None) == rests


@pytest.mark.parametrize("name", ["lms", "nclms", "qlms"])
@pytest.mark.parametrize("registers", [1, 8, 9, 72, 10**6])
def test_many_inputs_have_a_block_at_every_size(name, registers):
    assert chosen(Design(name).kernel, registers, inputs=2).schedule.is_streaming


@pytest.mark.parametrize(
    ("name", "multiplications", "additions"),
    [
        ("lms", {("L",): 2, (): 1}, {("L",): 2}),
        ("qlms", {("L",): 32, (): 4}, {("L",): 32}),
    ],
)
def test_operation_counts(name, multiplications, additions):
    counted = lowered_operations(Design(name).kernel)
    assert counted == {"multiplications": multiplications, "additions": additions}


@pytest.mark.parametrize(("real", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
@pytest.mark.parametrize("taps", [8, 9, 64, 65, 129, 576, 577])
def test_the_lengths_at_which_routines_change_agree_with_numpy(real, tolerance, taps):
    x, d = np.random.default_rng(taps).normal(size=(2, 2001, 2)).astype(real)
    x[700] = d[1900, 1] = np.nan
    runs = (Design("nlms").module(target).run for target in ("numba", "numpy"))
    fast, plain = (run(x[:, 0], d, taps, mu=1e-3)[0] for run in runs)
    np.testing.assert_allclose(fast, plain, atol=tolerance)


@pytest.mark.parametrize(("real", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-2)])
@pytest.mark.parametrize(
    "taps", [17, *(pytest.param(n, marks=pytest.mark.sweep) for n in (1, 8, 16, 32, 37, 64, 65))]
)
def test_each_build_of_a_matrix_agrees_with_numpy(real, tolerance, taps):
    x, d = np.random.default_rng(taps).normal(size=(2, 1200)).astype(real)
    runs = (Design("rls").module(target).run for target in ("numba", "numpy"))
    fast, plain = (run(x, d, taps, lam=0.99, delta=1)[0] for run in runs)
    np.testing.assert_allclose(fast, plain, atol=tolerance)
