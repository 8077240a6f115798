"""The ways to filter a long stretch, and which is quickest for a regressor of each size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from quatgrad.codegen.kernel import Kernel
from quatgrad.codegen.loops.form.addresses import Machine
from quatgrad.codegen.loops.graph.effects import Schedule
from quatgrad.codegen.loops.graph.grids import Expansion
from quatgrad.codegen.loops.graph.lowering import lower
from quatgrad.codegen.loops.graph.passes import early_passes
from quatgrad.codegen.loops.rewrites.costs import Estimate, is_seldom
from quatgrad.codegen.loops.rewrites.pending import with_pending_updates
from quatgrad.codegen.loops.rewrites.scales import with_scaled_matrices
from quatgrad.codegen.loops.rewrites.schedules import NUMBA, NUMBA_AT_ONCE, lowered, streaming
from quatgrad.derive.core.algebra import Algebra

# The fewest samples in a row that repay the start of a block.
LEAST_BLOCK = 16

# Shifted copies of a longer line would not stay in the fastest cache.
_MOST_WITH_COPIES = 72
# The classes of regressor: the most registers that it fills, and the number that it is judged at.
_SIZES = {1: 1, 2: 2, 4: 3, 8: 7, _MOST_WITH_COPIES: 28, math.inf: 128}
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
    for most, typical in _SIZES.items():
        cycles = [estimate.cycles(typical) for _, estimate in estimates]
        block, _ = estimates[cycles.index(min(cycles))]
        block = replace(block, has_copies=may_copy and most == _MOST_WITH_COPIES)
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
