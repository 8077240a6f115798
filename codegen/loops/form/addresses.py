"""Where everything is: the arrays of a filter, and the address of each leaf of the graph."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from quatgrad.codegen.kernel import Kernel
from quatgrad.codegen.loops.form.terms import (
    REGISTER,
    Array,
    Home,
    Kind,
    Size,
    Term,
    padded,
    size,
    term,
)
from quatgrad.codegen.loops.graph.lowering import places
from quatgrad.codegen.loops.graph.values import FIRST_DERIVED, LENGTH, Axis, Slot, Value

# Samples lie one after another in each. `xs` points at the first sample's regressor.
SIGNALS = {name: Array(f"{name}s", Home.SIGNAL) for name in ("x", "d", "y", "e", "extra")}


@dataclass(frozen=True)
class Machine:
    """What the loop form needs to know about a target.

    With `has_lanes`, a pass takes a register of taps at a time. It takes several rows of a matrix
    at once: at most `most_rows`, and no more than make `most_jobs` jobs. `table_row` is the room
    for the lags of a correlation, if they need more than their number. If it `skips_updates`, a
    pass has a shorter form for when its gains are zero.

    The delay line has a plane for each part and runs backwards in time, so a regressor is so many
    numbers in a row, tap by tap and channel by channel. If the line `is_interleaved`, it runs
    forwards with the parts side by side, and a number is so wide that a lone sum takes turns
    between two totals.
    """

    has_lanes: bool
    most_rows: int = 1
    most_jobs: int = 0
    most_totals: int = 1
    table_row: int = 0
    joins_rows: bool = False
    skips_updates: bool = False
    is_interleaved: bool = False


def extent(name: str) -> Term:
    return size(Size.LENGTH) if name == LENGTH else Term("length", Kind.INDEX, data=name)


def channels_of(axis: Axis) -> Term:
    """An axis as long as the regressor runs channel after channel, but is kept tap by tap."""
    return size(Size.INPUTS) if axis.extent == LENGTH else term(1)


def taps_of(axis: Axis) -> Term:
    return size(Size.TAPS) if axis.extent == LENGTH else extent(axis.extent)


def dimensions(axes: Sequence[Axis]) -> tuple[Term, ...]:
    sizes = [extent(axis.extent) for axis in axes]
    return (*sizes[:-1], *map(padded, sizes[-1:]))


class Memory:
    """The arrays of one filter. Its routines run one at a time, so they share scratch space."""

    def __init__(self, kernel: Kernel) -> None:
        self.parts = int(kernel.algebra)
        taps = dimensions([Axis("", LENGTH)])
        self.settings = {
            p.keyword: Array(p.keyword, Home.SETTINGS, taps if p.per_tap else ())
            for p in kernel.parameters
        }
        self.state: dict[str, Array] = {}
        self.axes: dict[str, tuple[Axis, ...]] = {}
        for stored in kernel.stored:
            self.keep(places(kernel, stored))
        self._scratch: dict[Hashable, Array] = {}

    def keep(self, planes: Sequence[Value]) -> None:
        slot, axes = planes[0].data, planes[0].indices
        self.state[slot.key] = Array(slot.name, Home.KEPT, dimensions(axes), len(planes))
        self.axes[slot.key] = axes

    def scratch(self, key: Hashable, array: Array) -> Array:
        return self._scratch.setdefault(key, array)

    @property
    def arrays(self) -> list[Array]:
        """Vectors before numbers, which keeps each vector aligned."""
        every = (*self.settings.values(), *self.state.values(), *self._scratch.values())
        return sorted(every, key=lambda array: not array.dimensions)


def _spelling(given: Term) -> Hashable:
    return given.op, given.data, *map(_spelling, given.args)


@dataclass
class Addresses:
    """For one routine, at sample `n` of the call.

    `lines` gives the array and the origin of each derived plane. `copies` does so for the shifted
    copies of the first plane, if it is read from those.
    """

    memory: Memory
    machine: Machine
    advance: Term
    refines: bool = False
    n: Term = term(0)
    output: Term = term(0)
    cells: dict[Slot, Term] = field(default_factory=dict)
    lines: dict[int, tuple[Array, Term]] = field(default_factory=dict)
    copies: tuple[Array, Term] | None = None
    table: tuple[Array, int, int] | None = None
    _own: dict[Hashable, Array] = field(default_factory=dict)
    _uses: Counter[Hashable] = field(default_factory=Counter)

    def scratch(
        self, owner: Hashable, label: str, home: Home, sizes: Sequence[Term], planes: int = 1
    ) -> Array:
        """The same array each time that `owner` asks."""
        if owner not in self._own:
            kind = (label, home, planes, *map(_spelling, sizes))
            self._uses[kind] += 1
            array = Array(label, home, tuple(sizes), planes)
            self._own[owner] = self.memory.scratch((kind, self._uses[kind]), array)
        return self._own[owner]

    def of_memory(self, leaf: Value, *indices: Term, kind: Kind = Kind.REAL) -> Term:
        slot: Slot = leaf.data
        if slot in self.cells:
            return self.cells[slot]
        if slot.key:
            return self.memory.state[slot.key].at(*indices, plane=slot.plane, kind=kind)
        array = self.scratch(slot, slot.name, Home.WORK, dimensions(leaf.indices))
        return array.at(*indices, kind=kind)

    def of(self, leaf: Value, at: Mapping[Axis, Term], kind: Kind) -> Term:
        indices = [at[axis] for axis in leaf.indices]
        match leaf.op:
            case "memory":
                return self.of_memory(leaf, *indices, kind=kind)
            case "parameter":
                return self.memory.settings[leaf.data].at(*indices, kind=kind)
            case "input":
                *delay, tap = indices
                sample = self.n + leaf.data.time - sum(delay)
                return self.of_line(leaf.data.part, sample * self.advance, tap, kind)
            case "desired":
                return self._of_signal("d", leaf.data.time, leaf.data.part, self.memory.parts)
            case "result":
                name = leaf.data.name if leaf.data.name in SIGNALS else "extra"
                parts = 1 if leaf.data.name == "distance" else self.memory.parts
                return self._of_signal(name, leaf.data.time, leaf.data.part, parts)
            case "correlation":
                return self.of_table(self.n + leaf.data.time, leaf.data.kind, term(leaf.data.lag))
            case _:
                raise NotImplementedError(f"the loop form has no address for `{leaf.op}`")

    def _of_signal(self, name: str, time: int, part: int, parts: int) -> Term:
        sample = (self.n + time) * size(Size.OUTPUTS) + self.output
        return SIGNALS[name].at(sample * parts + part)

    def of_line(self, plane: int, moved: Term, tap: Term, kind: Kind) -> Term:
        """Entry `tap` of the regressor, once that has `moved` so many entries."""
        if plane >= FIRST_DERIVED:
            array, origin = self.lines[plane]
            return array.at(origin - moved + tap, kind=kind)
        if self.copies:
            array, origin = self.copies
            start = origin - moved
            return array.at(start % REGISTER * (size(Size.PLANE) - 1) + start + tap, kind=kind)
        if self.machine.is_interleaved:
            return SIGNALS["x"].at((moved - tap) * self.memory.parts + plane)
        return SIGNALS["x"].at(plane * size(Size.PLANE) + tap - moved, kind=kind)

    def of_table(self, sample: Term, index: int, lag: Term, kind: Kind = Kind.REAL) -> Term:
        assert self.table is not None
        array, kinds, row = self.table
        return array.at(sample * (kinds * row) + (index * row + lag), kind=kind)
