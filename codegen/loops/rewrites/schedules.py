"""Which rewrites each routine gets, and the machines that routines are written for."""

from dataclasses import replace
from functools import reduce

from quatgrad.codegen.kernel import Kernel
from quatgrad.codegen.loops.form.addresses import Machine
from quatgrad.codegen.loops.graph.effects import Effects, Schedule
from quatgrad.codegen.loops.graph.factored import Form, total
from quatgrad.codegen.loops.graph.grids import Expansion
from quatgrad.codegen.loops.graph.lowering import lower, lower_forecast, lower_starts
from quatgrad.codegen.loops.graph.passes import early_passes
from quatgrad.codegen.loops.graph.values import LENGTH, Result, Slot, Value, number, value
from quatgrad.codegen.loops.rewrites.ahead import with_correlations
from quatgrad.codegen.loops.rewrites.costly import with_costly_vectors_kept
from quatgrad.codegen.loops.rewrites.fusing import fused, with_fixed_vectors, with_quotients
from quatgrad.codegen.loops.rewrites.inner import with_inner_sums
from quatgrad.codegen.loops.rewrites.lines import with_derived_lines, with_views
from quatgrad.codegen.loops.rewrites.sliding import with_running_sums, with_sliding_squares
from quatgrad.codegen.loops.rewrites.triangles import with_triangles
from quatgrad.derive.core.expression import walk

# The lanes of C's widest vector, which a row of correlations must have room for.
C_WIDEST = 8
NUMBA = Machine(
    has_lanes=True, most_rows=8, most_jobs=16, most_totals=8, joins_rows=True, skips_updates=True
)
# For a small matrix, whose rows are best taken all together.
NUMBA_AT_ONCE = replace(NUMBA, most_jobs=24)
C = Machine(has_lanes=True, most_rows=4, most_jobs=12, table_row=C_WIDEST)
PLAIN_C = Machine(has_lanes=False)
ENSEMBLE = Machine(has_lanes=False, is_interleaved=True, most_totals=2)


def plain(kernel: Kernel, *, adapt: bool = True) -> Schedule:
    """The kernel as written: a pass for each stage of sums, and one to update."""
    return Schedule(lower(kernel, adapt=adapt))


def stepwise(kernel: Kernel, *, adapt: bool = True) -> Schedule:
    """For one sample at a call, which would not repay a start and a finish."""
    return with_quotients(plain(kernel, adapt=adapt))


def starting(kernel: Kernel) -> tuple[Schedule, Schedule]:
    """The starting values that are fixed, and those that depend on a parameter."""
    effects = lower_starts(kernel)
    tunable = {stored.key for stored in kernel.stored if stored.initial.symbols}

    def part(is_tunable: bool) -> Schedule:
        stores = {p: v for p, v in effects.stores.items() if (p.data.key in tunable) == is_tunable}
        return Schedule(Effects(stores, mirrors=tuple(p for p in effects.mirrors if p in stores)))

    return part(False), part(True)


def single(kernel: Kernel, *, adapt: bool = True) -> Schedule:
    """Takes any input, a sample at a time."""
    return streaming(Schedule(lowered(kernel, adapt=adapt)))


def forecasting(kernel: Kernel) -> Schedule | None:
    """As `single`, and each step first makes the forecast of the sample before it."""
    forecast, effects = lower_forecast(kernel, time=-1), lowered(kernel)
    if any(node.op == "window" for node in forecast.values()):
        return None
    both = replace(effects, stores={**effects.stores, **forecast.stores})
    return streaming(Schedule(both, lead=1))


def foreseeing(kernel: Kernel) -> Schedule:
    """One forecast, with nothing stored: it pushes on copies of the windows."""
    copies: dict[Value, Value] = {}

    def rule(node: Value) -> Value | None:
        if node.op != "window":
            return None
        place = node.data.place
        copy = value("memory", data=Slot("copy", row=len(copies)), indices=place.indices)
        copies[copy] = place
        return value("window", *node.args, data=node.data._replace(place=copy))

    return Schedule(lower_forecast(kernel).rebuild(rule), start=Effects(copies))


def measuring(kernel: Kernel, targets: dict[Value, Value]) -> Schedule:
    """Also gives the squared distance of the weights from their targets, before each update."""
    effects = lowered(kernel)
    gaps = [Form.of(value("sub", *pair)) for pair in targets.items()]
    squares = total(gap * gap for gap in gaps)
    distance = reduce(Form.summed, sorted(squares.axes, reverse=True), squares).value()
    stores = {**effects.stores, value("result", data=Result("distance")): distance}
    return streaming(Schedule(replace(effects, stores=stores)))


def responding(kernel: Kernel) -> Schedule:
    """The output alone, with d = 0, and with only the memory that it needs moving on."""
    held = lower(kernel, adapt=False)
    needed = {p: new for p, new in held.stores.items() if p.op == "result" and p.data.name == "y"}
    while True:
        read = {node.data for node in walk(*needed.values()) if node.op == "memory"}
        more = {p: new for p, new in held.stores.items() if p.data in read and p not in needed}
        if not more:
            break
        needed |= more
    effects = Effects(needed, labels=held.labels)
    effects = effects.rewrite(lambda node: number(0) if node.op == "desired" else None)
    return with_derived_lines(Schedule(effects))


def only_responds(kernel: Kernel) -> bool:
    """Whether holding gives the results of a step that adapts, and changes nothing."""
    held, stores = lower(kernel, adapt=False), lower(kernel).stores
    are_results = (p.op == "result" and stores[p] is new for p, new in held.stores.items())
    return not held.advances and all(are_results)


def overlaps_outputs(schedule: Schedule) -> bool:
    """Whether a step is so short that it pays to work on another output while it waits."""
    return all(len(node.axes) < 2 for node in schedule.step.values())


def has_rows(schedule: Schedule) -> bool:
    """Whether it passes over a matrix as tall as the regressor."""
    extents = ([axis.extent for axis in node.axes] for node in schedule.step.values())
    return [LENGTH, LENGTH] in extents


def bulk(schedule: Schedule) -> int:
    """The operations in its passes, which the time to compile it follows."""
    return sum(bool(node.axes) for node in schedule.step.values())


def lowered(kernel: Kernel, *, adapt: bool = True, uniform: bool = False) -> Effects:
    """A sum is split at its gains if that saves a pass."""
    effects = lower(kernel, adapt=adapt, uniform=uniform)
    if len(early_passes(effects)) < 2 or kernel.matrices:
        return effects
    split = lower(kernel, adapt=adapt, uniform=uniform, expansion=Expansion.ONE_FACTOR)
    return min(effects, split, key=lambda candidate: len(early_passes(candidate)))


def streaming(
    schedule: Schedule, *, views: bool = False, lags: int = 0, fuse: bool = True
) -> Schedule:
    """With the rewrites that repay a start and a finish."""
    schedule = with_sliding_squares(with_triangles(schedule))
    schedule = with_derived_lines(with_views(schedule) if views else schedule)
    schedule = with_correlations(schedule, lags) if lags else schedule
    schedule = with_quotients(with_fixed_vectors(with_running_sums(schedule)))
    schedule = with_inner_sums(schedule)
    schedule = replace(fused(schedule) if fuse else schedule, is_streaming=True)
    return with_costly_vectors_kept(schedule)
