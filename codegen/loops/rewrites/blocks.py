"""The ways to filter a long stretch, and which is quickest for a regressor of each size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from quatgrad.codegen.kernel import Kernel
from quatgrad.codegen.loops.form.addresses import Machine
from quatgrad.codegen.loops.graph.effects import Schedule
from quatgrad.codegen.loops.graph.grids import Expansion
from quatgrad.codegen.loops.graph.idling import is_seldom
from quatgrad.codegen.loops.graph.lowering import lower
from quatgrad.codegen.loops.graph.passes import early_passes
from quatgrad.codegen.loops.rewrites.costs import Estimate
from quatgrad.codegen.loops.rewrites.pending import with_pending_updates
from quatgrad.codegen.loops.rewrites.scales import with_scaled_matrices
from quatgrad.codegen.loops.rewrites.schedules import NUMBA, NUMBA_AT_ONCE, lowered, streaming
from quatgrad.derive.core.algebra import Algebra

# The fewest samples in a row that repay the start of a block.
LEAST_BLOCK = 16

# The classes of regressor: the most registers that it fills, the number that it is judged at, and
# whether it may be read from shifted copies, which only a line of middling length has room for.
_SIZES: list[tuple[float, int, bool]] = [(1, 1, False), (2, 2, False), (4, 3, False), (8, 7, False)]
_SIZES += [(math.inf, 28, True), (math.inf, 128, False)]
# The samples that may share a pass. A quaternion pass fills the processor without looking ahead.
_LOOK_AHEAD = {Algebra.REAL: (8, 4), Algebra.COMPLEX: (4, 2), Algebra.QUATERNION: ()}
_TRIAL_SAMPLES = 3
_PENDING_LAGS = 2
_MOST_CORRELATIONS = 4
_MOST_SUMS = 12


@dataclass(frozen=True)
class Block:
    """Faster than `single` on a long stretch. Each per-tap parameter must have one value."""

    schedule: Schedule
    has_copies: bool = False
    machine: Machine = NUMBA

    @property
    def needs_one_input(self) -> bool:
        return self.has_copies or bool(self.schedule.lags)


class Choice(NamedTuple):
    block: Block
    most_registers: float


def blocks(kernel: Kernel) -> list[Choice]:
    """A filter takes the first that suits its size and its number of inputs."""
    estimates = [(block, Estimate(block.schedule)) for block in candidates(kernel)]
    # Only a real pass over vectors is light enough for its loads to hold it up.
    may_copy = kernel.algebra is Algebra.REAL and not kernel.matrices
    for_one_input = _quickest(estimates, may_copy)
    if not any(choice.block.needs_one_input for choice in for_one_input):
        return for_one_input
    general = [(block, estimate) for block, estimate in estimates if not block.needs_one_input]
    return for_one_input + _quickest(general, may_copy=False)


def _quickest(estimates: list[tuple[Block, Estimate]], may_copy: bool) -> list[Choice]:
    choices: list[Choice] = []
    for most, typical, has_copies in _SIZES:
        if has_copies and not may_copy:
            continue
        cycles = [estimate.cycles(typical) for _, estimate in estimates]
        block, _ = estimates[cycles.index(min(cycles))]
        block = replace(block, has_copies=has_copies)
        if choices and choices[-1].block == block:
            choices.pop()
        choices.append(Choice(block, most))
    return choices


def c_block(kernel: Kernel) -> Block | None:
    """C has one, for all sizes. A table of correlations repays its memory only by looking ahead."""
    if ahead := _looking_ahead(kernel):
        return Block(ahead)
    viewing = streaming(Schedule(lowered(kernel, uniform=True)), views=True)
    has_per_tap = any(parameter.per_tap for parameter in kernel.parameters)
    return Block(viewing) if viewing.lead or has_per_tap else None


def candidates(kernel: Kernel) -> Iterator[Block]:
    effects = lowered(kernel, uniform=True)
    yield Block(streaming(with_scaled_matrices(effects), views=True))
    if any(map(is_seldom, effects.values())):
        # The sums that only such a gain needs can then be left until it is needed.
        yield Block(streaming(Schedule(effects), views=True, fuse=False))
    if pending := with_pending_updates(effects):
        yield Block(streaming(pending, views=True), machine=NUMBA_AT_ONCE)
        correlated = streaming(pending, views=True, lags=_PENDING_LAGS)
        if correlated.correlations and _is_light(correlated) and not kernel.matrices:
            yield Block(correlated)
    if ahead := _looking_ahead(kernel):
        yield Block(ahead)


def _looking_ahead(kernel: Kernel) -> Schedule | None:
    def ahead(samples: int) -> Schedule | None:
        effects = lower(kernel, samples, uniform=True, expansion=Expansion.BOTH_FACTORS)
        schedule = streaming(Schedule(effects, samples=samples), views=True, lags=samples)
        return schedule if _is_light(schedule) and not early_passes(schedule.step) else None

    # A short trial shows cheaply whether a sum would wait on the samples before it.
    if not _LOOK_AHEAD[kernel.algebra] or kernel.matrices or not ahead(_TRIAL_SAMPLES):
        return None
    return next(filter(None, map(ahead, _LOOK_AHEAD[kernel.algebra])), None)


def _is_light(schedule: Schedule) -> bool:
    return (
        len(schedule.step.carried) <= _MOST_SUMS
        and len(schedule.correlations) <= _MOST_CORRELATIONS
    )
