"""A compiled filter that keeps its state between calls."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from quatgrad.codegen.loops.support.areas import Placement, Sizes, further_lengths
from quatgrad.codegen.loops.support.builds import (
    MOST_REPEATS,
    PADDING,
    Build,
    lanes_of,
    registers_of,
    sized,
)
from quatgrad.codegen.loops.support.compiling import compiled_routine
from quatgrad.codegen.loops.support.driver import Plan, compiled_driver
from quatgrad.codegen.loops.support.frames import Frame, Printed
from quatgrad.generated.support.interface import (
    LINES,
    RUNAWAY,
    Array,
    Diverged,
    Layout,
    Results,
    Specification,
    State,
)

# The samples of a chunk stay in the fastest cache, and the values of a piece in memory.
_CHUNK, _CHUNK_OF_MANY, _MANY_INPUTS, _PIECE = 512, 32, 16, 2**18
# A state of more numbers than this is not worth a copy to restart from.
_MOST_REMEMBERED = 2**17
# Shifted copies of a longer line would not stay in the fastest cache.
_LONGEST_COPIED = 576
_RUNAWAY_POWER = RUNAWAY**2


class Routine(NamedTuple):
    """If it `is_sized`, short filters get builds of their own, with their passes written out.

    A statement may be written `repeats` times. If it `has_rows`, it passes over a matrix as tall as
    the regressor.
    """

    body: Callable[[Frame], None]
    repeats: int
    is_sized: bool
    has_rows: bool


class Block(NamedTuple):
    """A routine for `samples` at a time, on a stretch of `least` or more after a lead of others.

    The lead is `lead` and the further lengths at `lead_lengths`. Each per-tap parameter must have
    one value. It suits a regressor that fills `most_registers` or fewer, and may need room for
    shifted copies of the delay line.
    """

    routine: Routine
    least: int
    samples: int = 1
    lead: int = 0
    lead_lengths: tuple[int, ...] = ()
    needs_one_input: bool = False
    most_registers: float = math.inf
    has_copies: bool = False

    def suits(self, layout: Layout) -> bool:
        inputs = layout.channels[0]
        return (
            registers_of(layout.taps * inputs, layout.real.__name__) <= self.most_registers
            and (inputs == 1 or not self.needs_one_input)
            and (layout.taps <= _LONGEST_COPIED or not self.has_copies)
        )


class Routines(NamedTuple):
    """`single` takes any input, and `hold` does not adapt. `together` is `single` for all outputs.

    `foresee` makes one forecast. `forecasting` is `single`, with the forecast of the sample before.
    A filter takes the first of `blocks` that suits it.
    """

    printed: Printed
    single: Routine
    hold: Routine
    together: Routine | None = None
    blocks: tuple[Block, ...] = ()
    foresee: Routine | None = None
    forecasting: Routine | None = None


@dataclass(frozen=True, eq=False)
class _Arrangement:
    """All that follows from a filter and its sizes. `total` counts the numbers of its memory."""

    routines: Routines
    real: Any
    placement: Placement
    plan: Plan
    total: int
    block: Routine | None


@lru_cache(maxsize=64)
def _arranged(
    routines: Routines, parts: int, is_blind: bool, layout: Layout, lengths: tuple[int, ...]
) -> _Arrangement:
    taps, (inputs, outputs) = int(layout.taps), layout.channels
    block = next((block for block in routines.blocks if block.suits(layout)), None)
    lead = block.lead + sum(lengths[index] for index in block.lead_lengths) if block else 0
    samples = block.samples if block else 1
    # Correlations are summed for `taps` samples at a time, so a chunk holds whole such groups.
    chunk = max(_CHUNK // taps, 2) * taps if inputs <= _MANY_INPUTS else _CHUNK_OF_MANY
    chunk = chunk // samples * samples + lead
    sizes = Sizes(taps, inputs, outputs, taps * inputs, inputs, chunk, PADDING, lengths=lengths)
    plane = sizes.padded((chunk + taps) * inputs + 2 * PADDING)
    copies = lanes_of(layout.real.__name__) if block and block.has_copies else 0
    sizes = sizes._replace(plane=plane, copies=copies)
    placement = Placement(routines.printed.areas, sizes)
    areas = len(LINES) * sizes.padded((taps - 1) * inputs * parts)
    line = areas + placement.total + sizes.padded(inputs + PADDING)
    plan = Plan(
        taps=taps,
        inputs=inputs,
        outputs=outputs,
        parts=parts,
        chunk=chunk,
        plane=plane,
        is_blind=is_blind,
        areas=areas,
        line=line,
        kept=outputs * placement.stride["kept"],
        output_at=len(Plan._fields) + Sizes._fields.index("output"),
        picks_at=len(Plan._fields) + len(sizes.flat()),
        samples=samples,
        lead=lead,
        least_block=lead + block.least if block else 0,
    )
    total = line + len(LINES) * parts * plane
    return _Arrangement(routines, layout.real, placement, plan, total, block and block.routine)


@lru_cache(maxsize=64)
def _numbers(
    arranged: _Arrangement, adapt: bool, forecasts: bool, is_plain: bool, has_block: bool
) -> Array:
    """What the driver takes: the plan, with the addresses of compiled routines, and the sizes."""
    routines, plan, sizes = arranged.routines, arranged.plan, arranged.placement.sizes

    def address(routine: Routine | None, is_needed: bool = True) -> int:
        if routine is None or not is_needed:
            return 0
        build = Build(arranged.real.__name__, repeats=min(routine.repeats, MOST_REPEATS))
        build = sized(build, sizes, routine.has_rows) if routine.is_sized else build
        return int(compiled_routine(routine.body, routines.printed, build).address)

    is_ahead = has_block and plan.samples > 1
    together = address(routines.together, is_plain and plan.outputs > 1 and not is_ahead)
    plan = plan._replace(
        single=address(routines.single if adapt else routines.hold),
        together=together,
        block=address(arranged.block, has_block and not together),
        foresee=address(routines.foresee, forecasts),
        forecasting=address(routines.forecasting, forecasts and adapt),
    )
    return np.array([*plan, *sizes.flat()], np.int64)


class CompiledStream:
    """`Specification.signals` gives the layout."""

    def __init__(
        self,
        spec: Specification,
        routines: Routines,
        layout: Layout,
        parameters: Mapping[str, Any],
        state: Mapping[str, Any],
    ) -> None:
        self._spec, self.layout = spec, layout
        chosen = spec.settings(parameters, layout.taps, layout.channels[0])
        spec.sizes(layout, chosen)
        lengths = further_lengths(spec, chosen)
        self._arranged = arranged = _arranged(routines, spec.parts, spec.is_blind, layout, lengths)
        self._placement, self._plan, total = arranged.placement, arranged.plan, arranged.total
        room = np.zeros(total + PADDING, layout.real)
        self._memory = room[-room.ctypes.data % 64 // room.itemsize :][:total]
        self._areas = self._memory[self._plan.areas :]
        self._kept = self._memory[: self._plan.areas + self._plan.kept]
        self._nothing = self._memory[:0]
        self._widest_piece = max(1, _PIECE // max(self._plan.inputs, self._plan.outputs))
        sample = spec.numbers(np.empty((1, *layout.outputs, spec.parts), layout.real))
        self._dtype, self._tail = sample.dtype, sample.shape[1:]
        self._native_x = self._dtype, (*layout.inputs, *self._tail[len(layout.outputs) :])
        self._choose(chosen)
        self._peak = spec.least_peak * spec.least_peak
        if keys := {*state, *(key for key, stored in spec.stored.items() if stored.start)}:
            unpacked = spec.unpacked(state, layout, chosen)
            self._peak = unpacked["peak"] * unpacked["peak"]
            for key in keys - {"peak"}:
                view = self._view(key)
                view[...] = unpacked[key].reshape(view.shape)

    def restart_point(self) -> Callable[[], "CompiledStream"] | None:
        """What puts it back in its present state, unless a new stream would be as quick."""
        if self._kept.size > _MOST_REMEMBERED:
            return None
        kept, peak = self._kept.copy(), self._peak

        def restarted() -> CompiledStream:
            self._kept[:], self._peak = kept, peak
            return self

        return restarted

    def set(self, parameters: Mapping[str, Any]) -> None:
        self._choose(self._spec.settings(parameters, self.layout.taps, self.layout.channels[0]))

    def _choose(self, chosen: State) -> None:
        self._placement.set(self._areas, self._spec, chosen)
        per_tap = (value for value in chosen.values() if getattr(value, "ndim", 0))
        self._is_uniform = all(np.ptp(value) == 0 for value in per_tap)
        # The driver and its plan for a plain call of up to `_longest` samples, once compiled.
        self._ready: tuple[Any, Array] | None = None
        self._longest = -1

    def _view(self, key: str) -> Array:
        if key not in LINES:
            return self._placement.stored(self._areas, self._spec, key)
        plan = self._plan
        start = LINES.index(key) * plan.areas // len(LINES)
        line = self._memory[start : start + (plan.taps - 1) * plan.inputs * plan.parts]
        return line.reshape(-1, plan.inputs, plan.parts)

    def state(self) -> State:
        unpacked: State = {key: self._view(key) for key in LINES}
        unpacked |= {key: _merged(self._view(key)) for key in self._spec.stored}
        return self._spec.packed(unpacked | {"peak": math.sqrt(self._peak)}, self.layout)

    def _planned(self, samples: int, adapt: bool, forecasts: bool, picks: Sequence[Array]) -> Array:
        """Compiles only the routines that this call can use."""
        arranged, plan = self._arranged, self._plan
        is_plain = adapt and not forecasts and not picks
        has_block = is_plain and self._is_uniform and arranged.block is not None
        is_short = samples < plan.least_block
        numbers = _numbers(arranged, adapt, forecasts, is_plain, has_block and not is_short).copy()
        if is_plain:
            self._ready = compiled_driver(self.layout.real.__name__), numbers
            self._longest = plan.least_block - 1 if has_block and is_short else self._widest_piece
        return np.concatenate([numbers, *(pick.ravel() for pick in picks)]) if picks else numbers

    def filter_if_native(self, x: Any, d: Any) -> tuple[Array, Array] | None:
        """The short way for arrays that need no checks and no conversion; else None."""
        if type(x) is not np.ndarray or (x.dtype, x.shape[1:]) != self._native_x or not x.ndim:
            return None
        if self._spec.is_blind and d is None:
            d = np.zeros((len(x), *self._tail), self._dtype)
        elif self._spec.is_blind or type(d) is not np.ndarray or d.dtype != self._dtype:
            return None
        is_planned = 0 < len(x) <= self._longest
        if self._ready is None or not is_planned or d.shape != (len(x), *self._tail):
            return None
        (drive, numbers), nothing, saved = self._ready, self._nothing, self._kept.tobytes()
        y, e = np.empty(d.shape, self._dtype), np.empty(d.shape, self._dtype)
        signals = x.ravel(), d.ravel(), y.ravel(), e.ravel()
        if self._dtype.kind == "c":
            signals = tuple([signal.view(nothing.dtype) for signal in signals])  # type: ignore[assignment]
        peak = drive(
            *signals, nothing, nothing, nothing, self._memory, numbers, self._peak, _RUNAWAY_POWER
        )
        if peak < 0:
            self._kept[:] = np.frombuffer(saved, nothing.dtype)
            raise Diverged(-1 - int(peak))
        self._peak = peak
        return y, e

    def filter(
        self, x: Array, d: Any, adapt: bool = True, history: Sequence[str] = (), later: Any = None
    ) -> Results:
        """Takes what `signals` returns. If it raises, the state is as it was."""
        spec, real, samples = self._spec, self.layout.real, len(x)
        shape = (samples, *self.layout.outputs, spec.parts)
        y, e = np.empty(shape, real), np.empty(shape, real)
        forecasts = np.empty(0 if later is None else shape, real)
        stored = self._placement.stored
        picks = [_merged(stored(np.arange(self._plan.kept), spec, key)) for key in history]
        trace = np.empty((samples, sum(pick.size for pick in picks)), real)
        if samples:
            numbers = self._planned(samples, adapt, later is not None, picks)
            self._run(x, d, later, (y, e, forecasts, trace), numbers)
        recorded, start = {}, 0
        for key, pick in zip(history, picks, strict=True):
            series = trace[:, start : start + pick.size].reshape(samples, *pick.shape)
            recorded[key], start = spec.shown(key, series, self.layout), start + pick.size
        made = None if later is None else spec.numbers(forecasts)
        return Results(spec.numbers(y), spec.numbers(e), recorded, made)

    def _run(self, x: Array, d: Any, later: Any, results: Sequence[Array], numbers: Array) -> None:
        """In pieces, so that a conversion takes little memory and an interruption comes soon."""
        spec, real = self._spec, self.layout.real
        drive, saved, peak = compiled_driver(real.__name__), self._kept.copy(), self._peak
        try:
            for start in range(0, len(x), self._widest_piece):
                piece = slice(start, start + self._widest_piece)
                y, e, forecasts, trace = (result[piece].ravel() for result in results)
                xs = spec.components(x[piece], real).ravel()
                ds = np.zeros_like(y) if d is None else spec.components(d[piece], real).ravel()
                laters = xs if later is None else spec.components(later[piece], real).ravel()
                peak = drive(
                    xs,
                    ds,
                    y,
                    e,
                    laters,
                    forecasts,
                    trace,
                    self._memory,
                    numbers,
                    peak,
                    _RUNAWAY_POWER,
                )
                if peak < 0:
                    raise Diverged(start - 1 - int(peak))
        except BaseException:
            self._kept[:] = saved
            raise
        self._peak = peak


def _merged(view: Array) -> Array:
    """What `Placement.stored` gives, as (outputs, rows, columns, parts)."""
    return view.reshape(len(view), math.prod(view.shape[1:4]), -1, view.shape[-1])
