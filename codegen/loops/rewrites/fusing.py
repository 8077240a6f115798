"""One pass updates the state and, while it is at hand, forms the next step's sums."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from quatgrad.codegen.loops.graph.effects import Effects, Schedule
from quatgrad.codegen.loops.graph.passes import is_job, job_of, with_body
from quatgrad.codegen.loops.graph.values import (
    Slot,
    Value,
    at,
    costly_vectors,
    delayed,
    number,
    renamed,
    renaming,
    substitute,
    substitute_reads,
    tabulated,
    value,
    varying,
)


def fused(schedule: Schedule) -> Schedule:
    step = schedule.step
    written = {place.data: place for place in step.stores if place.axes}
    first = [n for n in step.values() if is_job(n) and _is_first(n, written, bool(step.mirrors))]
    places = {
        node: value(
            "memory",
            data=Slot(step.labels.get(node, "total"), row=index),
            indices=job_of(node).indices,
        )
        for index, node in enumerate(first)
    }

    def from_memory(node: Value) -> Value | None:
        if node.op == "entry" and node.args[0] in places:
            return at(places[node.args[0]], *node.indices)
        return places.get(node)

    step = step.rewrite(from_memory)
    # A costly vector that both the sums and the update need is carried too.
    in_sums = costly_vectors(*(job_of(node).body for node in first if node.op == "reduce"))
    vectors = {
        node: value("memory", data=Slot("known", row=index), indices=tuple(node.axes))
        for index, node in enumerate(n for n in costly_vectors(*step.roots) if n in in_sums)
    }
    step = step.rewrite(vectors.get)

    def updated(leaf: Value) -> Value | None:
        if leaf.op != "memory" or leaf.data not in written:
            return None
        place = written[leaf.data]
        return renamed(step.stores[place], renaming(place.indices, leaf.indices))

    def next_time(body: Value) -> Value:
        return substitute_reads(delayed(body, -schedule.samples), updated)

    step = replace(
        step,
        stores={**step.stores, **{place: next_time(node) for node, place in vectors.items()}},
        carried={p: with_body(node, next_time(job_of(node).body)) for node, p in places.items()},
    )
    start = _after(schedule.start, places, vectors)
    return replace(schedule, start=replace(start, labels=step.labels), step=step)


def _after(start: Effects, sums: Mapping[Value, Value], vectors: Mapping[Value, Value]) -> Effects:
    """What the first step is given. It reads memory as the start leaves it."""
    given = {place.data: new for place, new in start.stores.items() if not new.axes}

    def started(body: Value) -> Value:
        return substitute_reads(body, lambda v: given.get(v.data) if v.op == "memory" else None)

    stores = {**start.stores, **{place: started(node) for node, place in vectors.items()}}
    carried = {place: with_body(node, started(job_of(node).body)) for node, place in sums.items()}
    return replace(start, stores=stores, carried=carried)


def _is_first(node: Value, written: Mapping[Slot, Value], is_mirrored: bool) -> bool:
    """Whether it is a reduction of the regressor and of memory, in the pass that writes that."""
    job, needed = job_of(node), varying(job_of(node).body)
    if not job.reduction or not needed:
        return False
    if not all(leaf.axes and leaf.op in ("input", "memory") for leaf in needed):
        return False
    kept = [leaf for leaf in needed if leaf.op == "memory"]
    if is_mirrored and any(leaf.data.is_hermitian for leaf in kept):
        return False
    changed = [leaf for leaf in kept if leaf.data in written]
    if len(job.axes) == 1:
        return all(len(leaf.indices) == 1 for leaf in changed)
    in_step = (leaf is written[leaf.data] and len(leaf.axes) == len(job.axes) for leaf in changed)
    return bool(changed) and all(in_step)


def with_fixed_vectors(schedule: Schedule) -> Schedule:
    """A vector that depends on the parameters alone is computed once."""

    def rule(node: Value) -> Value | None:
        if not node.is_invariant:
            return None
        if len(node.axes) == 1 and not node.indices:
            return tabulated(node)
        return None if len(node.axes) > 1 and not node.indices else node

    return schedule.rewrite(rule)


def with_quotients(schedule: Schedule) -> Schedule:
    """A reciprocal that comes last in its only product is a division, which is done sooner."""
    uses = Counter(arg for node in schedule.step.values() for arg in node.args)
    uses.update(schedule.step.roots)

    @cache
    def rule(node: Value) -> Value | None:
        if node.op != "mul":
            return None
        earlier, last = node.args
        is_reciprocal = last.op == "div" and last.args[0] is number(1) and uses[last] == 1
        if not is_reciprocal or last.axes != node.axes:
            return None
        return value("div", substitute(earlier, rule), substitute(last.args[1], rule))

    return replace(schedule, step=schedule.step.rewrite(rule))
