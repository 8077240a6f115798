"""Roots, quotients and functions of each tap, which take far longer than a product."""

from dataclasses import replace

from quatgrad.codegen.loops.graph.effects import Schedule
from quatgrad.codegen.loops.graph.passes import early_passes, final_passes
from quatgrad.codegen.loops.graph.values import costly_vectors, tabulated


def with_costly_vectors_kept(schedule: Schedule) -> Schedule:
    """One that an earlier pass has computed is read back by the update."""
    step = schedule.step
    early, final = (
        costly_vectors(*(job.body for found in passes for job in found.jobs))
        for passes in (early_passes(step), final_passes(step))
    )
    arrays = tuple(tabulated(node).args[0] for node in early if node in final)
    return replace(schedule, step=replace(step, advances=step.advances + arrays))
