"""What a printed routine works with."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from quatgrad.codegen.loops.support.areas import Areas, Placement, Sizes
from quatgrad.codegen.loops.support.builds import HAS_AVX512, PADDING, Build, lanes_of
from quatgrad.codegen.loops.support.elementary import (
    ON_ANY,
    ON_VECTORS,
    is_many_turns,
    refined_root,
    wave,
)
from quatgrad.codegen.loops.support.folds import greatest, sums
from quatgrad.codegen.loops.support.staging import (
    INDEX,
    LANE_NUMBER,
    Changing,
    Emitted,
    TakingTurns,
    counting,
    either,
    only_if,
    touching,
)

# Before and after the loop over the samples, only a single pass is worth writing out.
_MOST_REPEATS_AROUND = 8
_MOST_TURNS_IN_A_LOOP = 2


class Printed(NamedTuple):
    """What the routines of one printed module share: its arrays, and how many further lengths."""

    areas: Areas
    lengths: int


class Numbers:
    """An array, from the pointer `start`. It overlaps none of another `name`."""

    def __init__(self, frame: "Frame", start: Any, name: str) -> None:
        self._frame, self.start, self._name = frame, start, name

    def pointer(self, index: Any) -> Any:
        frame = self._frame
        return frame.builder.gep(self.start, [frame.count.like(index).code], inbounds=True)

    def _address(self, index: Any, kind: Any) -> Any:
        return self._frame.builder.bitcast(self.pointer(index), kind.as_pointer())

    def _load(self, index: Any, kind: Any) -> Emitted:
        builder = self._frame.builder
        load = builder.load(self._address(index, kind), align=1, typ=kind)
        return Emitted(builder, touching(load, self._name))

    def __getitem__(self, index: Any) -> Emitted:
        return self._load(index, self._frame.number)

    def lanes(self, index: Any) -> Emitted:
        return self._load(index, ir.VectorType(self._frame.number, self._frame.lanes))

    def __setitem__(self, index: Any, value: Emitted) -> None:
        known = self._frame.count.like(index).known
        if known is not None and 2 * value.lanes == self._frame.lanes == self._frame.register:
            # A load of the whole register would otherwise wait for both halves to reach the cache.
            index = known - known % self._frame.lanes
            value = self.lanes(index).with_lanes(known - index, value)
        address = self._address(index, value.code.type)
        touching(self._frame.builder.store(value.code, address, align=1), self._name)


class Frame:
    """One call of a routine, on `count` samples."""

    def __init__(
        self, context: Any, builder: Any, arguments: Sequence[Any], build: Build, module: Any
    ) -> None:
        self._context, self.builder, self._build = context, builder, build
        self._real = getattr(types, build.real)
        self.lanes = self.register = lanes_of(build.real)
        element = context.get_value_type(self._real)
        self.number = ir.VectorType(element, build.runs) if build.runs else element
        sizes, *pointers, count = arguments
        self.count = Emitted(builder, count)
        self.sizes = self._sizes(sizes, module.lengths)
        starts = (builder.bitcast(pointer, self.number.as_pointer()) for pointer in pointers)
        arrays = (Numbers(self, start, f"argument {n}") for n, start in enumerate(starts))
        self._memory, self.xs, self.ds, self.ys, self.es, self.extras = arrays
        # How many times the loops that are being written out repeat the present statement.
        self._repeats, self._most_repeats = 1, min(build.repeats, _MOST_REPEATS_AROUND)
        self._hidden_zero = Emitted(builder, LANE_NUMBER(0)).hidden()
        # The arrays that each output has its own of, with the stride from one to the next.
        self._own: list[tuple[Numbers, Emitted]] = []
        self._placement = Placement(module.areas, self.sizes)
        # In a masked register of a pass, how far its first lane is from the end.
        self._live: Emitted | None = None
        # In a pass that is written out, the taps before the present register.
        self._passed: int | None = None

    def _sizes(self, pointer: Any, further: int) -> Sizes:
        """As the caller gives them, but for what the build assumes."""
        builder, build, index = self.builder, self._build, self.count.like
        fields = len(Sizes._fields) - 1
        places = (builder.gep(pointer, [INDEX(n)]) for n in range(fields + further))
        given = [Emitted(builder, builder.load(place)) for place in places]
        pairs = zip_longest(build.lengths, given[fields:])
        sizes = Sizes._make([*given[:fields], [index(known or other) for known, other in pairs]])
        if build.one_input:
            sizes = sizes._replace(inputs=index(1), advance=index(1))
        length = index(build.length or sizes.length)
        if build.registers:
            # The same number, in a form from which LLVM can tell the room that each vector takes.
            length = (build.registers - 1) * self.lanes + (length - 1) % self.lanes + 1
        return sizes._replace(length=length, padding=index(1 if build.runs else PADDING))

    def planes(self, name: str) -> list[Numbers]:
        area, offset = self._placement.areas[name], self._placement.offset[name]
        stride = self._placement.stride[area.home]
        offset = offset + self.sizes.output * stride
        starts = (self._memory.pointer(offset + plane * area.size) for plane in range(area.planes))
        planes = [Numbers(self, start, f"plane {n} of {name}") for n, start in enumerate(starts)]
        self._own += [(plane, stride) for plane in planes if isinstance(stride, Emitted)]
        return planes

    def real(self, number: Any) -> Emitted:
        zero = Emitted(self.builder, self.number(None))
        if not isinstance(number, Emitted):
            return zero.like(number)
        return zero.made(self.builder.sitofp(number.code, zero.element)).spread(zero.lanes)

    def spread(self, number: Emitted) -> Emitted:
        return number.spread(self.lanes)

    def joined(self, *numbers: Emitted) -> Emitted:
        """As one vector, since a load must wait for stores that it overlaps and does not match."""
        vector = ir.VectorType(self.number, len(numbers))(None)
        for lane, number in enumerate(numbers):
            vector = self.builder.insert_element(vector, number.code, LANE_NUMBER(lane))
        return Emitted(self.builder, vector)

    def variable(self, start: Any) -> Changing:
        return Changing(self.count.like(start))

    def total(self, zero: Emitted, turns: int) -> TakingTurns:
        """In a loop, the parts must be moved along, so fewer are better."""
        most = turns if self._build.registers else _MOST_TURNS_IN_A_LOOP
        return TakingTurns(zero, min(turns, most))

    def least(self, first: Emitted, second: Emitted) -> Emitted:
        lesser: Emitted = (first < second).choose(first, second)
        return lesser

    def branch(
        self, test: Emitted, then: Callable[[], Emitted], otherwise: Callable[[], Emitted]
    ) -> Emitted:
        def as_a_jump() -> Emitted:
            # An empty instruction that may do anything keeps LLVM from selecting after all.
            empty = ir.FunctionType(ir.VoidType(), [])
            touching(self.builder.asm(empty, "", "", [], side_effect=True), "nothing")
            return then()

        return (
            test.choose(then(), otherwise()) if test.lanes else either(test, as_a_jump, otherwise)
        )

    def loop(self, start: Any, stop: Any, step: Any = 1) -> Iterator[Emitted]:
        """It is written out if it is short and its bounds are known."""
        bounds = [self.count.like(bound).known for bound in (start, stop, step)]
        known = [bound for bound in bounds if bound is not None]
        indices = range(*known) if known == bounds else None
        most = self._most_repeats
        if indices is None or self._repeats * len(indices) > most:
            self._most_repeats = self._build.repeats if stop is self.count else most
            yield from counting(self.count.like(start), stop, step)
            self._most_repeats = most
            return
        around = self._repeats
        self._repeats *= len(indices)
        yield from map(self.count.like, indices)
        self._repeats = around

    def across(self, extent: Emitted) -> Iterator[Emitted]:
        """Its body is written for the whole registers, and then for the last, if it may be."""
        if self._build.repeats == 1:
            for first in self.loop(0, extent, self.lanes):
                self._live = extent - first
                yield first
            self._live = None
            return
        last = (extent - 1) & -self.lanes
        if extent is self.sizes.length and self._build.registers:
            last = self.count.like((self._build.registers - 1) * self.lanes)
        for first in self.loop(0, last, self.lanes):
            self._passed = first.known
            yield first
        self._live, self._passed = extent - last, last.known
        yield last
        self._live = self._passed = None

    def below(self, count: Any) -> Emitted:
        known = self.count.like(count).known
        if known is not None and not 0 < known < self.lanes:
            return Emitted(self.builder, ir.VectorType(ir.IntType(1), self.lanes)(known > 0))
        return self._lane_test(operator.lt, count)

    def lane(self, number: Any) -> Emitted:
        return self._lane_test(operator.eq, number)

    def _lane_test(self, relation: Callable[[Any, Any], Any], index: Any) -> Emitted:
        numbers = ir.VectorType(LANE_NUMBER, self.lanes)(list(range(self.lanes)))
        limit = self.builder.trunc(self.count.like(index).code, LANE_NUMBER)
        # LLVM makes slow shuffles of a mask that it knows, so it is not told these numbers.
        hidden = self._hidden_zero + Emitted(self.builder, numbers)
        test: Emitted = relation(hidden, Emitted(self.builder, limit))
        return test

    def root(self, square: Emitted) -> Emitted:
        """For a pass that would wait for the divider. That is quicker for the first registers."""
        is_early = self._passed is not None and self._passed < 2 * self.register
        if HAS_AVX512 and square.lanes == self.register and not is_early:
            return refined_root(square, is_inverse=False)
        return square.instruction("sqrt")

    def inverse_root(self, square: Emitted) -> Emitted:
        if HAS_AVX512 and square.lanes == self.register:
            return refined_root(square, is_inverse=True)
        return square.like(1.0) / square.instruction("sqrt")  # type: ignore[no-any-return]

    def live(self, new: Emitted, old: Emitted) -> Emitted:
        return new if self._live is None else self.below(self._live).choose(new, old)

    def outputs(self) -> Iterator[Emitted]:
        """Inside the loop, the arrays are those of each output in turn."""
        firsts = [numbers.start for numbers, _ in self._own]
        for output in self.loop(0, self.sizes.outputs):
            for numbers, stride in self._own:
                numbers.start = numbers.pointer(output * stride)
            yield output
        for (numbers, _), first in zip(self._own, firsts, strict=True):
            numbers.start = first

    when = staticmethod(only_if)

    @contextmanager
    def narrowed(self, lanes: int) -> Iterator[None]:
        usual, self.lanes = self.lanes, min(lanes, self.lanes)
        yield
        self.lanes = usual

    def sum(self, *vectors: Emitted) -> list[Emitted]:
        return sums(vectors)

    def largest(self, *vectors: Emitted) -> list[Emitted]:
        """NaN if a lane is."""
        return [self._greatest(vector) for vector in vectors]

    def smallest(self, *vectors: Emitted) -> list[Emitted]:
        return [-found for found in self.largest(*(-vector for vector in vectors))]

    def _greatest(self, vector: Emitted) -> Emitted:
        has_nan = (vector != vector).any()
        return self.branch(has_nan, lambda: self.real(math.nan), lambda: greatest(vector))

    def apply(self, name: str, function: Any, *args: Emitted) -> Emitted:
        """A function by its name in the notation, and as Python has it for one number."""
        if name in ON_ANY:
            return ON_ANY[name](*args)
        if args[0].lanes and name in ("sin", "cos"):
            by_lane = partial(self._by_lane, function, args)
            return either(is_many_turns(*args), by_lane, partial(wave, name, *args))
        if args[0].lanes:
            return ON_VECTORS[name](*args) if name in ON_VECTORS else self._by_lane(function, args)
        if name != "power":
            return self._call(function, args)
        base, exponent = args
        # The usual exponents need no call. Numba's own power would be called even then.
        is_usual = (exponent == 1.0) | (exponent == 2.0)
        usual = (exponent == 1.0).choose(base, base * base)
        return either(is_usual, lambda: usual, lambda: base.library("pow", exponent))

    def _call(self, function: Any, args: Sequence[Emitted]) -> Emitted:
        if function is None:
            raise NotImplementedError("a function has no account for Numba")
        implementation = self._context.get_function(function, self._real(*[self._real] * len(args)))
        return args[0].made(implementation(self.builder, [arg.code for arg in args]))

    def _by_lane(self, function: Any, args: Sequence[Emitted]) -> Emitted:
        """Through memory, since a call keeps no vector in a register."""
        held = [Changing(arg) for arg in args]
        scalar = args[0].element.as_pointer()
        arrays = [self.builder.bitcast(variable.place, scalar) for variable in held]
        lanes = self.count.like(args[0].lanes)
        stop = lanes if self._live is None else self.least(self._live, lanes)
        for lane in counting(lanes.like(0), stop):
            places = [self.builder.gep(array, [lane.code]) for array in arrays]
            numbers = [lane.made(self.builder.load(place)) for place in places]
            self.builder.store(self._call(function, numbers).code, places[0])
        return held[0].value
