"""What is left of a pass while a filter skips its updates."""

from typing import NamedTuple

from quatgrad.codegen.loops.graph.passes import Pass
from quatgrad.codegen.loops.graph.values import Value, number, operands, with_args
from quatgrad.derive.core.expression import walk


class Idle(NamedTuple):
    """The pass may be `shorter` while all these gains are zero."""

    gains: tuple[Value, ...]
    shorter: Pass


def is_seldom(gain: Value) -> bool:
    """Whether it is zero unless the error is large, as it seldom is once a filter has converged."""
    if not gain.is_guessable:
        return False
    greater, lesser, then, otherwise = gain.args
    if gain.data in ("<", "<="):
        greater, lesser = lesser, greater
    elif gain.data not in (">", ">="):
        return False
    if number(0) in (greater, lesser):
        return False
    if otherwise is number(0):
        return greater.is_late and not lesser.is_late
    return then is number(0) and lesser.is_late and not greater.is_late


def idle(found: Pass) -> Idle | None:
    """None unless a store can then be left out."""
    given = dict.fromkeys(node for job in found.jobs for node in operands(job.body))
    gains = tuple(filter(_is_mostly_zero, given))
    if not gains:
        return None
    jobs = [job._replace(body=_without(gains, job.body)) for job in found.jobs]
    needed = tuple(job for job in jobs if job.body is not job.target)
    return Idle(gains, Pass(found.nest, needed)) if len(needed) < len(jobs) else None


def _is_mostly_zero(gain: Value) -> bool:
    factors = {"mul": gain.args, "neg": gain.args, "div": gain.args[:1]}.get(gain.op, ())
    return is_seldom(gain) or any(map(_is_mostly_zero, factors))


def _without(gains: tuple[Value, ...], body: Value) -> Value:
    zero = number(0)

    def rule(node: Value) -> Value:
        if node.indices or not node.axes:
            return zero if node in gains else node
        args = [simpler[arg] for arg in node.args]
        if node.op in ("mul", "neg") and zero in args and all(arg.is_finite for arg in args):
            return zero
        if node.op in ("add", "sub") and args[1] is zero:
            return args[0]
        return args[1] if node.op == "add" and args[0] is zero else with_args(node, *args)

    simpler: dict[Value, Value] = {}
    for node in walk(body, skip=lambda node: bool(node.indices) or not node.axes):
        simpler[node] = rule(node)
    return simpler[body]
