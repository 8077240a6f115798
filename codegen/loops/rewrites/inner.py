"""A few columns are combined tap by tap, inside the pass that uses their sum."""

from dataclasses import replace

from quatgrad.codegen.loops.graph.effects import Schedule
from quatgrad.codegen.loops.graph.passes import job_of
from quatgrad.codegen.loops.graph.sample import TAPS
from quatgrad.codegen.loops.graph.values import (
    BOUND,
    LENGTH,
    Value,
    operands,
    reads,
    renamed,
    renaming,
    substitute_reads,
    value,
)
from quatgrad.derive.core.expression import walk


def with_inner_sums(schedule: Schedule) -> Schedule:
    """An update such as X @ g, where X is a window of regressors, then needs no array or pass."""
    step = schedule.step
    updates = {place: new for place, new in step.stores.items() if place.indices == (TAPS,)}
    others = (new for place, new in step.stores.items() if place not in updates)
    apart = [leaf.args[0] for new in updates.values() for leaf in reads(new) if leaf.op == "entry"]
    scalars = (node for new in updates.values() for node in operands(new) if not node.axes)
    needed = set(walk(*others, *step.advances, *scalars, *(a for n in apart for a in n.args)))
    # By the time of the update, these may have taken in their scalars.
    rescaled = {place.data for place in step.factors}

    def rule(leaf: Value) -> Value | None:
        if leaf.op != "entry" or leaf.args[0] in needed or not _combines_columns(leaf.args[0]):
            return None
        job = job_of(leaf.args[0])
        assert job.reduction is not None
        if any(read.data in rescaled for read in reads(job.body) if read.op == "memory"):
            return None
        axis = job.reduction.axis
        body = renamed(job.body, {axis.name: BOUND, **renaming(job.indices, leaf.indices)})
        return value("reduce", body, data=job.reduction._replace(axis=axis._replace(name=BOUND)))

    stores = {place: substitute_reads(new, rule) for place, new in updates.items()}
    return replace(schedule, step=replace(step, stores={**step.stores, **stores}))


def _combines_columns(node: Value) -> bool:
    if node.op != "array" or node.is_invariant:
        return False
    job = job_of(node)
    if not job.reduction or job.reduction.kind != "sum" or job.reduction.is_triangular:
        return False
    are_regressors = [axis.extent == LENGTH for axis in job.axes]
    inside = walk(job.body, skip=lambda inner: bool(inner.indices) or not inner.axes)
    return (
        are_regressors == [True, False]
        and all(job.indices[0] not in leaf.indices[:-1] for leaf in reads(job.body))
        and not any(inner.is_costly for inner in inside if inner.axes)
    )
