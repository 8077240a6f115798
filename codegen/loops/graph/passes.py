"""Groups the work on axes into passes: nests of loops, each of which serves several jobs."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from quatgrad.codegen.loops.graph.effects import Effects
from quatgrad.codegen.loops.graph.values import (
    LENGTH,
    Axis,
    Reduction,
    Slot,
    Value,
    reads,
    substitute,
    substitute_reads,
    tabulated,
    value,
    with_args,
)
from quatgrad.derive.core.expression import walk


class Job(NamedTuple):
    """`target` takes `body`, or its reduction, at each point of `indices`.

    The target is a place in memory, or else the array or the reduction itself.
    """

    target: Value
    indices: tuple[Axis, ...]
    body: Value
    reduction: Reduction | None

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (*self.indices, self.reduction.axis) if self.reduction else self.indices

    @property
    def is_triangular(self) -> bool:
        if self.reduction:
            return self.reduction.is_triangular
        return self.target.op == "memory" and self.target.data.is_triangular


class Nest(NamedTuple):
    """The axes, outermost first. If it `has_lanes`, the last is contiguous in every array.

    A triangular nest goes along each row only as far as the diagonal.
    """

    axes: tuple[Axis, ...]
    has_lanes: bool
    is_triangular: bool


@dataclass(frozen=True)
class Pass:
    nest: Nest
    jobs: tuple[Job, ...]


def is_job(node: Value) -> bool:
    return node.op == "array" or node.op == "reduce" and not node.axes


def job_of(node: Value, target: Value | None = None) -> Job:
    indices, inner = (node.data, node.args[0]) if node.op == "array" else ((), node)
    if inner.op == "reduce" and (inner.axes or not indices):
        return Job(target or node, indices, inner.args[0], inner.data)
    return Job(target or node, indices, inner, None)


def nest_of(job: Job) -> Nest:
    """Lanes run over the regressor if they can, and else over what is reduced."""
    strided = {a for leaf in reads(job.body) if leaf.op != "same" for a in leaf.indices[:-1]}
    strided |= set(job.indices[:-1])
    axes = tuple(sorted(job.axes)) if job.is_triangular else job.axes
    usable = [axis for axis in (axes[-1:] if job.is_triangular else axes) if axis not in strided]
    if job.reduction and job.reduction.kind != "sum":
        usable = [axis for axis in usable if axis == job.reduction.axis]
    if not usable:
        return Nest(axes, False, job.is_triangular)
    lanes = max(reversed(usable), key=lambda axis: axis.extent == LENGTH)
    return Nest((*(axis for axis in axes if axis != lanes), lanes), True, job.is_triangular)


def early_passes(effects: Effects, *, invariant: bool = False) -> list[Pass]:
    """Those that come before anything is stored. Jobs that wait on no other share a pass.

    What is invariant is computed once, apart from the rest.
    """
    bodies = (job_of(reduction).body for reduction in effects.carried.values())
    stage: dict[Value, int] = {}
    stages: dict[int, list[Job]] = {}
    for node in walk(
        *effects.stores.values(), *effects.advances, *effects.factors.values(), *bodies
    ):
        is_counted = is_job(node) and node.is_invariant == invariant
        stage[node] = max((stage[arg] for arg in node.args), default=0) + is_counted
        if is_counted:
            stages.setdefault(stage[node], []).append(job_of(node))
    return [found for index in sorted(stages) for found in _grouped(stages[index])]


def final_passes(effects: Effects) -> list[Pass]:
    """Those that store vectors and then matrices, and form what is carried."""
    stores = (Job(p, p.indices, new, None) for p, new in effects.stores.items() if p.axes)
    carried = (job_of(reduction, place) for place, reduction in effects.carried.items())
    return sorted(_grouped([*stores, *carried]), key=lambda found: len(found.nest.axes))


def _grouped(jobs: Iterable[Job]) -> list[Pass]:
    """Each block of a matrix has a pass of its own, since two would not fit the registers."""
    groups: dict[tuple[Nest, Hashable], list[Job]] = {}
    for job in jobs:
        leaves = (*reads(job.body), job.target)
        slots = (leaf.data for leaf in leaves if leaf.op == "memory" and len(leaf.axes) > 1)
        blocks = frozenset((slot.key, slot.row, slot.column) for slot in slots if slot.key)
        groups.setdefault((nest_of(job), blocks), []).append(job)
    return [Pass(nest, tuple(group)) for (nest, _), group in groups.items()]


def in_place(effects: Effects) -> Effects:
    """Adds the arrays that the passes need to do no work twice, and to overwrite memory safely."""
    effects = effects.rebuild(lambda node: _with_vectors_apart(node) if is_job(node) else None)
    stores = {
        place: _vectors_apart(Job(place, place.indices, new, None)) if place.axes else new
        for place, new in effects.stores.items()
    }
    effects = replace(effects, stores=stores)
    at_hand = {
        job.body: value("entry", job.target, indices=job.indices)
        for node in effects.values()
        if node.op == "array" and not (job := job_of(node)).reduction and len(job.indices) == 1
        if job.body.axes and not job.body.indices
    }
    stores, carried = dict(effects.stores), dict(effects.carried)
    overwritten: set[Slot] = set()
    for found in final_passes(effects):
        overwritten |= {job.target.data for job in found.jobs}
        in_step = {job.target for job in found.jobs if not job.reduction}
        for job in found.jobs:
            body = substitute(job.body, lambda node: at_hand.get(node) if node.axes else node)
            copies = {
                leaf: tabulated(leaf)
                for leaf in reads(body)
                if leaf.op == "memory" and leaf.data in overwritten and leaf not in in_step
            }
            body = substitute_reads(body, copies.get)
            if job.reduction:
                carried[job.target] = with_body(carried[job.target], body)
            else:
                stores[job.target] = body
    return replace(effects, stores=stores, carried=carried)


def with_body(node: Value, body: Value) -> Value:
    if node.op == "array" and job_of(node).reduction:
        return with_args(node, with_args(node.args[0], body))
    return with_args(node, body)


def _with_vectors_apart(node: Value) -> Value:
    return with_body(node, _vectors_apart(job_of(node)))


def _vectors_apart(job: Job) -> Value:
    """A vector in a matrix's pass is computed beforehand, unless it only scales a row."""
    if len(job.axes) < 2:
        return job.body
    innermost = nest_of(job).axes[-1]

    def rule(node: Value) -> Value | None:
        if node.indices or not node.axes:
            return node
        scales_row = node.op == "mul" and innermost not in node.axes
        scales_row &= all(arg.indices or not arg.axes for arg in node.args)
        return None if len(node.axes) > 1 or scales_row or node.op == "neg" else tabulated(node)

    return substitute(job.body, rule)
