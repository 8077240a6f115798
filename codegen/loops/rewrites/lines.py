"""Whatever depends on x alone is found in a delay line, and is neither copied nor recomputed."""

from dataclasses import replace

from quatgrad.codegen.loops.graph.effects import Schedule
from quatgrad.codegen.loops.graph.sample import TAPS
from quatgrad.codegen.loops.graph.values import (
    FIRST_DERIVED,
    LENGTH,
    Axis,
    Moment,
    Slot,
    Value,
    at,
    delayed,
    is_signal,
    reads,
    substitute_reads,
    value,
)
from quatgrad.derive.core.expression import walk


def with_views(schedule: Schedule) -> Schedule:
    """Memory that holds earlier regressors, or functions of them, is written only at the finish."""
    while True:
        step = schedule.step
        views = {
            place: delayed(new, schedule.samples)
            for place, new in step.stores.items()
            if place.indices == (TAPS,) and _is_current_signal(new)
            if place not in schedule.start.stores
        }
        if not views:
            return _with_window_views(schedule)
        schedule = _viewing(schedule, views, {})


def _with_window_views(schedule: Schedule) -> Schedule:
    pushes = {
        node: node.data.place
        for node in schedule.step.advances
        if node.op == "window" and len(node.data.place.axes) == 2 and schedule.samples == 1
        if node.data.place.indices[0].extent != LENGTH and _is_current_signal(node.args[0])
    }
    views = {place: delayed(node.args[0], 1) for node, place in pushes.items()}
    lengths = tuple(dict.fromkeys(place.indices[0].extent for place in views))
    return replace(_viewing(schedule, views, pushes), lead_lengths=lengths)


def _depth(schedule: Schedule) -> int:
    """How far back the step reads the delay line."""
    return max([0, *(-node.data.time for node in schedule.step.values() if node.op == "input")])


def _is_current_signal(body: Value) -> bool:
    return is_signal(body) and all(leaf.indices == (TAPS,) for leaf in reads(body))


def _read_at(signal: Value, indices: tuple[Axis, ...]) -> Value:
    return substitute_reads(signal, lambda leaf: at(leaf, *indices))


def _viewing(schedule: Schedule, views: dict[Value, Value], pushes: dict[Value, Value]) -> Schedule:
    """`views` gives what each place holds before a step, and `pushes` the place of each window."""
    held: dict[Slot, Value] = {place.data: signal for place, signal in views.items()}

    def rule(node: Value) -> Value | None:
        if node.op == "memory" and node.data in held:
            return _read_at(held[node.data], node.indices)
        if node.op == "entry" and node.args[0] in pushes:
            return _read_at(node.args[0].args[0], node.indices)
        return None

    step = replace(
        schedule.step,
        stores={place: new for place, new in schedule.step.stores.items() if place not in views},
        advances=tuple(node for node in schedule.step.advances if node not in pushes),
    )
    schedule = replace(schedule, step=step).rewrite(rule)
    last = {place: _read_at(signal, place.indices) for place, signal in views.items()}
    depths = (-leaf.data.time for signal in views.values() for leaf in reads(signal))
    finish = replace(schedule.finish, stores={**schedule.finish.stores, **last})
    return replace(schedule, finish=finish, lead=max(schedule.lead, _depth(schedule), *depths))


def with_derived_lines(schedule: Schedule) -> Schedule:
    """A costly function of x gets a plane of its own, which takes one value for each sample."""
    planes: dict[Value, int] = {}

    def rule(node: Value) -> Value | None:
        if not node.axes or node.op == "reduce" or node.is_finite or not is_signal(node):
            return None
        leaves = reads(node)
        if len({(leaf.data.time, leaf.indices) for leaf in leaves}) > 1:
            return None
        if not any(inner.axes and inner.is_costly for inner in walk(node)):
            return None
        time, indices = leaves[0].data.time, leaves[0].indices
        function = _read_at(delayed(node, time), (TAPS,))
        plane = planes.setdefault(function, FIRST_DERIVED + len(planes))
        return value("input", data=Moment(time, plane), indices=indices)

    return replace(schedule.rewrite(rule), lines=tuple(planes))
