"""Estimates the cycles that a schedule takes for each sample, to choose among schedules.

A short filter waits on its own recursion, and a long one on the work of its passes. The figures
are those of a recent x86-64 core. Only their proportions matter, and others are much alike.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from quatgrad.codegen.loops.graph.effects import Effects, Schedule
from quatgrad.codegen.loops.graph.idling import is_seldom
from quatgrad.codegen.loops.graph.passes import Job, Pass, early_passes, final_passes, in_place
from quatgrad.codegen.loops.graph.values import LENGTH, Slot, Value, operands
from quatgrad.derive.core.expression import walk

# From its operands to its result. A product and its sum are mostly one instruction.
_LATENCIES = {"add": 2, "sub": 2, "mul": 2.5, "div": 13, "reduce": 21, "where": 8, "running": 4}
_LATENCIES |= {"power": 90, "angle": 60, "solution": 60, "window": 6, "array": 4}
_FUNCTION_LATENCIES = {"abs": 2, "round": 3, "sign": 8, "sqrt": 20}
_OTHER_FUNCTION = 45
_SETTLING_STEPS = 6
# For each register of a pass, by kind of work. The three groups work side by side.
_MEMORY = {"aligned": 0.06, "unaligned": 0.67, "store": 0.66}
_ARITHMETIC = {"mul": 0.35, "add": 0.24, "sum": 0.24, "other": 0.19, "series": 17}
_DIVIDER = {"div": 0.6, "sqrt": 9}
# To fold a sum alone and among rows, to start a loop, and for a row of correlations.
_FOLD, _FOLD_OF_A_ROW, _LOOP, _CORRELATION = 1.5, 0.7, 4, 5.6
# The regressors whose passes are written out, and the loads that registers can then spare.
_WRITTEN_OUT, _MOST_HELD = 8, 48
# The share of a short pass that adds to the wait, if it needs the sums of the pass before and
# serves so few samples.
_EXPOSED, _FEW_SAMPLES = 0.3, 2
_LANES, _FURTHER_LENGTH = 8, 4


class Estimate:
    def __init__(self, schedule: Schedule) -> None:
        step, self._schedule = in_place(schedule.step), schedule
        self._waiting = _recursion(schedule.step)
        bodies = [job.body for found in final_passes(step) for job in found.jobs]
        given = (node for body in bodies for node in operands(body) if not node.indices)
        self._is_serial = any(node.is_late and node.op != "memory" for node in given)
        usual = set(walk(*step.roots, skip=is_seldom))
        self._passes = [
            _Work(found, _kinds(found, jobs))
            for found in early_passes(step) + final_passes(step)
            if (jobs := [j for j in found.jobs if j.target.op == "memory" or j.target in usual])
        ]

    def cycles(self, registers: int) -> float:
        """For each sample, with a regressor that fills so many registers."""
        samples = self._schedule.samples
        work = sum(each.cycles(registers) for each in self._passes) / samples
        tables = _CORRELATION * len(self._schedule.correlations)
        is_exposed = self._is_serial and registers <= _WRITTEN_OUT and samples <= _FEW_SAMPLES
        exposed = _EXPOSED * work if is_exposed else 0
        return math.hypot(self._waiting / samples + exposed, work + tables)


class _Work(NamedTuple):
    of: Pass
    kinds: Counter[str]

    def cycles(self, registers: int) -> float:
        (*outer, inner), kinds = self.of.nest.axes, self.kinds
        memory, arithmetic, divider = (
            sum(each * kinds[kind] for kind, each in group.items())
            for group in (_MEMORY, _ARITHMETIC, _DIVIDER)
        )
        is_loop, loads = registers > _WRITTEN_OUT, kinds["aligned"] + kinds["unaligned"]
        is_held = not outer and not is_loop and registers * loads <= _MOST_HELD
        each = math.hypot(0 if is_held else memory, arithmetic, divider)
        heights = (_LANES * registers if a.extent == LENGTH else _FURTHER_LENGTH for a in outer)
        width = (registers if inner.extent == LENGTH else 1) / (1 + self.of.nest.is_triangular)
        folds = (_FOLD_OF_A_ROW if outer else _FOLD) * kinds["sum"]
        return math.prod(heights) * (width * each + folds) + _LOOP * is_loop


def _kinds(found: Pass, jobs: Sequence[Job]) -> Counter[str]:
    """What the innermost loop does."""
    kinds = Counter("sum" if job.reduction else "store" for job in jobs)
    inside = walk(*(job.body for job in jobs), skip=lambda v: bool(v.indices) or not v.axes)
    return kinds + Counter(_kind(node) for node in inside if found.nest.axes[-1] in node.axes)


def _kind(node: Value) -> str:
    if node.indices:
        slides = node.op == "input" or node.op == "entry" and node.args[0].op == "window"
        return "unaligned" if slides else "aligned"
    if node.is_root:
        return "sqrt"
    if node.op in ("div", "mul", "neg"):
        return node.op
    return "series" if node.is_costly else "add" if node.op in ("add", "sub") else "other"


def waits_for_divider(schedule: Schedule) -> bool:
    """Whether its passes would still be as quick with their roots refined by multiplying."""
    vectors = [node for node in schedule.step.values() if node.axes and not node.is_invariant]
    kinds = Counter(map(_kind, vectors))
    arithmetic = (kinds["mul"] + kinds["other"] + kinds["series"]) / 2 + kinds["add"] / 10
    # A root takes the divider for 7.5 cycles and a quotient for 4. Refining takes 5 of arithmetic.
    return arithmetic + 5 * kinds["sqrt"] < 7 * kinds["sqrt"] + 4 * kinds["div"] - 1


def _recursion(step: Effects) -> float:
    """By how much each step is ready later than the one before, if any number can run at once."""
    kept = {p.data: new for p, new in (*step.stores.items(), *step.carried.items())}
    kept |= {node.data.place.data: node for node in step.values() if node.op == "window"}
    written: dict[Slot, float] = {}
    finishes = []
    for _ in range(2 * _SETTLING_STEPS):
        ready: dict[Value, float] = {}
        for node in step.values():
            start = max((ready[arg] for arg in _awaited(node)), default=0)
            ready[node] = (
                written.get(node.data, 0) if node.op == "memory" else start + _latency(node)
            )
        written = {slot: ready[new] for slot, new in kept.items()}
        finishes.append(max(written.values()))
    return (finishes[-1] - finishes[-1 - _SETTLING_STEPS]) / _SETTLING_STEPS


def _latency(node: Value) -> float:
    if node.op == "function":
        return _FUNCTION_LATENCIES.get(node.data, _OTHER_FUNCTION)
    if node.op == "where" and (node.is_extreme or node.is_guessable):
        return _LATENCIES["add"] if node.is_extreme else 0
    return _LATENCIES.get(node.op, 0)


def _awaited(node: Value) -> tuple[Value, ...]:
    if node.op != "where" or not node.is_guessable:
        return node.args
    return () if is_seldom(node) else node.args[2:]
