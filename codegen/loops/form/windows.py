"""Memory that moves along by itself: windows, their running sums, and sliding squares."""

from collections.abc import Iterable, Sequence

from quatgrad.codegen.loops.form.addresses import Addresses, channels_of, extent, taps_of
from quatgrad.codegen.loops.form.bodies import Bodies, Point
from quatgrad.codegen.loops.form.statements import Code
from quatgrad.codegen.loops.form.terms import (
    Array,
    Home,
    Kind,
    Size,
    Term,
    compare,
    padded,
    select,
    size,
    term,
)
from quatgrad.codegen.loops.graph.values import BOUND, COLUMN, Axis, Slot, Value, reads, value


def push(bodies: Bodies, node: Value) -> None:
    """Moves a window along in its own memory."""
    code, addresses, place = bodies.code, bodies.addresses, node.data.place
    delay, *along = place.indices
    channels = channels_of(delay)
    if along:
        axis = Axis(COLUMN, along[0].extent)
        with bodies.along("tap", axis, Point()) as point:
            newest = point.live(bodies.at(node.args[0], point), 0.0)
            _shift(code, addresses, place, channels, newest, point.indices[axis])
    else:
        _shift(code, addresses, place, channels, bodies.scalars[node.args[0]])
    bodies.readers[node] = lambda _, indices, kind: addresses.of_memory(place, *indices, kind=kind)


def _shift(
    code: Code, addresses: Addresses, place: Value, channels: Term, newest: Term, *tap: Term
) -> None:
    moving = code.mutable("moving", newest)
    with (
        code.loop("channel", 0, channels) as channel,
        code.loop("delay", channel, extent(place.indices[0].extent), channels) as delay,
    ):
        entry = addresses.of_memory(place, delay, *tap, kind=newest.kind)
        older = code.let("older", entry)
        code.store(entry, moving)
        code.store(moving, older)


class Slides:
    """For the length of a stretch, each window of scalars is a view that slides along a line."""

    def __init__(self, addresses: Addresses, graph: Sequence[Value]) -> None:
        self._addresses = addresses
        entries = (node for node in graph if node.op == "entry")
        self._read_in_lanes = {e.args[0] for e in entries if any(a.name != BOUND for a in e.axes)}
        self._lines: dict[Value, Array] = {}
        for place in dict.fromkeys(node.data.place for node in graph if node.op == "window"):
            if len(place.indices) == 1:
                room = padded(self._origin(place)) + padded(extent(place.indices[0].extent))
                label = f"{place.data.label}_line"
                self._lines[place] = addresses.scratch((place, "line"), label, Home.WORK, [room])

    def __contains__(self, node: Value) -> bool:
        return node.data.place in self._lines

    @staticmethod
    def _origin(place: Value) -> Term:
        return size(Size.CHUNK) * channels_of(place.indices[0])

    def _top(self, place: Value, pushes: Term) -> Term:
        return self._origin(place) - pushes * channels_of(place.indices[0])

    def copy(self, bodies: Bodies, *, back: bool) -> None:
        """Onto the lines at the start, and back at the finish."""
        for place, line in self._lines.items():
            with bodies.along("tap", place.indices[0], Point()) as point:
                (tap,), kind = point.indices.values(), point.kind(place.indices)
                kept = self._addresses.of_memory(place, tap, kind=kind)
                slid = line.at(self._top(place, self._addresses.n) + tap, kind=kind)
                if back:
                    bodies.code.store(kept, point.live(slid, 0.0))
                else:
                    bodies.code.store(slid, kept)

    def push(self, bodies: Bodies, node: Value) -> None:
        code, (place, time) = bodies.code, node.data
        line, (axis,) = self._lines[place], place.indices
        top = code.let("top", self._top(place, self._addresses.n + (time + 1)))
        newest = bodies.scalars[node.args[0]]
        if node in self._read_in_lanes and self._addresses.machine.has_lanes:
            # A load must wait for any store that it overlaps and does not match.
            register = line.at(top, kind=Kind.LANES)
            code.store(register, select(Term("below", Kind.MASK, (term(1),)), newest, register))
        else:
            code.store(line.at(top), newest)
        if channels_of(axis).constant is None and self._addresses.advance.constant is None:
            # The oldest value of each channel becomes the newest of the next.
            with code.loop("channel", 1, channels_of(axis)) as channel:
                code.store(line.at(top + channel), line.at(top + extent(axis.extent) + channel - 1))
        bodies.readers[node] = lambda _, indices, kind: line.at(top + indices[0], kind=kind)


class Rings:
    """Running sums. They never subtract, so a loud passage leaves nothing behind.

    A ring is overwritten from its last entry to its first. Each time round it first becomes its
    own partial sums, and the cell `fresh` adds up the terms that have come since.
    """

    def __init__(self, addresses: Addresses, sums: Iterable[Value]) -> None:
        self._addresses = addresses
        kinds = dict.fromkeys(node.data.term for node in sums)
        self._axes = {kind: reads(kind)[0].indices[0] for kind in kinds}
        self.cells = {k: value("memory", data=Slot("fresh", row=n)) for n, k in enumerate(kinds)}
        self._positions: dict[Axis, Term] = {}
        self._slots: dict[tuple[Axis, int], Term] = {}

    def _ring(self, kind: Value) -> Array:
        room = padded(extent(self._axes[kind].extent))
        return self._addresses.scratch((kind, "ring"), "terms", Home.WORK, [room])

    def declare(self, code: Code) -> None:
        self._positions = {axis: code.mutable("slot", 0) for axis in self._axes.values()}

    def start(self, bodies: Bodies) -> None:
        for kind, axis in self._axes.items():
            channels = channels_of(axis)
            taps = taps_of(axis)
            with (
                bodies.code.loop("channel", 0, channels) as channel,
                bodies.code.loop("tap", 0, taps) as tap,
            ):
                found = bodies.at(kind, Point({axis: tap * channels + channel}))
                bodies.code.store(self._ring(kind).at(channel * taps + tap), found)

    def turn(self, code: Code, samples: int) -> None:
        """Finds the slots of a step."""
        for axis, position in self._positions.items():
            slot = position
            for time in range(samples):
                slot = select(compare(slot, "==", 0), extent(axis.extent), slot) - 1
                slot = self._slots[axis, time] = code.let("slot", slot)
            code.store(position, slot)

    def add(self, bodies: Bodies, node: Value) -> None:
        code, (kind, time) = bodies.code, node.data
        axis, ring = self._axes[kind], self._ring(kind)
        slot, count = self._slots[axis, time], extent(axis.extent)
        fresh = self._addresses.of_memory(self.cells[kind])
        newest = code.let("newest", bodies.scalars[node.args[0]])
        with code.when(compare(slot, "==", count - 1)):
            partial = code.mutable("partial", ring.at(0))
            with code.loop("delay", 1, count) as delay:
                code.store(partial, partial + ring.at(delay))
                code.store(ring.at(delay), partial)
            code.store(fresh, 0.0)
        earlier = code.mutable("earlier", fresh)
        with code.when(compare(slot, ">", 0)):
            code.store(earlier, earlier + ring.at(slot - 1))
        code.store(ring.at(slot), newest)
        code.store(fresh, fresh + newest)
        bodies.scalars[node] = code.let(bodies.label(node, "total"), earlier + newest)


def slide_square(bodies: Bodies, node: Value) -> None:
    code, addresses, place = bodies.code, bodies.addresses, node.data
    axis = Axis(COLUMN, place.indices[0].extent)
    first_row, first_column = node.args
    with (
        code.loop("row", extent(axis.extent) - 1, 0, -1) as row,
        code.loop("tap", 1, extent(axis.extent)) as column,
    ):
        older = addresses.of_memory(place, row - 1, column - 1)
        code.store(addresses.of_memory(place, row, column), older)
    with bodies.along("tap", axis, Point(), has_lanes=False) as point:
        index = point.indices[axis]
        code.store(addresses.of_memory(place, term(0), index), bodies.at(first_row, point))
        code.store(addresses.of_memory(place, index, term(0)), bodies.at(first_column, point))
    bodies.readers[node] = lambda _, indices, kind: addresses.of_memory(place, *indices, kind=kind)
